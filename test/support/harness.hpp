// What the tests of ports, actors, control, timers and tasks share.
#pragma once

#include <isolates/actors.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <doctest/doctest.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace harness {

namespace asio = boost::asio;
namespace iso = isolates;

using namespace asio::experimental::awaitable_operators;
using namespace std::chrono_literals;

using boost::system::error_code;
using coroutine = asio::awaitable<void>;

/// A token that gives the error instead of throwing it.
inline constexpr asio::as_tuple_t<asio::deferred_t> no_throw{asio::deferred};

inline error_code const aborted = asio::error::operation_aborted;

/// On the heap, where a sanitizer sees a second destruction or a late read.
inline constexpr char const* long_text = "a text that is too long for the buffer in a std::string";

/// Words in the order that they were added, on any thread. Copies share them.
class journal {
public:
    void add(std::string_view word) const {
        std::lock_guard const lock(state_->mutex);
        state_->text.append(state_->text.empty() ? "" : " ").append(word);
    }

    void add(int number) const { add(std::to_string(number)); }

    std::string text() const {
        std::lock_guard const lock(state_->mutex);
        return state_->text;
    }

    /// A callback that adds `word`.
    auto adder(std::string word) const {
        return [log = *this, word = std::move(word)] { log.add(word); };
    }

    /// Adds `word` when the last copy of the result is destroyed.
    std::shared_ptr<void> add_when_destroyed(std::string word) const {
        return {nullptr, [add_word = adder(std::move(word))](void*) { add_word(); }};
    }

private:
    struct state {
        std::mutex mutex;
        std::string text;
    };

    std::shared_ptr<state> state_ = std::make_shared<state>();
};

inline std::string_view name_of(iso::error reason) {
    switch (reason) {
    case iso::error::closed:
        return "closed";
    case iso::error::died:
        return "died";
    case iso::error::dropped:
        return "dropped";
    case iso::error::timed_out:
        return "timed_out";
    default:
        return "other";
    }
}

/// A fixture: a runtime that must have nothing to diagnose, and a journal for the test's own use.
struct world {
    ~world() {
        CHECK(rt.shutdown().killed.empty());
        CHECK(diagnostics.text() == "");
    }

    /// Runs `entry` as an isolate, and waits until all isolates have exited by themselves.
    template <class Entry>
    void run(Entry entry) {
        rt.run(std::move(entry));
        rt.join();
    }

    journal log;
    journal dead_letters;  ///< The reason for each.
    journal diagnostics;

    iso::runtime rt{iso::runtime_options{
        .threads = 2,
        .on_diagnostic = [this](iso::diagnostic const& said) { diagnostics.add(said.text); },
        .on_dead_letter =
            [this](iso::dead_letter const& lost) { dead_letters.add(name_of(lost.reason)); },
    }};
};

/// Lets everything run that the current isolate has queued so far.
inline coroutine settle() {
    return asio::post(iso::this_isolate::executor(), asio::use_awaitable);
}

/// An entry whose isolate lives until it is ended.
inline void stay_alive() {
    iso::open_port<int>();
}

/// Waits until `target` has served the immediate control that was sent to it so far.
inline coroutine served(iso::isolate target) {
    iso::receive_port<int> pongs;
    target.ping(pongs.sender(), 0);
    co_await pongs.async_receive();
}

}  // namespace harness

template <>
struct isolates::is_sendable<harness::journal> : std::true_type {};
