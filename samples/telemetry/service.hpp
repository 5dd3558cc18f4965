// socket -> device -> recorder -> writer     Each waits for room in the next.
//              `-> alarms -> pager -> gateway
#pragma once

#include "protocol.hpp"

#include <isolates/actors.hpp>
#include <isolates/patterns.hpp>
#include <isolates/streams.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <iostream>
#include <map>
#include <set>
#include <vector>

namespace telemetry {

namespace asio = boost::asio;
namespace iso = isolates;
namespace st = iso::streams;
using namespace std::chrono_literals;

using acceptor = asio::ip::tcp::acceptor;
using socket = asio::ip::tcp::socket;
using coroutine = asio::awaitable<void>;
constexpr auto no_throw = asio::as_tuple(asio::use_awaitable);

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

    device(iso::transferred<socket> accepted, iso::send_port<reading> recorder,
           iso::topics<alarm> alarms)
        : socket_(accepted.open()), recorder_(std::move(recorder)), alarms_(std::move(alarms)) {}

    void on_start() {
        reading_ = iso::launch([this] { return read_lines(); });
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
    coroutine operator()(bad_line const& line) { return answer("error: " + line.reason); }

    // Closing a socket with unread input would reset it, and lose the last answers.
    coroutine on_stop() {
        reading_.cancel();
        co_await reading_.async_join(no_throw);
        co_await answer("bye");
        co_await asio::co_spawn(iso::this_isolate::executor(), discard_input(),
                                iso::with_timeout(1s, no_throw));
    }

private:
    coroutine read_lines() {
        auto const mailbox = iso::self(this);
        auto lines = st::lines(socket_, line_limit) | st::map(parse) | st::on_error(explain);
        co_await lines.async_send_to(mailbox, no_throw);
        mailbox.stop();
    }

    coroutine accept(reading next) {
        auto const guard = device_name.scoped(name_);
        co_await recorder_.async_send(next);
        co_await answer("ok " + std::to_string(next.number));
    }

    coroutine answer(std::string text) {
        text += '\n';
        auto const [failed, size] = co_await asio::async_write(socket_, asio::buffer(text),
                                                               iso::with_timeout(2s, no_throw));
        if (failed) {
            socket_.close();  // That ends `read_lines`.
        }
    }

    coroutine discard_input() {
        std::array<char, 4096> bytes{};
        for (;;) {
            co_await socket_.async_read_some(asio::buffer(bytes), asio::use_awaitable);
        }
    }

    socket socket_;
    iso::send_port<reading> recorder_;
    iso::topics<alarm> alarms_;
    std::string name_;
    iso::task reading_;
};

/// Turns the readings of all devices into batches, at a pace that the writer can bear.
class recorder {
public:
    using messages = iso::messages<reading>;

    explicit recorder(iso::send_port<batch> writer)
        : writer_(std::move(writer)), batching_(iso::launch([this] { return make_batches(); })) {}

    coroutine operator()(reading next) const {
        record named{*device_name.get(), next};
        co_await records_.sender().async_send(iso::moved(named));
    }

    coroutine on_stop() {
        records_.close();
        co_await batching_.async_join();
    }

private:
    coroutine make_batches() {
        // A device that has missed an answer sends its last reading again.
        std::map<std::string, std::optional<reading>> latest;
        auto const is_new = [&latest](record const& next) {
            return std::exchange(latest[next.device], next.measured) != next.measured;
        };

        auto batches = st::from(records_) | st::filter(is_new) | st::batch(100, 50ms) |
                       st::throttle(5, 100ms);
        co_await batches.async_send_to(writer_);
    }

    iso::send_port<batch> writer_;
    iso::receive_port<record> records_{100};
    iso::task batching_;
};

/// Passes alarms on to a gateway that often fails. To page twice does no harm.
struct pager {
    using messages = iso::messages<alarm>;

    coroutine operator()(alarm raised) const {
        auto const ask = [&] { return gateway.async_request(page{raised.celsius}, 1s); };
        auto const always = [](boost::system::error_code) { return true; };
        auto const [failed] = co_await iso::async_retry(
            {.attempts = 6, .delay = 20ms, .when = always},
            [&] { return breaker.async_call(ask); }, no_throw);
        log(failed ? "could not page: " + failed.message() : "paged");
    }

    iso::send_port<page> gateway;
    iso::circuit_breaker breaker{{.failures = 2, .open_for = 50ms}};
};

/// Gives each connection a `device`, and owns all that is between those and the two ports.
class service {
public:
    struct departed {
        iso::isolate device;
    };

    using messages = iso::messages<departed>;

    service(iso::transferred<acceptor> listening, iso::send_port<batch> const& writer,
            iso::send_port<page> const& gateway)
        : recorder_(iso::spawn_actor<recorder>({.name = "recorder", .capacity = 100}, writer)),
          pager_(iso::spawn_actor<pager>({.name = "pager", .capacity = 1000}, gateway)),
          acceptor_(listening.open()) {}

    void on_start() {
        alarms_.subscribe("alarm.*.heat", pager_);
        accepting_ = iso::launch([this] { return accept_devices(); });
    }

    void operator()(departed const& gone) { devices_.erase(gone.device); }

    // From the source down, so that nothing is sent to an actor that has stopped.
    coroutine on_stop() {
        accepting_.cancel();
        acceptor_.close();
        co_await stop_all(devices_);
        std::set const downstream{recorder_.isolate(), pager_.isolate()};
        co_await stop_all(downstream);
    }

private:
    coroutine accept_devices() {
        for (;;) {
            auto [failed, accepted] = co_await acceptor_.async_accept(no_throw);
            if (failed) {
                co_await iso::async_sleep(100ms);  // Most likely, no descriptor is free.
                continue;
            }

            auto const added =
                iso::spawn_actor<device>({.name = "device", .capacity = 16},
                                         iso::transfer(std::move(accepted)), recorder_, alarms_);
            added.add_close_listener(iso::self(this), departed{added.isolate()});
            devices_.insert(added.isolate());
        }
    }

    static coroutine stop_all(std::set<iso::isolate> const& group) {
        for (iso::isolate const& each : group) {
            each.stop();
        }
        for (iso::isolate const& each : group) {
            co_await each.async_join(no_throw);
        }
    }

    iso::actor_ref<recorder> recorder_;
    iso::actor_ref<pager> pager_;
    iso::topics<alarm> alarms_;
    std::set<iso::isolate> devices_;
    acceptor acceptor_;
    iso::task accepting_;
};

}  // namespace telemetry
