// The steps that Dart's Stream has too: dart/streams.dart, function for function.

#include "support.hpp"

#include <isolates/streams.hpp>

#include <boost/asio/append.hpp>
#include <boost/asio/post.hpp>

#include <deque>
#include <memory>
#include <ranges>
#include <stdexcept>
#include <string>
#include <vector>

namespace conformance {

namespace streams {

namespace {

namespace st = iso::streams;

using namespace std::chrono_literals;

iso::stream<int> up_to(int end) {
    return st::from(std::views::iota(0, end));
}

int unless_two(int number) {
    return number != 2 ? number : throw std::runtime_error("two");
}

void log_number(std::string const& verb, int number) {
    log(verb + std::to_string(number));
}

iso::stream<int> logged(int end) {
    return st::generate<int>([end](st::emitter<int> out) -> steps {
        std::shared_ptr<void> const finally(nullptr, [](void*) { log("cleans up"); });
        for (int i = 0; i < end; ++i) {
            log_number("emits ", i);
            co_await out.async_emit(i);
        }
        log("returns");
    });
}

std::string text_of(std::exception_ptr const& error) {
    try {
        std::rethrow_exception(error);
    } catch (boost::system::system_error const& failure) {
        return failure.code() == iso::error::timed_out ? "timed out" : failure.what();
    } catch (std::exception const& failure) {
        return failure.what();
    }
}

std::string joined(std::vector<int> const& all) {
    std::string text;
    for (int const each : all) {
        text += std::to_string(each);
    }
    return text;
}

steps show(char const* title, iso::stream<std::string> items) {
    log(std::string("-- ") + title);
    try {
        while (auto const each = co_await items.async_next()) {
            log("got " + *each);
        }
        log("end");
    } catch (std::exception const&) {
        log("error: " + text_of(std::current_exception()));
    }
}

steps show(char const* title, iso::stream<int> items) {
    return show(title, std::move(items) | st::map([](int n) { return std::to_string(n); }));
}

/// Dart waits for a cancelled generator's `finally`. Here that runs as the next event.
steps let_clean_up() {
    return asio::post(iso::this_isolate::executor(), asio::use_awaitable);
}

steps plain_steps() {
    co_await show("map and where", up_to(6) | st::map([](int n) { return n * n; }) |
                                       st::filter([](int n) { return n % 2 == 0; }));
    co_await show("expand", up_to(4) | st::flat_map([](int n) {
                                return std::vector(static_cast<std::size_t>(n), n);
                            }));
    co_await show("take", up_to(9) | st::take(2));
    co_await show("take nothing", up_to(9) | st::take(0));
    co_await show("take more than there is", up_to(2) | st::take(9));
    co_await show("takeWhile", up_to(9) | st::take_while([](int n) { return n != 2; }));
    co_await show("one item at a time",
                  up_to(9) | st::map([](int n) { return log_number("maps ", n), n; }) |
                      st::filter([](int n) { return log_number("tests ", n), n % 2 != 0; }) |
                      st::take(2));

    log("-- fold and toList");
    for (int const end : {5, 0}) {
        auto items = up_to(end);
        int const folded = co_await items.async_fold(7, [](int sum, int n) { return 2 * sum + n; });
        log_number("", folded);
    }
    auto items = up_to(3);
    log(joined(co_await items.async_to_vector()));
}

steps errors() {
    auto const note = st::on_error([](auto const& error) { log("handles " + text_of(error)); });
    auto const fragile = st::map(unless_two);
    auto const failing = [](st::emitter<int> out) -> steps {
        co_await out.async_emit(0);
        throw std::runtime_error("source");
    };

    co_await show("map throws", up_to(4) | fragile);
    co_await show("handleError goes on", up_to(4) | fragile | note);
    co_await show("handleError throws", up_to(4) | fragile | st::on_error([](auto const&) {
                                            throw std::runtime_error("other");
                                        }));
    co_await show("handleError is too early", up_to(4) | note | fragile);
    co_await show("where throws",
                  up_to(4) | st::filter([](int n) { return unless_two(n) > 0; }) | note);
    co_await show("expand throws", up_to(4) | st::flat_map([](int n) {
                                       return std::vector{unless_two(n), n};
                                   }) | note);
    co_await show("takeWhile throws",
                  up_to(4) | st::take_while([](int n) { return unless_two(n) < 9; }) | note);
    co_await show("take counts no errors", up_to(9) | fragile | st::take(3) | note);
    co_await show("the source throws", st::generate<int>(failing));
    co_await show("a failed source ends", st::generate<int>(failing) | note);

    log("-- fold throws");
    try {
        auto items = up_to(4);
        co_await items.async_fold(0, [](int sum, int n) { return sum + unless_two(n); });
    } catch (std::exception const& error) {
        log(std::string("error: ") + error.what());
    }
}

steps generators() {
    co_await show("runs on demand", logged(2));
    log("-- does not start unless it is read");
    auto items = logged(2);
    co_await let_clean_up();

    log("-- is cancelled");
    items = logged(9);
    log_number("got ", (co_await items.async_next()).value_or(-1));
    items = {};
    co_await let_clean_up();

    log("-- is cancelled by take");
    items = logged(9) | st::take(2);
    std::string result = joined(co_await items.async_to_vector());
    co_await let_clean_up();
    log(result);

    log("-- is cancelled by an error");
    try {
        items = logged(9) | st::map(unless_two);
        co_await items.async_to_vector();
    } catch (std::exception const& error) {
        result = std::string("error: ") + error.what();
    }
    co_await let_clean_up();
    log(result);
}

steps awaiting() {
    auto const note = st::on_error([](auto const& error) { log("handles " + text_of(error)); });
    auto const fragile = st::map(unless_two);
    auto const slowly = st::concurrent_map(1, [](int n) -> asio::awaitable<int> {
        co_await iso::async_sleep((4 - n) * 1ms);
        co_return unless_two(n);
    });

    co_await show("asyncMap", up_to(2) | slowly);
    co_await show("asyncMap throws", up_to(4) | slowly);
    co_await show("asyncMap goes on", up_to(4) | slowly | note);
    co_await show("asyncMap passes errors on", up_to(4) | fragile | slowly | note);
    co_await show("asyncExpand", up_to(3) | st::flat_map(logged));
    co_await show("asyncExpand throws",
                  up_to(4) | st::flat_map([](int n) { return up_to(unless_two(n)); }) | note);
    co_await show("an inner stream fails",
                  up_to(2) | st::flat_map([&](int n) { return up_to(n + 3) | fragile; }) | note);

    log("-- forEach stops at an exception");
    try {
        auto items = up_to(4);
        co_await items.async_for_each([](int n) { log_number("got ", unless_two(n)); });
    } catch (std::exception const& error) {
        log(std::string("error: ") + error.what());
    }
}

steps time() {
    auto const narrow = st::map([](std::uint64_t n) { return static_cast<int>(n); });
    iso::receive_port<int> never;
    iso::receive_port<int> late;

    co_await show("periodic", st::periodic(5ms) | narrow | st::take(3));
    co_await show("timeout", st::from(never) | st::timeout(5ms));
    co_await show("no timeout", up_to(2) | st::timeout(30s));

    auto const send_late = st::on_error([&late](auto const&) {
        log("handles a timeout");
        iso::after(40ms, [to = late.sender()] { to.send(1); });
    });
    co_await show("one timeout for each gap",
                  st::from(late) | st::timeout(5ms) | send_late | st::take(1));
}

/// An AsyncReadStream that gives one piece for each read.
struct piecewise_input {
    template <class Handler>
    void async_read_some(asio::mutable_buffer into, Handler handler) {
        boost::system::error_code error = asio::error::eof;
        std::size_t count = 0;
        if (!pieces.empty()) {
            error = {};
            count = asio::buffer_copy(into, asio::buffer(pieces.front()));
            pieces.pop_front();
        }
        asio::post(asio::append(std::move(handler), error, count));
    }

    std::deque<std::string> pieces;
};

steps lines() {
    std::vector<std::deque<std::string>> const inputs{
        {"a\nb\n"}, {"a\r\nb"}, {"a\r", "\nb", "c\n"}, {"\n\r\n"}, {"a\r"}, {},
    };
    for (auto const& pieces : inputs) {
        iso::stream<std::string> quoted =
            st::lines(piecewise_input{pieces}, 99) |
            st::map([](std::string const& line) { return '<' + line + '>'; });
        co_await show("lines", std::move(quoted));
    }
}

}  // namespace

}  // namespace streams

scenario_list stream_scenarios() {
    return {
        {"stream_steps", streams::plain_steps},     {"stream_errors", streams::errors},
        {"stream_generators", streams::generators}, {"stream_time", streams::time},
        {"stream_lines", streams::lines},           {"stream_awaiting", streams::awaiting},
    };
}

}  // namespace conformance
