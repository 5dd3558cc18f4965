// What the scenarios have in common. In each, `n` things exist at once.
#pragma once

#include "stopwatch.hpp"

#include <isolates/actors.hpp>

#include <boost/asio/use_awaitable.hpp>

#include <stdexcept>
#include <vector>

namespace growth {

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;

using boost::system::error_code;
using scenario = asio::awaitable<void>;

struct tick {};
struct crash {};

struct question {
    using reply_type = int;
};

struct idler {
    using messages = iso::messages<tick, crash, question>;

    void operator()(tick) const {}

    void operator()(crash) const { throw std::runtime_error("crash"); }

    int operator()(question) const { return 1; }
};

inline void require(bool holds, const char* what) {
    if (!holds)
        bench::fail(1, std::string("expected ") + what);
}

/// `n` results of `make`.
template <class Make>
auto many(Make make) {
    std::vector<decltype(make())> made;
    made.reserve(static_cast<std::size_t>(n));
    for (i64 i = 0; i < n; ++i)
        made.push_back(make());
    return made;
}

template <class Function>
void repeat(Function function) {
    for (i64 i = 0; i < n; ++i)
        function();
}

/// Lets a scenario wait for every `n` callbacks or messages.
class countdown {
public:
    countdown() = default;
    countdown(const countdown&) = delete;
    countdown& operator=(const countdown&) = delete;

    void count() {
        if (++counted_ % n == 0)
            reached_.sender().send(tick{});
    }

    auto callback() {
        return [this](const auto&...) { count(); };
    }

    /// A port that counts its messages, until it is closed.
    template <class Message>
    iso::raw_receive_port<Message> open() {
        return iso::open_port<Message>([this](const Message&) { count(); });
    }

    asio::awaitable<tick> wait() { return reached_.async_receive(asio::use_awaitable); }

private:
    i64 counted_ = 0;
    iso::receive_port<tick> reached_;
};

/// Waits until the actor has dealt with all that was sent to it.
inline asio::awaitable<void> settle(const iso::actor_ref<idler>& actor) {
    co_await actor.async_request(question{});
}

}  // namespace growth
