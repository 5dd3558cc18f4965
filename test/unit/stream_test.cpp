#include "both.hpp"
#include "heap.hpp"
#include "scale.hpp"
#include "simulated.hpp"

#include <isolates/streams.hpp>

#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>

#include <algorithm>
#include <atomic>
#include <list>
#include <numeric>
#include <random>
#include <ranges>
#include <string>
#include <variant>
#include <vector>

namespace stream_test {

using namespace harness;
namespace st = iso::streams;

using numbers = std::vector<int>;
using text = asio::awaitable<std::string>;

std::string describe(std::exception_ptr const& error) {
    try {
        std::rethrow_exception(error);
    } catch (boost::system::system_error const& failure) {
        for (auto const each : {iso::error::closed, iso::error::died, iso::error::timed_out}) {
            if (failure.code() == each) {
                return std::string(name_of(each));
            }
        }
        return failure.code() == aborted ? "aborted" : failure.what();
    } catch (std::exception const& failure) {
        return failure.what();
    }
}

std::string describe(int number) {
    return std::to_string(number);
}

std::string describe(std::string const& line) {
    return '<' + line + '>';
}

std::string describe(numbers const& batch) {
    std::string all;
    for (int const each : batch) {
        all += (all.empty() ? "" : "+") + describe(each);
    }
    return all;
}

/// Each item, and then "end" or the error. With `is_timed`, each has "@" and the milliseconds.
template <class T>
text transcript(iso::stream<T> items, bool is_timed = false) {
    journal const log;
    iso::time_point const began = iso::now();
    for (bool goes_on = true; goes_on;) {
        auto const [error, item] = co_await items.async_next(no_throw);
        goes_on = item.has_value();
        std::string const word = item ? describe(*item) : error ? describe(error) : "end";
        log.add(is_timed ? word + '@' + std::to_string((iso::now() - began) / 1ms) : word);
    }
    co_return log.text();
}

template <class Stage>
text transcript(st::pipeline<Stage> items, bool is_timed = false) {
    return transcript(iso::stream(std::move(items)), is_timed);
}

auto count_up(int end) {
    return st::from(std::views::iota(0, end));
}

int unless_two(int number) {
    return number != 2 ? number : throw std::runtime_error("two");
}

auto ignore_errors() {
    return st::on_error([](std::exception_ptr const&) {});
}

/// Emits each number that many milliseconds after its start. A negative one throws then.
iso::stream<int> at_times(std::initializer_list<int> times) {
    return st::generate<int>([all = numbers(times)](st::emitter<int> out) -> coroutine {
        iso::time_point const began = iso::now();
        for (int const each : all) {
            co_await iso::async_sleep(began + std::abs(each) * 1ms - iso::now());
            if (each < 0) {
                throw std::runtime_error("thrown");
            }
            co_await out.async_emit(each);
        }
    });
}

/// Emits `count` numbers, and is then silent. It tells `gone` when it is destroyed.
iso::stream<int> watched(int count, iso::send_port<int> const& gone) {
    std::shared_ptr<void> const guard(nullptr, [gone](void*) { gone.send(0); });
    return st::generate<int>([count, guard](st::emitter<int> out) -> coroutine {
        for (int i = 0; i < count; ++i) {
            co_await out.async_emit(i);
        }
        co_await iso::async_sleep(1000h);
    });
}

std::atomic<long> produced{0};  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

struct range_of {
    using reply_type = iso::stream<int>;
    int end = 0;
};

struct silent_after {
    using reply_type = iso::stream<int>;
    int count = 0;
    iso::send_port<int> gone;
};

struct pages {
    using reply_type = iso::stream<std::string>;
};

struct echo {
    using reply_type = int;
};

struct producer {
    using messages = iso::messages<range_of, silent_after, pages, echo>;

    iso::stream<int> operator()(range_of asked) const {
        produced = 0;
        return count_up(asked.end) | st::map([home = iso::this_isolate::executor()](int number) {
                   ++produced;
                   return home.running_in_this_thread() ? number : -1;
               });
    }

    iso::stream<int> operator()(silent_after const& asked) const {
        return watched(asked.count, asked.gone);
    }

