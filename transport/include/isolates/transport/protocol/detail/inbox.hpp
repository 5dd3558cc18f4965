#pragma once

#include <isolates/transport/protocol/detail/frames.hpp>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

namespace isolates::detail {

/// Cuts a byte stream into frames, and joins their pieces. Memory grows with the bytes that have
/// really come, so a false length can't exhaust it.
///
/// Once the header of a piece is there, the rest of it is read straight to its place in the joined
/// body, along with the next header. So a large body is not copied here.
class inbox {
public:
    explicit inbox(std::size_t largest_body) noexcept : largest_body_(largest_body) {}

    /// Where the next bytes go. The room grows while the stream keeps filling it.
    std::span<std::byte> room() {
        if (missing_ != 0) {
            std::size_t const size = missing_ + frame_header_size;
            std::byte* const first = pieces_.extend(size);
            pieces_.truncate(pieces_.size() - size);
            return {first, size};
        }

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

    /// Follows each `room`.
    void commit(std::size_t count) noexcept {
        if (missing_ == 0) {
            end_ += count;
            return;
        }
        std::size_t const joined = std::min(count, missing_);
        std::byte const* const beyond = pieces_.extend(joined) + joined;
        missing_ -= joined;
        has_joined_ = true;

        begin_ = 0;
        end_ = count - joined;
        std::copy_n(beyond, end_, bytes_.data());
    }

    /// The next whole frame, whose body lasts until the next call of any member. Throws if a length
    /// is past its limit.
    std::optional<frame> next() {
        if (std::exchange(has_lent_pieces_, false)) {
            pieces_.clear();
        }
        while (missing_ == 0) {
            if (auto const joined = std::exchange(joining_, std::nullopt);
                joined && joined != frame_kind::piece) {
                has_lent_pieces_ = true;
                return frame{*joined, pieces_.bytes()};
            }
            if (end_ - begin_ < frame_header_size) {
                break;
            }

            auto const [kind, length] = peek_header();
            if (kind != frame_kind::piece && (pieces_.empty() || is_urgent(kind))) {
                return take_whole(kind, length);
            }
            begin_joining(kind, length);
        }
        return std::nullopt;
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

    std::pair<frame_kind, std::size_t> peek_header() const {
        std::size_t const header = load_length(bytes_.data() + begin_);
        if (header >> 8U > largest_frame_body) {
            throw_transport_error(transport_error::protocol_violated);
        }
        return {static_cast<frame_kind>(header & 0xffU), header >> 8U};
    }

    /// Passes the header, and returns as much of the body as has come.
    byte_span take_body(std::size_t length) noexcept {
        begin_ += frame_header_size;
        byte_span const body(bytes_.data() + begin_, std::min(length, end_ - begin_));
        begin_ += body.size();
        return body;
    }

    std::optional<frame> take_whole(frame_kind kind, std::size_t length) noexcept {
        if (end_ - begin_ < frame_header_size + length) {
            return std::nullopt;
        }
        return frame{kind, take_body(length)};
    }

    void begin_joining(frame_kind kind, std::size_t length) {
        if (pieces_.size() + length > largest_body_) {
            throw_transport_error(transport_error::protocol_violated);
        }
        byte_span const start = take_body(length);
        pieces_.append(start);
        joining_ = kind;
        missing_ = length - start.size();
        has_joined_ = true;
    }

    std::size_t largest_body_;
    std::vector<std::byte> bytes_;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
    wire::buffer pieces_;
    std::optional<frame_kind> joining_;  // The frame whose body is going to pieces_.
    std::size_t missing_ = 0;            // Of that body.
    bool has_lent_pieces_ = false;
    bool has_joined_ = false;
};

}  // namespace isolates::detail
