// Keys and values that expire. It knows nothing of isolates or threads.
#pragma once

#include <boost/beast/http/status.hpp>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace kv {

using boost::beast::http::status;
using time_point = std::chrono::steady_clock::time_point;

struct answer {
    status code{};
    std::string body{};
};

enum class action { get, put, erase };

struct command {
    static constexpr std::string_view wire_name = "kv.command";
    using reply_type = answer;

    action what{};
    std::string key{};
    std::string value{};
    std::optional<std::chrono::milliseconds> lifetime{};
};

class table {
public:
    explicit table(std::size_t most_bytes) : free_bytes_(most_bytes) {}

    answer apply(command order, time_point now) {
        expire(now);
        auto const found = entries_.find(order.key);

        if (order.what == action::put) {
            return put(found, std::move(order), now);
        }
        if (found == entries_.end()) {
            return {status::not_found, "no such key\n"};
        }
        if (order.what == action::get) {
            return {status::ok, found->second.value};
        }
        erase(found);
        return {status::no_content};
    }

    void expire(time_point now) {
        while (!expiries_.empty() && expiries_.begin()->first <= now) {
            erase(entries_.find(*expiries_.begin()->second));
        }
    }

private:
    using expiry_list = std::multimap<time_point, std::string const*>;

    struct entry {
        std::string value;
        std::optional<expiry_list::iterator> expiry{};
    };

    using entry_map = std::unordered_map<std::string, entry>;

    static std::size_t cost(std::string const& key, std::string const& value) {
        constexpr std::size_t bookkeeping = 160;
        return key.size() + value.size() + bookkeeping;
    }

    answer put(entry_map::iterator old, command order, time_point now) {
        bool const replaces = old != entries_.end();
        std::size_t const needed = cost(order.key, order.value);
        if (needed > free_bytes_ + (replaces ? cost(old->first, old->second.value) : 0)) {
            return {status::insufficient_storage, "the shard is full\n"};
        }
        if (replaces) {
            erase(old);
        }

        auto& [key, stored] =
            *entries_.emplace(std::move(order.key), entry{std::move(order.value)}).first;
        free_bytes_ -= needed;
        if (order.lifetime) {
            stored.expiry = expiries_.emplace(now + *order.lifetime, &key);
        }
        return {replaces ? status::no_content : status::created};
    }

    void erase(entry_map::iterator doomed) {
        auto const& [key, stored] = *doomed;
        if (stored.expiry) {
            expiries_.erase(*stored.expiry);
        }
        free_bytes_ += cost(key, stored.value);
        entries_.erase(doomed);
    }

    entry_map entries_;
    expiry_list expiries_;
    std::size_t free_bytes_;
};

}  // namespace kv
