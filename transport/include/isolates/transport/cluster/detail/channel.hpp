#pragma once

#include <isolates/transport/cluster/cluster_error.hpp>
#include <isolates/transport/cluster/detail/segment.hpp>
#include <isolates/transport/streams/detail/byte_stream.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace isolates::detail {

/// The state of one end of a stream through the broker. It takes segments and gives their headers,
/// and does no I/O. Every member may be called from any thread.
///
/// Nothing is ever sent again: each segment says where it belongs, and one that is out of place
/// ends the stream. No more than a window is sent and unread, so the broker has little to hold.
class channel {
public:
    static constexpr std::size_t window = 524'288;

    /// A header, and how many bytes go with it.
    struct permit {
        segment_header header;
        std::size_t size = 0;
    };

    channel(random_id const& own, random_id const& other, std::uint64_t own_number) noexcept
        : peer(other), number(own_number), own_(own), has_called_(!dials()) {}

    bool dials() const noexcept { return number % 2 == 0; }

    /// Takes the peer's segment, and notifies `ready` if the stream can go on. Returns false at a
    /// gap.
    bool receive(segment_header const& header, byte_span bytes) {
        std::unique_lock lock(mutex_);
        if (header.kind == message_kind::probe || failure_) {
            return true;
        }
        bool const was_stalled = sent_ - acknowledged_ == window;
        bool const is_in_place = take_locked(header, bytes);
        bool const should_notify = failure_ || has_ended_ || was_stalled || !bytes.empty();
        lock.unlock();

        if (should_notify) {
            ready->notify();
        }
        return is_in_place;
    }

    /// As `byte_stream::read`.
    std::size_t read(std::span<std::byte> room, boost::system::error_code& outcome) noexcept {
        std::lock_guard const lock(mutex_);
        std::size_t const count = std::min(room.size(), unread_.size() - next_unread_);
        std::copy_n(unread_.data() + next_unread_, count, room.data());
        next_unread_ += count;
        consumed_ += count;

        if (next_unread_ != unread_.size()) {
            outcome = {};
        } else if (has_ended_) {
            outcome = boost::asio::error::eof;
        } else {
            outcome = failure_ ? failure_ : boost::asio::error::would_block;
        }
        return count;
    }

    /// Reserves as much of `wanted` as the window allows. Empty if that is nothing.
    std::optional<permit> next_data(std::size_t wanted) noexcept {
        std::lock_guard const lock(mutex_);
        std::size_t const size = std::min<std::uint64_t>(wanted, window - (sent_ - acknowledged_));
        if (size == 0 || failure_ || has_closed_) {
            return std::nullopt;
        }
        bool const is_call = !std::exchange(has_called_, true);
        permit const given{header_locked(is_call ? message_kind::call : message_kind::data), size};
        sent_ += size;
        return given;
    }

    /// Empty unless so much has been read that the peer should hear of it.
    std::optional<segment_header> next_acknowledgement() noexcept {
        std::lock_guard const lock(mutex_);
        bool const is_due = consumed_ - reported_ >= window / 4 && !failure_;
        return is_due ? std::optional(header_locked(message_kind::data)) : std::nullopt;
    }

    /// Empty if the peer needs none.
    std::optional<segment_header> next_end() noexcept {
        std::lock_guard const lock(mutex_);
        bool const is_due = !std::exchange(has_closed_, true) && has_called_ && !failure_;
        return is_due ? std::optional(header_locked(message_kind::end)) : std::nullopt;
    }

    /// Called each heartbeat. Empty unless a call has gone unanswered since the last one.
    std::optional<segment_header> next_probe() noexcept {
        std::lock_guard const lock(mutex_);
        bool const is_unanswered = has_called_ && received_ == 0 && !failure_;
        if (!std::exchange(was_unanswered_, is_unanswered) || !is_unanswered) {
            return std::nullopt;
        }
        return segment_header{message_kind::probe, own_, number};
    }

    /// Whether anything has been sent or received.
    bool has_begun() noexcept {
        std::lock_guard const lock(mutex_);
        return has_called_;
    }

    /// What has arrived can still be read.
    void fail(boost::system::error_code const& why) noexcept {
        {
            std::lock_guard const lock(mutex_);
            failure_ = failure_ ? failure_ : why;
        }
        ready->notify();
    }

    random_id const peer;
    std::uint64_t const number;
    std::shared_ptr<ready_signal> const ready = std::make_shared<ready_signal>();

private:
    bool take_locked(segment_header const& header, byte_span bytes) {
        if (header.kind == message_kind::reset) {
            failure_ = boost::asio::error::connection_reset;
            return true;
        }
        if (header.position != received_ || header.consumed < acknowledged_ ||
            header.consumed > sent_ || received_ - consumed_ + bytes.size() > window ||
            (has_ended_ && !bytes.empty())) {
            failure_ = cluster_error::message_lost;
            return false;
        }

        if (next_unread_ >= unread_.size() / 2) {
            unread_.erase(unread_.begin(),
                          unread_.begin() + static_cast<std::ptrdiff_t>(next_unread_));
            next_unread_ = 0;
        }
        unread_.insert(unread_.end(), bytes.begin(), bytes.end());
        received_ += bytes.size();
        acknowledged_ = header.consumed;
        has_ended_ = has_ended_ || header.kind == message_kind::end;
        return true;
    }

    segment_header header_locked(message_kind kind) noexcept {
        reported_ = consumed_;
        return {kind, own_, number, sent_, consumed_};
    }

    random_id const own_;

    std::mutex mutex_;  // Guards all below.
    boost::system::error_code failure_;

    std::uint64_t sent_ = 0;
    std::uint64_t acknowledged_ = 0;
    bool has_called_;
    bool was_unanswered_ = false;
    bool has_closed_ = false;

    std::vector<std::byte> unread_;
    std::size_t next_unread_ = 0;
    std::uint64_t received_ = 0;
    std::uint64_t consumed_ = 0;
    std::uint64_t reported_ = 0;
    bool has_ended_ = false;
};

}  // namespace isolates::detail
