// Who has subscribed to what, for many threads that publish and few that subscribe.
//
// Each publishing thread settles on a shard of its own, so publishers write no word in common. A
// shard has a cache of matches, and a mutex. Reading the tree takes any one of the mutexes, and
// changing it takes them all. No message is sent under a mutex.
#pragma once

#include <isolates/actors/core/error.hpp>
#include <isolates/actors/patterns/detail/match_cache.hpp>
#include <isolates/actors/patterns/detail/pattern_tree.hpp>
#include <isolates/actors/patterns/detail/topic_syntax.hpp>
#include <isolates/actors/ports/send_port.hpp>
#include <isolates/actors/services/broadcast.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

namespace isolates::detail::patterns {

/// The shard that this thread has last found free, modulo the number of shards.
inline constinit thread_local std::size_t preferred_shard = 0;

/// Every member may be called from any thread, and throws `usage_error` for a bad topic or pattern.
template <class M>
class subscription_table {
public:
    using port_type = send_port<M>;

    subscription_table() = default;

    /// `on_change` is called, without a lock, after a pattern has got its first subscriber or lost
    /// its last one. It must not throw.
    explicit subscription_table(std::function<void()> on_change)
        : on_change_(std::move(on_change)) {}

    bool subscribe(std::string_view pattern, port_type const& port) {
        require_valid(pattern, syntax::pattern);
        // In a simulation, this also has the caller's earlier messages arrive before any
        // publication.
        if (port.is_closed()) {
            return false;
        }
        change changing(*this);
        if (--subscriptions_until_sweep_ == 0) {
            changing.sweep();
        }
        return changing.add(pattern, port);
    }

    bool unsubscribe(std::string_view pattern, port_type const& port) {
        require_valid(pattern, syntax::pattern);
        return change(*this).remove(pattern, port);
    }

    bool unsubscribe(port_type const& port) { return change(*this).remove_all(port); }

    /// The patterns that have a subscriber.
    std::vector<std::string> patterns() {
        std::vector<std::string> all;
        std::lock_guard const lock(shards_.front().mutex);
        tree_.visit_patterns([&](std::string const& each, auto const&) { all.push_back(each); });
        return all;
    }

    /// Sends each port that matches `topic` the message that `make(send, is_last)` passes to
    /// `send`. Calls `on_miss(port)` for those that refuse it, and forgets those that have closed.
    /// Returns how many have taken it.
    std::size_t publish(std::string_view topic, auto const& make, auto const& on_miss) {
        if (shard* const own = hold_shard()) [[likely]] {
            std::unique_ptr<shard, release_cache> const holding(own);
            auto const fill = [&](std::vector<port_type>& ports) { match(topic, *own, ports); };
            return send_to(own->cache.ports_for(topic, fill), make, on_miss);
        }
        std::vector<port_type> ports;
        match(topic, shards_.front(), ports);
        return send_to(ports, make, on_miss);
    }

private:
    struct alignas(128) shard {  // Processors fetch cache lines in pairs.
        match_cache<port_type> cache;
        std::mutex mutex;
    };

    struct release_cache {
        void operator()(shard* held) const noexcept { held->cache.release(); }
    };

    /// Holds all the mutexes, and makes its changes known when it ends.
    class change {
    public:
        explicit change(subscription_table& table) : table_(table) {
            for (shard& each : table_.shards_) {
                each.mutex.lock();
            }
        }

        change(change const&) = delete;
        change& operator=(change const&) = delete;

        ~change() {
            for (shard& each : table_.shards_) {
                each.mutex.unlock();
            }
            // Also without a change: a caller that made the same one first may not be done with
            // this.
            for (shard& each : table_.shards_) {
                each.cache.invalidate();
            }
            if (affects_patterns_ && table_.on_change_) {
                table_.on_change_();
            }
        }

        bool add(std::string_view pattern, port_type const& port) {
            bool const is_new = table_.subscribers_[port].emplace(pattern).second;
            affects_patterns_ |= table_.tree_.add(pattern, port);
            return is_new;
        }

        bool remove(std::string_view pattern, port_type const& port) {
            auto const found = table_.subscribers_.find(port);
            if (found == table_.subscribers_.end() ||
                found->second.erase(std::string(pattern)) == 0) {
                return false;
            }
            if (found->second.empty()) {
                table_.subscribers_.erase(found);
            }
            affects_patterns_ |= table_.tree_.remove(pattern, port);
            return true;
        }

        bool remove_all(port_type const& port) noexcept {
            auto const removed = table_.subscribers_.extract(port);
            if (!removed) {
                return false;
            }
            for (std::string const& pattern : removed.mapped()) {
                affects_patterns_ |= table_.tree_.remove(pattern, port);
            }
            return true;
        }

        /// Forgets the closed ports that nothing is published to. It waits for as many new
        /// subscriptions as it leaves, so each of those pays a constant share.
        void sweep() {
            table_.subscriptions_until_sweep_ = first_sweep;
            std::size_t all = 0;

            // In the tree's order, not the hashes': that of removals decides that of later sends.
            table_.tree_.visit_patterns([&](std::string const&, broadcast<M> const& ports) {
                all += ports.size();
                std::ranges::copy_if(ports, std::back_inserter(swept_), &port_type::is_closed);
            });
            for (port_type const& each : swept_) {
                remove_all(each);
            }
            table_.subscriptions_until_sweep_ += all - swept_.size();
        }

    private:
        subscription_table& table_;
        std::vector<port_type> swept_;  // Released after the mutexes.
        bool affects_patterns_ = false;
    };

    static constexpr std::size_t first_sweep = 16;

    /// A power of two. A subscription costs time for each.
    static std::size_t shard_count() noexcept {
        static std::size_t const count =
            std::bit_ceil(std::clamp(2 * std::thread::hardware_concurrency(), 4U, 32U));
        return count;
    }

    /// Null if all are held.
    shard* hold_shard() noexcept {
        for (std::size_t tried = 0; tried < shards_.size(); ++tried, ++preferred_shard) {
            shard& candidate = shards_[preferred_shard & (shards_.size() - 1)];
            if (candidate.cache.try_hold()) [[likely]] {
                return &candidate;
            }
        }
        return nullptr;
    }

    void match(std::string_view topic, shard& through, std::vector<port_type>& ports) {
        require_valid(topic, syntax::topic);
        std::lock_guard const lock(through.mutex);
        tree_.match(topic, ports);
    }

    std::size_t send_to(std::vector<port_type> const& ports, auto const& make,
                        auto const& on_miss) {
        std::size_t sent = 0;
        for (port_type const& port : ports) {
            auto const send = [&]<class Message>(Message&& message) {
                return port.send_or_drop(std::forward<Message>(message));
            };
            boost::system::error_code const refusal = make(send, &port == &ports.back());
            if (!refusal) [[likely]] {
                ++sent;
            } else if (refusal == error::closed) {
                unsubscribe(port);
            } else {
                on_miss(port);
            }
        }
        return sent;
    }

    std::function<void()> const on_change_;
    std::vector<shard> shards_{shard_count()};

    // The shards' mutexes guard these.
    pattern_tree<M> tree_;
    std::unordered_map<port_type, std::set<std::string>> subscribers_;
    std::size_t subscriptions_until_sweep_ = first_sweep;
};

}  // namespace isolates::detail::patterns
