#pragma once

#include <isolates/transport/protocol/detail/frames.hpp>

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <list>
#include <optional>
#include <utility>

namespace isolates::detail {

/// The frames that wait for a connection. A large body leaves in pieces, so that urgent frames can
/// get in between.
class outbox {
public:
    /// May move from `body`, which must fit one frame if `kind` is urgent.
    void add(frame_kind kind, wire::buffer& body) {
        if (is_urgent(kind)) {
            append_frame(urgent_, kind, body.bytes());
        } else if (body.size() > largest_frame_body) {
            in_order_.push_back({std::move(body), kind});
            in_order_size_ += in_order_.back().bytes.size();
        } else {
            append_frame(open_block(), kind, body.bytes());
            in_order_size_ += frame_header_size + body.size();
        }
    }

    template <class... Values>
    void add_values(frame_kind kind, Values const&... values) {
        wire::buffer body;
        append_values(body, values...);
        add(kind, body);
    }

    /// The frames in order that are added from now on wait until the credit has reached `needed`.
    void hold_until(std::int64_t needed) { in_order_.emplace_back().needed_credit = needed; }

    bool has_ready(std::int64_t credit) const noexcept {
        return !urgent_.empty() ||
               (in_order_size_ != 0 && in_order_.front().needed_credit <= credit);
    }

    /// Moves whole frames to `out`, until that has `enough` bytes.
    void take(wire::buffer& out, std::size_t enough, std::int64_t credit) {
        out.append(urgent_.bytes());
        urgent_.clear();
        while (out.size() < enough && has_ready(credit)) {
            block& first = in_order_.front();
            first.large_kind ? take_piece(first, out) : take_frames(first, out);
        }
        if (in_order_size_ == 0) {
            spares_.clear();
        }
    }

    std::size_t size() const noexcept { return urgent_.size() + in_order_size_; }

    /// An empty buffer for the next large body. Its capacity is zero if there was no spare.
    wire::buffer take_spare() noexcept {
        wire::buffer taken;
        if (!spares_.empty()) {
            taken = std::move(spares_.back());
            spares_.pop_back();
        }
        return taken;
    }

private:
    static constexpr std::int64_t no_need = std::numeric_limits<std::int64_t>::min();

    /// Whole frames, or else the body of one large frame.
    struct block {
        wire::buffer bytes;
        std::optional<frame_kind> large_kind{};
        std::size_t taken = 0;
        std::int64_t needed_credit = no_need;
    };

    wire::buffer& open_block() {
        if (in_order_.empty() || in_order_.back().large_kind ||
            in_order_.back().bytes.size() >= largest_frame_body) {
            in_order_.emplace_back();
        }
        return in_order_.back().bytes;
    }

    /// The last block stays, for the frames to come.
    void take_frames(block& first, wire::buffer& out) {
        out.append(first.bytes.bytes());
        in_order_size_ -= first.bytes.size();
        first.needed_credit = no_need;
        in_order_.size() == 1 ? first.bytes.clear() : in_order_.pop_front();
    }

    void take_piece(block& first, wire::buffer& out) {
        byte_span const rest = first.bytes.bytes().subspan(first.taken);
        byte_span const piece = rest.first(std::min(rest.size(), largest_frame_body));
        bool const is_last = piece.size() == rest.size();

        append_frame(out, is_last ? *first.large_kind : frame_kind::piece, piece);
        in_order_size_ -= piece.size();
        first.taken += piece.size();
        if (is_last) {
            keep_spare(std::move(first.bytes));
            in_order_.pop_front();
        }
    }

    /// The heap would give a large buffer's pages back to the system, and fault them in again for
    /// the next sender. A mostly empty one is dropped, so a queue holds about as much as it counts.
    void keep_spare(wire::buffer sent) noexcept {
        constexpr std::size_t largest = std::size_t{4} << 20U;
        if (spares_.size() < spares_.capacity() && sent.capacity() <= largest &&
            sent.size() >= sent.capacity() / 2) {
            sent.clear();
            spares_.push_back(std::move(sent));
        }
    }

    wire::buffer urgent_;
    std::list<block> in_order_;
    std::size_t in_order_size_ = 0;
    boost::container::static_vector<wire::buffer, 8> spares_;  // Empty unless frames are waiting.
};

}  // namespace isolates::detail
