#pragma once

#include <isolates/actors/ports/send_port.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <cstddef>
#include <unordered_map>
#include <utility>
#include <vector>

namespace isolates {

/// A set of ports that are all sent the same messages. It is a plain value, like a container: each
/// copy is a set of its own. Its ports keep their actors alive.
template <class... Ms>
class broadcast {
public:
    using port_type = send_port<Ms...>;

    /// Returns false if `port` is in the set already. Throws `usage_error` if it is empty.
    bool add(port_type port) {
        if (!port) {
            detail::throw_usage_error("broadcast::add", "was given an empty port");
        }
        ports_.reserve(ports_.size() == ports_.capacity() ? 2 * ports_.size() + 1 : 0);
        bool const is_new = places_.emplace(key_of(port), ports_.size()).second;
        if (is_new) {
            ports_.push_back(std::move(port));
        }
        return is_new;
    }

    /// Returns whether `port` was in the set.
    bool remove(detail::any_sender const& port) noexcept {
        auto const found = places_.find(key_of(port));
        if (found == places_.end()) {
            return false;
        }
        remove_at(found->second);
        return true;
    }

    /// Ports that have closed count until the next `send`.
    std::size_t size() const noexcept { return ports_.size(); }

    bool empty() const noexcept { return ports_.empty(); }

    /// The ports, in an order that depends only on the calls of `add` and `remove`.
    auto begin() const noexcept { return ports_.begin(); }
    auto end() const noexcept { return ports_.end(); }

    /// Sends each port a copy, and forgets those that have closed. Returns those that were full and
    /// so did not get it; they stay in the set. For a large message, send an `immutable`.
    template <class Message>
    [[nodiscard]] std::vector<port_type> send(Message const& message) {
        std::vector<port_type> full;
        for (std::size_t i = 0; i < ports_.size();) {
            boost::system::error_code const outcome = ports_[i].try_send(message);
            if (outcome == error::closed) {
                remove_at(i);
                continue;
            }
            if (outcome) {
                full.push_back(ports_[i]);
            }
            ++i;
        }
        return full;
    }

private:
    static void const* key_of(detail::any_sender const& port) noexcept {
        return detail::access::inside(port).get();
    }

    void remove_at(std::size_t place) noexcept {
        places_.find(key_of(ports_.back()))->second = place;
        places_.erase(key_of(ports_[place]));
        std::swap(ports_[place], ports_.back());
        ports_.pop_back();
    }

    // In a vector, so that the order of sends does not depend on addresses.
    std::vector<port_type> ports_;
    std::unordered_map<void const*, std::size_t> places_;
};

template <class... Ms>
struct is_sendable<broadcast<Ms...>> : std::true_type {};

}  // namespace isolates
