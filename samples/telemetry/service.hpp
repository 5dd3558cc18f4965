// The whole service, for `main` and for a test in a simulation.
//
//   socket -> device -> batches -> writer        Each waits for room in the next.
//               `-> alarms -> pager -> gateway   A device never waits for these.
#pragma once

#include "protocol.hpp"

#include <isolates/actors.hpp>
#include <isolates/patterns.hpp>
#include <isolates/sockets.hpp>
#include <isolates/streams.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/write.hpp>

#include <exception>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace telemetry {

namespace asio = boost::asio;
namespace iso = isolates;
namespace st = iso::streams;
using namespace std::chrono_literals;

using boost::system::error_code;
using coroutine = asio::awaitable<void>;
constexpr auto no_throw = asio::as_tuple(asio::deferred);

/// It follows an alarm through the topic and the retries to the gateway.
inline iso::context_key<std::string> const device_name;

inline void log(std::string const& text) {
    std::string const* const name = device_name.get();
    std::cerr << '[' + (name != nullptr ? *name : "-") + "] " + text + '\n';
}

struct record {
    std::string device;
    reading measured;
};

using batch = std::vector<record>;

struct alarm {
    double celsius;
};

struct page {
    using reply_type = void;
    double celsius;
};

/// Serves one connection. Once it has answered "ok" to a reading, that reading will be written.
class device {
public:
    struct greeting {
        static constexpr auto timeout = 10s;
    };
    struct normal {};
    struct overheated {};

    using messages = iso::messages<hello, reading, bad_line>;
    using states = iso::states<greeting, normal, overheated>;

    device(iso::sockets::socket socket, iso::send_port<record> records, iso::topics<alarm> alarms)
        : socket_(std::move(socket)), records_(std::move(records)), alarms_(std::move(alarms)) {}

    void on_start() {
        reader_ = iso::launch([this] { return read_lines(); });
    }

    coroutine operator()(greeting& /*now*/, hello first) {
        name_ = std::move(first.device);
        iso::become(this, normal{});
        return answer("ok");
    }

    coroutine operator()(greeting& /*now*/, reading) { return answer("error: say hello first"); }
    void on_timeout(greeting& /*now*/) { iso::self(this).stop(); }

    coroutine operator()(normal& /*now*/, reading next) {
        if (next.celsius > 90) {
            auto const guard = device_name.scoped(name_);
            alarms_.publish("alarm." + name_ + ".heat", alarm{next.celsius});
            iso::become(this, overheated{});
        }
        return accept(next);
    }

    coroutine operator()(overheated& /*now*/, reading next) {
        if (next.celsius < 80) {
            iso::become(this, normal{});
        }
        return accept(next);
    }

    coroutine operator()(hello const&) { return answer("error: you have said hello"); }
    coroutine operator()(bad_line const& bad) { return answer("error: " + bad.reason); }

    // To close a socket with unread input would reset it, and lose the last answers.
    coroutine on_stop() {
        reader_.cancel();
        co_await reader_.async_join(no_throw);

        error_code ignored;
        socket_.shutdown(iso::sockets::socket::shutdown_send, ignored);
        auto unread = st::lines(socket_, line_limit) | st::on_error([](auto const&) {});
        co_await unread.async_for_each([](auto const&) {}, iso::with_timeout(1s, no_throw));
    }

private:
    coroutine read_lines() {
        // The other error is a broken connection, after which nobody reads the answer.
        auto const too_long = [](std::exception_ptr const&) { return bad_line{"too long"}; };
        auto lines = st::lines(socket_, line_limit) | st::map(parse) | st::on_error(too_long) |
                     st::timeout(5min);

        auto const mailbox = iso::self(this);
        co_await lines.async_send_to(mailbox, no_throw);
        mailbox.stop();
    }

    coroutine accept(reading next) {
        record named{name_, next};
        co_await records_.async_send(iso::moved(named));
        co_await answer("ok " + std::to_string(next.number));
    }

    coroutine answer(std::string text) {
        text += '\n';
        auto const [failed, size] = co_await asio::async_write(socket_, asio::buffer(text),
                                                               iso::with_timeout(10s, no_throw));
        if (failed) {
            socket_.close();  // That ends `read_lines`.
        }
    }

    iso::sockets::socket socket_;
    iso::send_port<record> records_;
    iso::topics<alarm> alarms_;
    std::string name_;
    iso::task reader_;
};

/// Passes alarms on to a gateway that often fails.
struct pager {
    using messages = iso::messages<alarm>;

    coroutine operator()(alarm raised) const {
        auto const ask = [&] { return gateway.async_request(page{raised.celsius}, 1s); };
        auto const always = [](error_code) { return true; };  // To page twice does no harm.
        auto const [failed] = co_await iso::async_retry(
            {.attempts = 10, .max_delay = 2s, .when = always},
            [&] { return breaker.async_call(ask); }, no_throw);
        if (failed) {
            log("could not page: " + failed.message());
        }
    }

    iso::send_port<page> gateway;
    iso::circuit_breaker breaker{{.failures = 3, .open_for = 1s}};
};

/// Serves the devices that connect, until `drain`. If the writer fails, so does the isolate that
/// has made this.
class service {
public:
    service(iso::sockets::acceptor door, iso::send_port<batch> writer,
            iso::send_port<page> const& gateway)
        : door_(std::move(door)), writer_(std::move(writer)) {
        alarms_.subscribe("alarm.*.heat",
                          iso::spawn_actor<pager>({.name = "pager", .capacity = 1000}, gateway));
        batching_ = iso::launch([this] { return send_batches(); });
        accepting_ = iso::launch([this] { return accept_devices(); });
    }

    /// From the source down. Afterwards the writer has been sent all that was accepted.
    coroutine drain() {
        accepting_.cancel();
        co_await accepting_.async_join(no_throw);
        door_.close();

        devices_.stop();
        co_await devices_.async_join(iso::with_timeout(30s));

        records_.close();
        co_await batching_.async_join(iso::with_timeout(30s));
    }

private:
    coroutine accept_devices() {
        for (;;) {
            auto [failed, socket] = co_await door_.async_accept(no_throw);
            if (failed) {
                co_await iso::async_sleep(100ms);  // Most likely, no descriptor is free.
                continue;
            }
            iso::spawn_actor<device>({.name = "device", .capacity = 16, .group = devices_},
                                     std::move(socket), records_.sender(), alarms_);
        }
    }

    coroutine send_batches() {
        // A device that has missed an answer sends its last reading again.
        std::map<std::string, std::optional<reading>> latest;
        auto const is_new = [&latest](record const& next) {
            return std::exchange(latest[next.device], next.measured) != next.measured;
        };

        auto batches =
            st::from(records_) | st::filter(is_new) | st::batch(100, 50ms) | st::throttle(5, 100ms);
        co_await batches.async_send_to(writer_);
    }

    iso::sockets::acceptor door_;
    iso::group devices_{{.name = "devices"}};
    iso::receive_port<record> records_{100};
    iso::send_port<batch> writer_;
    iso::topics<alarm> alarms_;
    iso::task accepting_;
    iso::task batching_;
};

}  // namespace telemetry
