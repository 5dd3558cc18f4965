// The building blocks that the scenarios share.
#pragma once

#include "scenario.hpp"

#include <any>
#include <atomic>
#include <exception>
#include <functional>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <variant>

namespace conformance {

/// Any sendable value that is no line of the trace.
class parcel {
public:
    parcel() = default;

    template <class T>
    static parcel of(T content) {
        static_assert(iso::sendable<T>);
        parcel packed;
        packed.content_ = std::move(content);
        return packed;
    }

    template <class T>
    T open() const {
        return std::any_cast<T>(content_);
    }

private:
    std::any content_;
};

}  // namespace conformance

template <>
struct isolates::is_sendable<conformance::parcel> : std::true_type {};

namespace conformance {

using namespace std::chrono_literals;

using failure = std::runtime_error;
using line_port = iso::send_port<std::string>;
using out_port = iso::send_port<std::string, iso::error_notice, iso::exit_notice, parcel>;

inline constexpr auto immediate = iso::priority::immediate;
inline constexpr auto before_next_event = iso::priority::before_next_event;

/// The delay of a timer that is never meant to fire.
inline constexpr auto never = 1h;

/// Adds a line to the trace. Only the scenario's own isolate calls this; others send it their
/// lines, so a trace never depends on thread timing.
void log(std::string_view line);

/// Stays in the current event for at least `length`. Taking longer is always harmless.
void block(std::chrono::milliseconds length);

std::string yes_no(bool answer);

/// Runs `action` and logs whether it threw.
void attempt(std::string const& label, std::function<void()> const& action);

void send_each(line_port const& port, std::initializer_list<char const*> lines);

/// Callbacks that log a line, and that send one.
std::function<void()> logs(std::string line);
std::function<void()> sends(line_port out, std::string line);

std::string text_of(std::exception_ptr const& error);

/// Runs `body` in a zone that sends each of its errors as "zone caught ...".
void guarded(line_port const& out, std::function<void()> body);

/// Queues `action` as an ordinary message event in the current isolate.
void post(std::function<void()> action);

/// Completes after every event that is in this isolate's queue right now.
steps turn();

/// Receives one message and closes the port.
template <class M>
asio::awaitable<M> first(iso::receive_port<M>& port) {
    M message = co_await port.async_receive();
    port.close();
    co_return message;
}

/// Lets a coroutine wait for a callback of its own isolate.
class latch {
public:
    void open() const { port_.sender().send(true); }

    steps wait() { co_await first(port_); }

private:
    iso::receive_port<bool> port_;
};

/// A port whose messages are awaited one at a time.
class inbox {
public:
    out_port port() const { return port_.sender(); }

    /// Logs messages up to and including the one that reads `last`. An error notice reads
    /// "error: ...", and an exit notice "exit".
    steps until(std::string_view last);

    /// Logs messages until a parcel arrives, and returns the `T` in it.
    template <class T>
    asio::awaitable<T> take() {
        parcel const taken = co_await next_parcel();
        co_return taken.open<T>();
    }

    void close() { port_.close(); }

private:
    asio::awaitable<parcel> next_parcel();

    iso::receive_port<std::string, iso::error_notice, iso::exit_notice, parcel> port_;
};

/// A spawned isolate whose lines, errors and exit all arrive on one port.
class child : public inbox {
public:
    explicit child(void (*entry)(out_port), iso::spawn_options options = {});
    explicit child(steps (*entry)(out_port), iso::spawn_options options = {});

    /// Ends the pause that it was spawned with.
    void start() const { isolate.resume(*isolate.pause_capability()); }

    /// Logs what the child does until an immediate ping comes back as "pong". A delay before the
    /// ping gives a wrong implementation time to misbehave.
    steps probe();

    /// Logs what the child does until it has exited.
    steps join();

    iso::isolate isolate;

    /// The command port of a child that `spawn_worker` has started.
    line_port commands;

private:
    iso::spawn_options reporting_here(iso::spawn_options options) const;
};

/// Sends a command port to `out`, then serves it: "stop" closes the port, "throw X" throws X, and
/// any other M is answered with "handled M".
void worker_main(out_port out);

/// Spawns `worker_main` and waits for its command port.
asio::awaitable<child> spawn_worker(bool errors_are_fatal = true);

/// A flag in shared memory, which holds an isolate in the middle of an event.
struct gate {
    /// Sends a new gate to `out`, and passes checkpoints until somebody opens it.
    static void hold(out_port const& out);

    void open() const { is_open->store(true); }

    iso::shared<std::atomic<bool>> is_open;
};

}  // namespace conformance
