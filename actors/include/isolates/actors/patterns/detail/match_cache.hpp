// Remembers which ports the latest topics have matched.
//
// One thread at a time holds a cache, and nobody ever waits for it: a holder sends messages, which
// runs users' code. A cache's ports keep their actors alive, so a change of the subscriptions has
// to empty it soon, and can't leave that to the next publisher. If the cache is held at that time,
// it is marked as stale, and its holder empties it before letting go.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace isolates::detail::patterns {

template <class Port>
class match_cache {
public:
    // Each change of `state_` acquires and releases, so it hands the entries on as a mutex would.

    [[nodiscard]] bool try_hold() noexcept {
        unsigned expected = 0;
        return state_.compare_exchange_strong(expected, held, std::memory_order_acq_rel);
    }

    void release() noexcept {
        unsigned expected = held;
        while (!state_.compare_exchange_strong(expected, 0, std::memory_order_acq_rel)) {
            expected = state_.fetch_and(held, std::memory_order_acq_rel) & held;
            clear();
        }
    }

    /// Whoever holds the cache next finds nothing that was matched before this call.
    void invalidate() noexcept {
        if (state_.fetch_or(held | stale, std::memory_order_acq_rel) == 0) {
            release();
        }
    }

    /// For the holder. Unless the ports are known, `match(ports)` puts them into an empty vector.
    std::vector<Port> const& ports_for(std::string_view topic, auto const& match) {
        if (latest_ == nullptr || latest_->topic != topic) {
            latest_ = &look_up(topic, match);
        }
        return latest_->ports;
    }

private:
    static constexpr unsigned held = 1;
    static constexpr unsigned stale = 2;

    /// A topic has one place, and displaces what is there. That bounds the memory.
    static constexpr std::size_t places = 64;

    struct entry {
        std::string topic;  // Empty while unused, as no valid topic is.
        std::vector<Port> ports;
    };

    entry const& look_up(std::string_view topic, auto const& match) {
        if (!entries_) {
            entries_ = std::make_unique<std::array<entry, places>>();
        }
        entry& place = (*entries_)[std::hash<std::string_view>{}(topic) % places];
        if (topic.empty() || place.topic != topic) {
            latest_ = nullptr;
            place.topic.clear();
            place.ports.clear();
            match(place.ports);
            place.topic = topic;
        }
        return place;
    }

    void clear() noexcept {
        latest_ = nullptr;
        entries_.reset();
    }

    std::atomic<unsigned> state_{0};
    entry const* latest_ = nullptr;
    std::unique_ptr<std::array<entry, places>> entries_;
};

}  // namespace isolates::detail::patterns
