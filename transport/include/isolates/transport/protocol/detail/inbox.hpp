#pragma once

#include <isolates/transport/protocol/detail/frames.hpp>

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

namespace isolates::detail {

/// Cuts a byte stream into frames, and joins their pieces. Its memory follows the bytes that have
/// really come.
class inbox {
public:
    explicit inbox(std::size_t largest_body) noexcept : largest_body_(largest_body) {}

    /// Where the next bytes go. It grows while the stream keeps filling it.
    std::span<std::byte> room() {
        bool const was_full = end_ == bytes_.size();
        if (begin_ != 0) {
            std::memmove(bytes_.data(), bytes_.data() + begin_, end_ - begin_);
            end_ -= std::exchange(begin_, 0);
        }
        if (was_full && bytes_.size() < most_room) {
            bytes_.resize(std::max(least_room, 2 * bytes_.size()));
        }
        return std::span(bytes_).subspan(end_);
    }

    void commit(std::size_t count) noexcept { end_ += count; }

    /// The next whole frame, whose body lasts until the next call of any member. Throws if a length
    /// is past its limit.
    std::optional<frame> next() {
        if (std::exchange(has_lent_pieces_, false)) {
            pieces_.clear();
        }
        std::optional<frame> found = next_on_the_wire();
        for (; found && found->kind == frame_kind::piece; found = next_on_the_wire()) {
            join(found->body);
        }
        if (found && !pieces_.empty() && !is_urgent(found->kind)) {
            join(found->body);
            found->body = pieces_.bytes();
            has_lent_pieces_ = true;
        }
        return found;
    }

    bool has_spare_memory() const noexcept { return pieces_.empty() && pieces_.capacity() != 0; }

    /// Gives that back, unless it has been used since the last call.
    void trim() noexcept {
        if (!std::exchange(has_joined_, false) && pieces_.empty()) {
            pieces_ = wire::buffer();
        }
    }

private:
    static constexpr std::size_t least_room = 2'048;
    static constexpr std::size_t most_room = 131'072;  // Any frame fits.

    std::optional<frame> next_on_the_wire() {
        if (end_ - begin_ < frame_header_size) {
            return std::nullopt;
        }
        std::size_t const header = load_length(bytes_.data() + begin_);
        std::size_t const length = header >> 8U;
        if (length > largest_frame_body) {
            throw_transport_error(transport_error::protocol_violated);
        }
        if (end_ - begin_ < frame_header_size + length) {
            return std::nullopt;
        }
        byte_span const body(bytes_.data() + begin_ + frame_header_size, length);
        begin_ += frame_header_size + length;
        return frame{static_cast<frame_kind>(header & 0xffU), body};
    }

    void join(byte_span piece) {
        if (pieces_.size() + piece.size() > largest_body_) {
            throw_transport_error(transport_error::protocol_violated);
        }
        pieces_.append(piece);
        has_joined_ = true;
    }

    std::size_t largest_body_;
    std::vector<std::byte> bytes_;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
    wire::buffer pieces_;
    bool has_lent_pieces_ = false;
    bool has_joined_ = false;
};

}  // namespace isolates::detail
