// Byte streams between members, each over the two members' inboxes at the broker.
#pragma once

#include <isolates/transport/cluster/detail/broker.hpp>
#include <isolates/transport/cluster/detail/channel.hpp>
#include <isolates/transport/cluster/detail/subjects.hpp>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace isolates::detail {

/// One member's streams. Every member may be called from any thread.
class stream_multiplexer {
public:
    /// Each stream has one, which keeps the multiplexer alive.
    using lease = std::shared_ptr<void const>;

    /// `from` is only the caller's word.
    using call_handler = std::function<void(stream_ptr caller, random_id const& from)>;

    stream_multiplexer(broker& client, subjects const& names, random_id const& own,
                       call_handler on_call)
        : broker_(client), subjects_(names), own_(own), on_call_(std::move(on_call)) {}

    /// Calls are taken for as long as `kept` has owners.
    void open(lease const& kept) noexcept {
        std::lock_guard const lock(mutex_);
        lease_ = kept;
    }

    /// The stream waits for the broker, if there is no connection to it yet.
    inline stream_ptr dial(random_id const& peer, lease kept);

    /// Anything that is no segment is ignored.
    inline void receive(byte_span message);

    void go_online(std::size_t largest_message) {
        constexpr std::size_t header = sizeof(segment_header);
        constexpr std::size_t quickest = 60'000;  // Whole batches in one message measured slower.
        segment_size_.store(std::clamp(largest_message, header + 1, quickest) - header,
                            std::memory_order_relaxed);
        for (auto const& [key, each] : all()) {
            each->ready->notify();
        }
    }

    /// What was on its way may be lost, so each stream that has used the broker ends.
    void go_offline() {
        segment_size_.store(0, std::memory_order_relaxed);
        for (auto const& [key, each] : all()) {
            if (each->peer != own_ && each->has_begun()) {
                each->fail(cluster_error::server_lost);
            }
        }
    }

    /// Ends the streams with a member that is known to be gone.
    void cut(random_id const& peer) {
        for (auto const& [key, each] : all()) {
            if (each->peer == peer) {
                each->fail(boost::asio::error::connection_reset);
            }
        }
    }

    /// A call is lost if the peer was not connected to the broker. A probe finds that out sooner
    /// than the link's `peer_timeout` would.
    void on_heartbeat() {
        for (auto const& [key, each] : all()) {
            if (auto const probe = each->next_probe()) {
                send(each->peer, subjects_.inbox_of(each->peer), probe->bytes());
            }
        }
    }

private:
    class stream;

    using channel_ptr = std::shared_ptr<channel>;
    using channel_key = std::pair<random_id, std::uint64_t>;

    // Relaxed, like the stores: a channel's `ready` orders it, and a segment sent in vain is a gap.
    std::size_t segment_size_to(random_id const& peer) const noexcept {
        return peer == own_ ? channel::window : segment_size_.load(std::memory_order_relaxed);
    }

    /// A member reaches itself without the broker.
    void send(random_id const& peer, std::string const& inbox, byte_span segment) {
        peer == own_ ? receive(segment) : broker_.publish(inbox, segment);
    }

    std::map<channel_key, channel_ptr> all() {
        std::lock_guard const lock(mutex_);
        return channels_;
    }

    channel_ptr find(channel_key const& key) {
        std::lock_guard const lock(mutex_);
        auto const found = channels_.find(key);
        return found != channels_.end() ? found->second : nullptr;
    }

    lease try_lease() noexcept {
        std::lock_guard const lock(mutex_);
        return lease_.lock();
    }

    broker& broker_;
    subjects const& subjects_;
    random_id const own_;
    call_handler const on_call_;
    std::atomic<std::size_t> segment_size_{0};  // Zero while the broker is out of reach.
    std::atomic<std::uint64_t> calls_{0};       // Relaxed: it only has to differ each time.

    std::mutex mutex_;  // Guards all below.
    std::map<channel_key, channel_ptr> channels_;
    std::weak_ptr<void const> lease_;
};

class stream_multiplexer::stream final : public byte_stream {
public:
    stream(stream_multiplexer& home, channel_ptr state, lease kept)
        : byte_stream(state->ready),
          lease_(std::move(kept)),
          home_(home),
          channel_(std::move(state)),
          inbox_(home.subjects_.inbox_of(channel_->peer)) {
        std::lock_guard const lock(home_.mutex_);
        home_.channels_.emplace(channel_key(channel_->peer, channel_->number), channel_);
    }

    ~stream() override {
        close_output();
        std::lock_guard const lock(home_.mutex_);
        home_.channels_.erase({channel_->peer, channel_->number});
    }

    std::size_t read(std::span<std::byte> room, boost::system::error_code& outcome) override {
        std::size_t const count = channel_->read(room, outcome);
        if (auto const due = count != 0 ? channel_->next_acknowledgement() : std::nullopt) {
            send(*due);
        }
        return count;
    }

    std::size_t write(byte_span bytes) override {
        std::size_t const most = home_.segment_size_to(channel_->peer);
        std::size_t count = 0;
        while (auto const next = channel_->next_data(std::min(most, bytes.size() - count))) {
            send(next->header, bytes.subspan(count, next->size));
            count += next->size;
        }
        return count;
    }

    void close_output() noexcept override {
        if (auto const end = channel_->next_end()) {
            send(*end);
        }
    }

private:
    void send(segment_header const& header, byte_span bytes = {}) noexcept {
        try {
            segment_.clear();
            segment_.append(header.bytes());
            segment_.append(bytes);
            home_.send(channel_->peer, inbox_, segment_.bytes());
        } catch (std::bad_alloc const&) {
            channel_->fail(boost::asio::error::no_memory);
        }
    }

    lease const lease_;
    stream_multiplexer& home_;
    channel_ptr const channel_;
    std::string const inbox_;
    wire::buffer segment_;
};

inline stream_ptr stream_multiplexer::dial(random_id const& peer, lease kept) {
    std::uint64_t const number = 2 * calls_.fetch_add(1, std::memory_order_relaxed);
    return std::make_unique<stream>(*this, std::make_shared<channel>(own_, peer, number),
                                    std::move(kept));
}

inline void stream_multiplexer::receive(byte_span message) {
    std::optional<segment_header> const header = segment_header::of(message);
    if (!header) {
        return;
    }
    std::uint64_t const number = header->stream ^ 1U;
    channel_ptr addressee = find({header->sender, number});

    stream_ptr caller;
    if (!addressee && header->kind == message_kind::call && number % 2 == 1) {
        if (lease kept = try_lease()) {
            addressee = std::make_shared<channel>(own_, header->sender, number);
            caller = std::make_unique<stream>(*this, addressee, std::move(kept));
        }
    }

    if (addressee && addressee->receive(*header, message.subspan(sizeof *header))) {
        if (caller) {
            on_call_(std::move(caller), header->sender);
        }
    } else if (header->kind != message_kind::reset && header->kind != message_kind::end) {
        segment_header const reset{message_kind::reset, own_, number};
        send(header->sender, subjects_.inbox_of(header->sender), reset.bytes());
    }
}

}  // namespace isolates::detail