    iso::stream<std::string> operator()(pages) const {
        return st::from(std::views::iota(0)) | st::map([](int) { return std::string(1024, 'x'); });
    }

    int operator()(echo) const { return 1; }
};

asio::awaitable<iso::stream<int>> ask_for_silent(iso::actor_ref<producer> source, int count,
                                                 iso::send_port<int> gone) {
    silent_after const asked{count, std::move(gone)};
    co_return co_await source.async_request(asked);
}

TEST_CASE("streams: the ends") {
    on_both([]() -> coroutine {
        auto all = count_up(5000);
        CHECK((co_await all.async_to_vector()).size() == 5000);
        CHECK((co_await all.async_next()) == std::nullopt);

        iso::stream<int> summed = count_up(1001);
        CHECK((co_await summed.async_next()) == 0);
        CHECK((co_await summed.async_fold(0L, std::plus<>())) == 500'500);

        journal const log;
        auto plain = st::from(std::list{1, 2});
        auto add = [log](int each) { log.add(each); };
        co_await plain.async_for_each(iso::moved(add));

        auto awaited = count_up(3);
        co_await awaited.async_for_each([&log](int each) -> coroutine {
            log.add(each);
            co_await settle();
            log.add("done");
        });
        CHECK(log.text() == "1 2 0 done 1 done 2 done");

        auto owning = count_up(3) | st::map([](int n) { return std::make_unique<int>(n); }) |
                      st::buffer(2) | st::batch(2);
        CHECK(*(co_await owning.async_to_vector()).at(1).at(0) == 2);

        iso::stream<bool> flags = st::from(std::vector{true, false});
        CHECK((co_await flags.async_fold(0, std::plus<>())) == 1);
    });
}

TEST_CASE("streams: steps run only for the items that are asked for") {
    on_both([]() -> coroutine {
        int calls = 0;
        auto const counted = st::map([&calls](int each) { return ++calls, each; });
        iso::stream<int> endless = st::from(std::views::iota(0)) | counted;
        co_await settle();
        CHECK(calls == 0);
        co_await endless.async_next();
        CHECK(calls == 1);

        auto three = std::move(endless) | st::take(3);
        CHECK(describe(co_await three.async_to_vector()) == "1+2+3");
        CHECK(calls == 4);

        auto small = count_up(9999) | counted | st::take_while([](int each) { return each < 40; });
        co_await small.async_to_vector();
        CHECK(calls == 45);
    });
}

TEST_CASE("streams: an error cancels the upstream and stays, unless on_error takes it") {
    on_both([]() -> coroutine {
        iso::receive_port<int> gone;
        auto failing = watched(9, gone.sender()) | st::map(unless_two);
        auto const [error, items] = co_await failing.async_to_vector(no_throw);
        CHECK(describe(error) == "two");
        co_await gone.async_receive();
        auto again = transcript(std::move(failing));
        CHECK((co_await std::move(again)) == "two");

        auto replaced = transcript(count_up(4) | st::map(unless_two) |
                                   st::on_error([](std::exception_ptr const&) { return 7; }));
        CHECK((co_await std::move(replaced)) == "0 1 7 3 end");

        auto later = transcript(count_up(4) | ignore_errors() | st::map(unless_two));
        CHECK((co_await std::move(later)) == "0 1 two");

        auto consumed = count_up(4) | ignore_errors();
        auto const [own] = co_await consumed.async_for_each(unless_two, no_throw);
        CHECK(describe(own) == "two");
    });
}

TEST_CASE("streams: misuse is a usage_error") {
    CHECK_THROWS_AS(static_cast<void>(st::batch(0)), iso::usage_error);
    on_both([]() -> coroutine {
        iso::stream<int> empty;
        CHECK_FALSE(empty);
        CHECK_THROWS_AS(static_cast<void>(empty.async_next()), iso::usage_error);

        journal const log;
        auto ticks = st::periodic(1h);
        ticks.async_next([log](auto const& error, auto) { log.add(describe(error)); });
        auto const [second, item] = co_await ticks.async_next(no_throw);
        CHECK(mentions(describe(second), "an earlier operation"));
        CHECK_THROWS_AS(static_cast<void>(std::move(ticks) | st::take(1)), iso::usage_error);

        ticks = {};
        co_await settle();
        CHECK(log.text() == "aborted");
    });
}

TEST_CASE_FIXTURE(simulated_world, "streams: the steps that look at the clock") {
    run([]() -> coroutine {
        auto const narrow = st::map([](std::uint64_t tick) { return static_cast<int>(tick); });
        auto const slowly = [](int each) -> asio::awaitable<int> {
            co_await iso::async_sleep((30 - 10 * (each % 3)) * 1ms);
            co_return unless_two(each);
        };
        std::vector<std::pair<text, std::string>> cases;
        auto const expect = [&cases](auto items, char const* wanted) {
            cases.emplace_back(transcript(std::move(items), true), wanted);
        };

        expect(st::periodic(10ms) | narrow | st::take(3), "0@10 1@20 2@30 end@30");
        expect(at_times({1, 2, 3, 4, 50, 51}) | st::batch(3, 10ms), "1+2+3@3 4@14 50+51@51 end@51");
        expect(at_times({1, 2, -3}) | st::batch(9), "1+2@3 thrown@3");
        expect(count_up(6) | st::throttle(2, 10ms), "0@0 1@0 2@10 3@10 4@20 5@20 end@20");
        expect(at_times({1, 9, 10, 12}) | st::throttle(2, 10ms), "1@1 9@9 10@11 12@19 end@19");
        expect(at_times({1, 5, 30, 31, -32}) | st::debounce(10ms), "5@15 31@32 thrown@32");
        expect(at_times({5, 14, 40}) | st::timeout(10ms), "5@5 14@14 timed_out@24");
        expect(count_up(2) | st::timeout(1ms) | st::throttle(1, 9ms), "0@0 1@9 end@9");
        expect(st::merge(at_times({1, 30}), at_times({2, 20})), "1@1 2@2 20@20 30@30 end@30");
        expect(st::concat(at_times({5}), at_times({1})), "5@5 1@6 end@6");
        expect(count_up(2) | st::flat_map([](int) { return at_times({1, 2}); }),
               "1@1 2@2 1@3 2@4 end@4");
        expect(count_up(5) | st::concurrent_map(3, slowly) | ignore_errors(),
               "0@30 1@30 3@60 4@60 end@60");

        for (auto& [got, wanted] : cases) {
            CHECK((co_await std::move(got)) == wanted);
        }
    });
}

TEST_CASE_FIXTURE(simulated_world, "streams: a buffer reads ahead, as far as its size") {
    run([]() -> coroutine {
        int calls = 0;
        auto ahead = count_up(99) | st::map([&calls](int) { return ++calls; }) | st::buffer(5);
        co_await ahead.async_next();
        co_await iso::async_sleep(1s);
        CHECK(calls == 6);
    });
}

TEST_CASE("streams: merge lets its inputs take turns, and parallel_map keeps the order") {
    on_both([]() -> coroutine {
        auto both = st::merge(st::from(std::views::iota(1)), st::from(numbers{-1})) |
                    st::take_while([](int each) { return each > 0; });
        CHECK((co_await both.async_to_vector()).size() <= 256);

        iso::worker_pool const pool({.size = 2});
        auto computed =
            transcript(count_up(7) | st::parallel_map(pool, unless_two) | ignore_errors());
        CHECK((co_await std::move(computed)) == "0 1 3 4 5 6 end");
    });
}

TEST_CASE("streams: a race with a timer loses no item") {
    auto const body = []() -> coroutine {
        iso::stream<int> left = at_times({1, 2, 2, 3, 5, 5, 8});
        auto right = count_up(20) | st::throttle(3, 1ms);
        journal const lefts;
        int rights = 0;

        for (bool goes_on = true; goes_on || rights != 20;) {
            if (rights == 20) {
                auto const won = co_await (left.async_next(asio::use_awaitable) ||
                                           iso::async_sleep(1ms, asio::use_awaitable));
                auto const* const item = std::get_if<0>(&won);
                goes_on = item == nullptr || item->has_value();
                item != nullptr && *item ? lefts.add(**item) : void();
                continue;
            }
            auto const won = co_await (right.async_next(asio::use_awaitable) ||
                                       iso::async_sleep(1ms, asio::use_awaitable) ||
                                       left.async_next(asio::use_awaitable));
            if (auto const* const item = std::get_if<0>(&won)) {
                CHECK(*item == rights++);
            } else if (auto const* const other = std::get_if<2>(&won); other != nullptr && *other) {
                lefts.add(**other);
            }
        }
        CHECK(lefts.text() == "1 2 2 3 5 5 8");
    };
    on_both(body);
    for (std::uint64_t seed = 1; seed <= 10; ++seed) {
        iso::testing::simulation{{.seed = seed}}.run(body);
    }
}

TEST_CASE("streams: an endless source leaves room for mail, cancellation and a kill") {
    on_both([]() -> coroutine {
        auto barren = st::from(std::views::iota(0L)) | st::filter([](long) { return false; });
        asio::cancellation_signal signal;
        iso::receive_port<int> done;
        barren.async_next(
            asio::bind_cancellation_slot(signal.slot(), [&done](auto const& error, auto) {
                done.sender().send(describe(error) == "aborted" ? 1 : 0);
            }));
        co_await settle();
        signal.emit(asio::cancellation_type::terminal);
        CHECK((co_await done.async_receive()) == 1);

        iso::isolate const busy = iso::spawn(
            [](iso::send_port<int> started) -> coroutine {
                auto endless = st::from(std::views::iota(0L));
                co_await endless.async_for_each(
                    [&started](long each) { each == 9 ? started.send(0) : void(); });
            },
            done.sender());
        co_await done.async_receive();
        busy.kill();
        CHECK((co_await end_of(busy)) == iso::exit_reason::killed);
    });
}

TEST_CASE("streams: a completion runs on its handler's executor") {
    iso::runtime rt{{.threads = 2}};
    std::future<numbers> result;
    rt.run([&result]() -> coroutine {
        auto items = count_up(3);
        result = items.async_to_vector(asio::use_future);
        while (result.wait_for(0s) != std::future_status::ready) {
            co_await settle();
        }
    });
    CHECK(describe(result.get()) == "0+1+2");
}

TEST_CASE("streams: from a port and to a port, with back-pressure") {
    on_both([]() -> coroutine {
        iso::receive_port<int> narrow(2);
        iso::task const sending = iso::launch([&narrow]() -> coroutine {
            auto items = count_up(50);
            co_await items.async_send_to(narrow.sender());
            co_await settle();
            narrow.close();
        });
        auto received = st::from(narrow);
        CHECK((co_await received.async_fold(0, std::plus<>())) == 1225);
        co_await sending.async_join();

        iso::receive_port<int> gone;
        iso::receive_port<int> closing;
        iso::stream<int> silent = watched(1, gone.sender());
        iso::launch([&closing]() -> coroutine {
            co_await closing.async_receive();
            closing.close();
        });
        auto const [error] = co_await silent.async_send_to(closing.sender(), no_throw);
        CHECK(describe(error) == "closed");
        co_await gone.async_receive();
    });
}

/// Streams ten numbers to its own mailbox, and logs them.
struct self_feeder {
    struct feed {
        bool from_task = false;
    };

    using messages = iso::messages<int, feed>;

    coroutine send_all() {
        auto items = count_up(10);
        co_await items.async_send_to(iso::self(this));
        log.add("sent");
    }

    coroutine operator()(feed m) {
        if (m.from_task) {
            iso::launch([this] { return send_all(); });
            co_await iso::async_sleep(1s);
        } else {
            co_await send_all();
        }
    }

    void operator()(int item) const { log.add(std::to_string(item)); }

    journal log;
};

TEST_CASE_FIXTURE(simulated_world, "streams: only a task waits for room in its actor's mailbox") {
    auto const feeder = rt.spawn_actor<self_feeder>({.capacity = 2}, log);

    SUBCASE("a handler") {
        feeder.send(self_feeder::feed{});
        rt.advance(2s);
        CHECK(log.text() == "sent 0 1 2 3 4 5 6 7 8 9");
    }
    SUBCASE("a task") {
        feeder.send(self_feeder::feed{.from_task = true});
        rt.advance(500ms);
        CHECK(log.text() == "");
        rt.advance(1s);
        CHECK(log.text().starts_with("0 1 2 3 4 5 6 7"));
    }
    CHECK(rt.report() == iso::testing::clean);
}

/// Gives its bytes `piece` at a time, and then `last`.
struct scripted_input {
    template <class Handler>
    void async_read_some(asio::mutable_buffer into, Handler handler) {
        std::size_t const count = asio::buffer_copy(into, asio::buffer(bytes, piece));
        bytes.erase(0, count);
        asio::post(asio::append(std::move(handler), count != 0 ? error_code() : last, count));
    }

    std::string bytes;
    std::size_t piece = 1;
    error_code last = asio::error::eof;
};

TEST_CASE("streams: a variant goes to a port whole, or else as its alternative") {
    on_both([]() -> coroutine {
        using either = std::variant<int, std::string>;
        std::vector<either> const items{1, "two", 3};
        iso::receive_port<either> whole;
        iso::receive_port<std::string, int> apart(1);

        auto first = st::from(items);
        co_await first.async_send_to(whole.sender());
        auto second = st::from(whole) | st::take(3);
        iso::task const sending =
            iso::launch([&]() -> coroutine { co_await second.async_send_to(apart.sender()); });

        auto const name = [](auto const& any) {
            return std::visit([](auto const& held) { return describe(held); }, any);
        };
        auto names = transcript(st::from(apart) | st::take(3) | st::map(name));
        CHECK((co_await std::move(names)) == "<1> <<two>> <3> end");
        co_await sending.async_join();
    });
}

TEST_CASE("streams: async_for_each awaits an operation that its function returns") {
    on_both([]() -> coroutine {
        iso::receive_port<int> port;
        auto const forward = [&](int number) { return port.sender().async_send(number); };
        auto items = count_up(3);
        co_await items.async_for_each(forward);
        port.close();
        auto forwarded = transcript(st::from(port));
        CHECK((co_await std::move(forwarded)) == "0 1 2 end");

        items = count_up(3);
        auto const [error] = co_await items.async_for_each(forward, no_throw);
        CHECK((error && describe(error) == "closed"));
    });
}

TEST_CASE("streams: lines, however the bytes are cut") {
    on_both([]() -> coroutine {
        for (std::size_t piece = 1; piece < 9; ++piece) {
            auto plain = transcript(st::lines(scripted_input{"abc\r\n\nd\re\n\r\nf", piece}, 3));
            CHECK((co_await std::move(plain)) == "<abc> <> <d\re> <> <f> end");

            auto too_long = transcript(st::lines(scripted_input{"a\nbcde\nf\n", piece}, 3));
            CHECK(mentions(co_await std::move(too_long),
                           "<a> isolates: a line is longer than the limit of 3 bytes"));

            auto skipped = transcript(st::lines(scripted_input{"abcdefghi\nj\nklmn", piece}, 3) |
                                      ignore_errors());
            CHECK((co_await std::move(skipped)) == "<j> end");

            auto broken = transcript(st::lines(scripted_input{"a\nb", piece, iso::error::died}, 3));
            CHECK((co_await std::move(broken)) == "<a> died");
        }
    });
}

#if defined(BOOST_ASIO_HAS_LOCAL_SOCKETS)
TEST_CASE_FIXTURE(world, "streams: a stalled consumer stops the reading of a socket") {
    run([]() -> coroutine {
        asio::local::stream_protocol::socket near(iso::this_isolate::executor());
        asio::local::stream_protocol::socket far(iso::this_isolate::executor());
        asio::local::connect_pair(near, far);
        co_await asio::async_write(far, asio::buffer(std::string_view("a\n")), asio::use_awaitable);

        auto lines = st::lines(near, 99);
        CHECK((co_await lines.async_next()) == "a");
        co_await asio::async_write(far, asio::buffer(std::string_view("b\n")), asio::use_awaitable);
        co_await settle();
        CHECK(near.available() == 2);
        CHECK((co_await lines.async_next()) == "b");

        auto const [error, line] = co_await lines.async_next(iso::with_timeout(1ms, no_throw));
        CHECK(describe(error) == "timed_out");
    });
}
#endif

TEST_CASE("streams: a reply's steps run in its actor, which goes on serving") {
    on_both([]() -> coroutine {
        auto source = iso::spawn_actor<producer>();
        iso::stream<int> items = co_await source.async_request(range_of{5000});
        CHECK((co_await source.async_request(echo{})) == 1);
        CHECK(produced == 0);
        CHECK((co_await items.async_next()) == 0);
        CHECK((co_await source.async_request(echo{})) == 1);

        iso::isolate const home = source.isolate();
        source = {};
        CHECK((co_await items.async_fold(0L, std::plus<>())) == 4999L * 2500);
        CHECK((co_await end_of(home)) == iso::exit_reason::normal);
    });
}

TEST_CASE_FIXTURE(simulated_world, "streams: the source leads by 1,024 at most") {
    run([]() -> coroutine {
        auto const source = iso::spawn_actor<producer>();
        iso::stream<int> items = co_await source.async_request(range_of{99'999});
        long lead = 0;
        for (long taken = 1; taken < 3000; ++taken) {
            co_await items.async_next();
            co_await iso::async_sleep(1ms);
            lead = std::max(lead, produced - taken);
        }
        CHECK(lead <= 1024);
        CHECK(lead > 768);
    });
    CHECK(dead_letters() == "");
}

TEST_CASE_FIXTURE(simulated_world, "streams: memory is flat under a stalled consumer") {
    run([]() -> coroutine {
        auto const source = iso::spawn_actor<producer>();
        std::size_t const before = heap::bytes_in_use();
        iso::stream<std::string> endless = co_await source.async_request(pages{});
        for (int round = 0; round < 5; ++round) {
            for (int i = 0; i < 2000; ++i) {
                co_await endless.async_next();
            }
            co_await iso::async_sleep(1h);
            CHECK(heap::bytes_in_use() < before + (std::size_t{6} << 20U));
        }
    });
}

TEST_CASE_FIXTURE(simulated_world, "streams: an item that crosses does not wait for the next") {
    run([]() -> coroutine {
        iso::receive_port<iso::stream<int>> offers;
        iso::spawn([](iso::send_port<iso::stream<int>> to) { to.send(at_times({1, 20, -30})); },
                   offers.sender());
        auto timed = transcript(co_await offers.async_receive(), true);
        CHECK((co_await std::move(timed)) == "1@1 20@20 thrown@30");
    });
}

TEST_CASE("streams: whatever becomes of the consumer, the source is cancelled") {
    on_both([]() -> coroutine {
        auto const source = iso::spawn_actor<producer>();
        iso::receive_port<int> gone;
        iso::stream<int> items = co_await ask_for_silent(source, 1, gone.sender());

        SUBCASE("it drops the stream unread") {
            items = {};
        }
        SUBCASE("it has taken enough") {
            items = std::move(items) | st::take(1);
            co_await items.async_next();
        }
        SUBCASE("the stream is a dead letter") {
            iso::receive_port<iso::stream<int>> closed;
            closed.close();
            closed.sender().send(std::move(items));
        }
        SUBCASE("it is killed") {
            iso::receive_port<int> reading;
            iso::isolate const consumer = iso::spawn(
                [](iso::stream<int> given, iso::send_port<int> to) -> coroutine {
                    co_await given.async_send_to(to);
                },
                std::exchange(items, {}), reading.sender());
            co_await reading.async_receive();
            consumer.kill();
        }
        CHECK((co_await gone.async_receive()) == 0);
    });
}

TEST_CASE("streams: a dead source is an error") {
    on_both([]() -> coroutine {
        auto const source = iso::spawn_actor<producer>();
        iso::receive_port<int> gone;
        iso::stream<int> started = co_await ask_for_silent(source, 1, gone.sender());
        iso::stream<int> unread = co_await ask_for_silent(source, 1, gone.sender());
        co_await started.async_next();

        SUBCASE("killed") {
            source.isolate().kill();
        }
        SUBCASE("stopped") {
            source.stop();
        }
        co_await end_of(source.isolate());
        for (auto* const each : {&started, &unread}) {
            auto rest = transcript(std::move(*each));
            CHECK((co_await std::move(rest)) == "died");
        }
    });
}

TEST_CASE("streams: a restart ends the streams of the old incarnation") {
    on_both([]() -> coroutine {
        struct fragile : producer {
            using messages = iso::messages<silent_after, int>;
            using producer::operator();
            void operator()(int number) const { unless_two(number); }
        };
        iso::supervisor const keeper = iso::spawn_supervisor();
        auto const source = keeper.spawn_actor<fragile>();
        iso::receive_port<int> gone;
        silent_after const asked{2, gone.sender()};
        iso::stream<int> items = co_await source.async_request(asked);

        co_await items.async_next();
        source.send(2);
        co_await gone.async_receive();
        auto rest = transcript(std::move(items));
        CHECK((co_await std::move(rest)).ends_with("died"));
    });
}

/// Batches what arrives at its port for `out`, and drains that when it is stopped.
coroutine batcher(iso::send_port<iso::send_port<int>> parent, iso::send_port<numbers> out) {
    auto const inbox = std::make_shared<iso::receive_port<int>>();
    parent.send(inbox->sender());
    iso::task const work = iso::launch([inbox, out]() -> coroutine {
        auto batches = st::from(*inbox) | st::batch(64, 1h);
        co_await batches.async_send_to(out);
    });
    iso::this_isolate::on_stop([inbox, work]() -> coroutine {
        inbox->close();
        co_await work.async_join();
    });
    co_return;
}

TEST_CASE("streams: a shutdown drains a pipeline whose source on_stop closes") {
    outside_both([](iso::runtime& rt) {
        struct writer {
            using messages = iso::messages<numbers>;
            void operator()(numbers const& batch) const { produced += std::ssize(batch); }
        };
        produced = 0;
        rt.run([]() -> coroutine {
            iso::receive_port<iso::send_port<int>> ports;
            iso::spawn(batcher, ports.sender(), iso::spawn_actor<writer>({.capacity = 1}).port());
            iso::send_port<int> const in = co_await ports.async_receive();
            for (int i = 0; i < 1000; ++i) {
                in.send(i);
            }
        });
        CHECK(rt.shutdown().killed.empty());
        CHECK(produced == 1000);
    });
}

/// What a stream gives, with `error` for each error.
struct model {
    static constexpr int error = -1;

    template <class Change>
    void each_item(Change change) {
        numbers changed;
        for (int const each : events) {
            each == error ? changed.push_back(error) : change(each, changed);
        }
        events = std::move(changed);
    }

    void take(std::size_t count) {
        auto const last = std::ranges::find_if(events, [&count](int each) {
            return count == 0 || (count -= each != error ? 1 : 0, false);
        });
        events.erase(last, events.end());
    }

    /// Each batch stands for its sum.
    void batch(std::size_t size) {
        numbers sums;
        std::size_t filled = size;
        for (int const each : events) {
            if (each == error || filled == size) {
                sums.push_back(each);
                filled = each == error ? size : 1;
            } else {
                sums.back() += each;
                ++filled;
            }
        }
        events = std::move(sums);
        each_item([](int sum, numbers& out) { out.push_back(sum % 1000); });
    }

    numbers events;
};

/// Attaches the step that `kind` stands for, and does the same to `expected`.
iso::stream<int> attach(unsigned kind, int n, iso::stream<int> items, model& expected) {
    auto const size = static_cast<std::size_t>(n);
    auto const fragile = [n](int x) {
        return x % (n + 5) != 0 ? (x + n) % 1000 : throw std::runtime_error("no");
    };
    auto const model_fragile = [n](int x, numbers& out) {
        out.push_back(x % (n + 5) != 0 ? (x + n) % 1000 : model::error);
    };

    switch (kind) {
    case 0:
        expected.each_item(model_fragile);
        return std::move(items) | st::map(fragile);
    case 1:
        std::erase_if(expected.events,
                      [n](int x) { return x != model::error && x % (n + 1) == 0; });
        return std::move(items) | st::filter([n](int x) { return x % (n + 1) != 0; });
    case 2:
        expected.each_item([](int x, numbers& out) { out.insert(out.end(), unsigned(x % 3), x); });
        return std::move(items) | st::flat_map([](int x) { return numbers(unsigned(x % 3), x); });
    case 3:
        expected.each_item(
            [sum = 0](int x, numbers& out) mutable { out.push_back(sum = (sum + x) % 1000); });
        return std::move(items) | st::scan(0, [](int sum, int x) { return (sum + x) % 1000; });
    case 4:
        expected.take(size * 70);
        return std::move(items) | st::take(size * 70);
    case 5:
        expected.batch(size);
        return std::move(items) | st::batch(size) | st::map([](numbers const& all) {
                   return std::accumulate(all.begin(), all.end(), 0) % 1000;
               });
    case 6:
        return std::move(items) | st::buffer(size) | st::throttle(size * 50, 1us);
    case 7:
        expected.each_item(model_fragile);
        return std::move(items) | st::concurrent_map(size, [=](int x) -> asio::awaitable<int> {
                   if (x % 2 == 0) {
                       co_await settle();
                   }
                   co_return fragile(x);
               });
    default:
        expected.events.insert(expected.events.begin(), 0);
        return st::concat(count_up(1), st::merge(std::move(items), count_up(0)));
    }
}

/// Attaches random steps, and then passes the stream to a new isolate or checks it.
coroutine relay(iso::stream<int> items, model expected, unsigned seed,
                iso::send_port<bool> verdict) {
    std::minstd_rand random(seed);
    for (auto steps = random() % 4; steps != 0; --steps) {
        auto const kind = static_cast<unsigned>(random() % 9);
        items = attach(kind, static_cast<int>(1 + random() % 20), std::move(items), expected);
    }

    bool is_right = true;
    if (!expected.events.empty() && expected.events[0] != model::error && random() % 2 == 0) {
        std::optional<int> const first = co_await items.async_next();
        is_right = first == expected.events[0];
        expected.events.erase(expected.events.begin());
    }
    if (is_right && random() % 3 != 0) {
        iso::spawn(relay, std::move(items), expected, static_cast<unsigned>(random() / 2), verdict);
        co_return;
    }
    auto all = std::move(items) | st::on_error([](auto const&) { return model::error; });
    numbers const got = co_await all.async_to_vector();
    verdict.send(is_right && got == expected.events);
}

TEST_CASE("streams: random pipelines across isolates give what a vector gives") {
    auto const check = [](iso::runtime& rt, unsigned seed) {
        CAPTURE(seed);
        rt.run([seed]() -> coroutine {
            model expected;
            expected.events.resize(seed * 7919 % 1500);
            std::iota(expected.events.begin(), expected.events.end(), 0);
            iso::receive_port<bool> verdict;
            iso::spawn(relay, iso::stream(st::from(expected.events)), expected, seed * 104'729,
                       verdict.sender());
            CHECK(co_await verdict.async_receive());
        });
        rt.join();
    };
    for (unsigned seed = 1; seed <= static_cast<unsigned>(faults::scaled(600)); ++seed) {
        world on_threads;
        check(on_threads.rt, seed);
        CHECK(on_threads.dead_letters.text() == "");

        iso::testing::simulation sim{{.seed = seed, .step_limit = 100'000'000}};
        check(sim, seed);
        CHECK(sim.report().dead_letters.empty());
    }
}

TEST_CASE("make_request: the maker hears the answer, or that the request was dropped") {
    on_both([]() -> coroutine {
        iso::receive_port<int> heard;
        auto const tell = [to = heard.sender()](error_code error, int answer) {
            to.send(error == iso::error::dropped ? -1 : answer);
        };
        iso::spawn([](iso::request<echo> asked) { asked.reply(7); },
                   iso::make_request(echo{}, tell));
        CHECK((co_await heard.async_receive()) == 7);

        static_cast<void>(iso::make_request(echo{}, tell));
        CHECK((co_await heard.async_receive()) == -1);
    });
}

TEST_CASE("footprint: counts what a message owns") {
    CHECK(iso::footprint(7) == sizeof(int));
    CHECK(iso::footprint(model{numbers(1000)}) == sizeof(model) + 1000 * sizeof(int));
}

}  // namespace stream_test
