#include "support.hpp"

#include <isolates/streams.hpp>
#include <isolates/testing.hpp>
#include <isolates/transport/testing/network.hpp>

#include <memory>
#include <ranges>
#include <string>
#include <vector>

namespace stream_test {

using namespace harness;
namespace st = iso::streams;

/// It has no wire name.
struct row {
    long number = 0;
    std::string text{};
};

enum class ending { normal, exception, system_error, silence };

struct scan {
    static constexpr std::string_view wire_name = "test.scan";
    using reply_type = iso::stream<row>;

    long count = 0;
    std::size_t size = 0;
    ending last = ending::normal;
};

struct store {
    static constexpr std::string_view wire_name = "test.store";
    using reply_type = long;

    iso::stream<row> rows;
};

iso::stream<row> make_rows(scan asked, journal const& log) {
    auto rows = st::from(std::views::iota(0L, asked.count)) |
                st::map([size = asked.size](long n) { return row{n, std::string(size, 'x')}; });
    auto rest = st::generate<row>(
        [last = asked.last, guard = log.add_when_destroyed("gone")](st::emitter<row>) -> coroutine {
            if (last == ending::exception) {
                throw std::runtime_error("thrown");
            }
            if (last == ending::system_error) {
                throw boost::system::system_error(iso::error::full, "the disk");
            }
            co_await iso::async_sleep(last == ending::silence ? 1000h : 0h);
        });
    return st::concat(std::move(rows), std::move(rest));
}

/// Gives how many rows there are, or -1 if they are out of order.
asio::awaitable<long> count(iso::stream<row> rows) {
    co_return co_await rows.async_fold(
        0L, [](long seen, row const& next) { return next.number == seen ? seen + 1 : -1; });
}

struct table {
    using messages = iso::messages<scan, store>;

    iso::stream<row> operator()(scan asked) const { return make_rows(asked, log); }
    asio::awaitable<long> operator()(store given) const { return count(std::move(given.rows)); }

    journal log;
};

using table_port = iso::send_port<scan, store>;

coroutine cross_both_ways(std::string url) {
    journal const log;
    iso::node server{{.name = "server", .key = test_key}};
    iso::node client{{.name = "client", .key = test_key, .limits = {.message_size = 1 << 20}}};
    server.publish("table", iso::spawn_actor<table>(log));
    url = co_await server.async_listen(url);
    iso::link const link = co_await client.async_connect(url);
    table_port const far = co_await link.async_lookup<scan, store>("table");

    for (scan const asked : {scan{5000, 3}, scan{30, 200'000}, scan{}}) {
        iso::stream<row> rows = co_await far.async_request(asked);
        CHECK((co_await count(std::move(rows))) == asked.count);

        store upload{make_rows(asked, log)};
        CHECK((co_await far.async_request(iso::moved(upload))) == asked.count);

        store round_trip;
        round_trip.rows = co_await far.async_request(asked);
        CHECK((co_await far.async_request(iso::moved(round_trip))) == asked.count);
    }

    iso::stream<row> rows = co_await far.async_request(scan{300, 0, ending::exception});
    auto const [thrown, before] = co_await rows.async_to_vector(no_throw);
    CHECK(before.size() == 300);
    CHECK_THROWS_WITH_AS(std::rethrow_exception(thrown), "thrown", iso::remote_error);

    for (auto const& [asked, code] : {std::pair{scan{1, 0, ending::system_error}, iso::error::full},
                                      std::pair{scan{1, 2'000'000}, iso::error::too_large}}) {
        rows = co_await far.async_request(asked);
        error_code heard;
        try {
            co_await count(std::move(rows));
        } catch (boost::system::system_error const& failure) {
            heard = failure.code();
        }
        CHECK(heard == code);
    }
}

TEST_CASE("a stream crosses a link as a reply and in a message, with its errors") {
    SUBCASE("over TLS") {
        iso::runtime rt{{.threads = 2, .on_diagnostic = [](iso::diagnostic const&) {}}};
        rt.run([] { return cross_both_ways("tls://127.0.0.1:0"); });
    }
    SUBCASE("in the simulation") {
        iso::testing::simulation sim;
        iso::testing::network const net{sim};
        sim.run([] { return cross_both_ways("tls://server:7000"); });
    }
}

TEST_CASE("a cut link or a dropped stream cancels the source, and a cut fails the consumer") {
    iso::testing::simulation sim;
    iso::testing::network const net{sim};
    journal const log;
    iso::node server{sim, {.name = "server", .key = test_key}};
    iso::node client{sim, {.name = "client", .key = test_key}};
    server.publish("table", sim.spawn_actor<table>(log));
    server.async_listen("tls://server:7000", sim.use_pending()).get();
    iso::link const link = client.async_connect("tls://server:7000", sim.use_pending()).get();
    table_port const far = link.named_port<scan, store>("table");

    for (bool const is_started : {false, true}) {
        for (bool const is_cut : {false, true}) {
            std::size_t const logged = log.text().size();
            sim.run([&]() -> coroutine {
                iso::stream<row> rows = co_await far.async_request(scan{1, 0, ending::silence});
                if (is_started) {
                    co_await rows.async_next();
                }
                co_await iso::async_sleep(1min);
                CHECK(log.text().size() == logged);

                is_cut ? net.partition(client, server) : void(rows = {});
                co_await iso::async_sleep(10s);
                CHECK(log.text().substr(logged).ends_with("gone"));
                if (is_cut) {
                    net.heal();
                    co_await iso::async_sleep(10s);
                    auto const [error, item] = co_await rows.async_next(no_throw);
                    CHECK_THROWS_WITH(std::rethrow_exception(error),
                                      doctest::Contains(is_started ? "link" : "ended"));
                }
            });
        }
    }
}

TEST_CASE("a stream goes to a child process and back, and a crash is an error") {
    iso::runtime rt{{.threads = 2, .on_diagnostic = [](iso::diagnostic const&) {}}};
    rt.run([]() -> coroutine {
        iso::process_options const options{.entry = "double_stream"};
        iso::receive_port<iso::stream<long>> results;

        for (long const first : {0L, -1L}) {
            iso::stream<long> numbers = st::from(std::views::iota(first, 2000L));
            iso::isolate const child =
                co_await iso::async_spawn_process(options, std::move(numbers), results.sender());
            iso::stream<long> doubled = co_await results.async_receive();
            auto const [error, sum] = co_await doubled.async_fold(0L, std::plus<>(), no_throw);
            iso::exit_notice const notice = co_await child.async_join();

            if (first == 0) {
                CHECK(sum == 1999 * 2000);
                CHECK(notice.reason == iso::exit_reason::normal);
            } else {
                CHECK_THROWS_AS(std::rethrow_exception(error), boost::system::system_error);
            }
        }
    });
}

}  // namespace stream_test
