// Zones, and the state that is private to an isolate.

#include "harness.hpp"
#include "heap.hpp"
#include "sockets.hpp"

#include <boost/asio/dispatch.hpp>
#include <boost/asio/experimental/channel.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/version.hpp>

#include <array>
#include <cstdint>
#include <future>
#include <memory_resource>
#include <stdexcept>
#include <vector>

namespace zone_test {

using namespace harness;

namespace {

using channel = asio::experimental::channel<void(error_code, int)>;
using callback = std::function<void()>;

iso::zone_key<std::string> const label;

std::string current_label() {
    return label.get() != nullptr ? *label.get() : "root";
}

iso::zone labelled(std::string name) {
    return iso::zone::current().fork({.values = {label.with(std::move(name))}});
}

/// A guard that adds the zone that it runs in, and the error's text.
auto guard_for(journal const& log) {
    return [log](std::exception_ptr const& thrown) {
        try {
            std::rethrow_exception(thrown);
        } catch (std::exception const& error) {
            log.add(current_label() + ":" + error.what());
        }
    };
}

[[noreturn]] void fail() {
    throw std::runtime_error("failed");
}

/// A way to be called back later. What `begin` returns brings that about, from another zone.
struct route {
    char const* name;
    callback (*begin)(callback const& then);
};

auto make_timer(std::chrono::milliseconds length) {
    return std::make_shared<asio::steady_timer>(iso::this_isolate::executor(), length);
}

constexpr std::array routes{
    route{"microtask",
          [](callback const& then) -> callback {
              iso::schedule_microtask(then);
              return [] {};
          }},
    route{"timer",
          [](callback const& then) -> callback {
              return [timer = iso::after(1h, then)] { timer.restart(0ms); };
          }},
    route{"on_stop",
          [](callback const& then) -> callback {
              iso::this_isolate::on_stop(then);
              return [] {};
          }},
    route{"listener",
          [](callback const& then) -> callback {
              iso::receive_port<int> port;
              auto const sender = port.sender();
              auto const self = std::make_shared<iso::subscription>();
              *self = std::move(port).listen([then, self](int) {
                  std::exchange(*self, {}).cancel();
                  then();
              });
              return [sender] { sender.send(1); };
          }},
    route{"async_receive",
          [](callback const& then) -> callback {
              auto const port = std::make_shared<iso::receive_port<int>>();
              port->async_receive([then, port](error_code, int) { then(); });
              return [sender = port->sender()] { sender.send(1); };
          }},
    route{"async_join",
          [](callback const& then) -> callback {
              auto const child = iso::spawn(stay_alive);
              child.async_join([then](error_code, iso::exit_notice const&) { then(); });
              return [child] { child.kill(); };
          }},
    route{"cancelled coroutine",
          [](callback const& then) -> callback {
              auto const task = iso::launch([then]() -> coroutine {
                  co_await iso::async_sleep(1h, no_throw);
                  then();
              });
              return [task] { task.cancel(); };
          }},
    route{"coroutine in a race",
          [](callback const& then) -> callback {
              auto const timer = make_timer(1h);
              iso::launch([then, timer]() -> coroutine {
                  co_await settle();
                  co_await (timer->async_wait(asio::use_awaitable) ||
                            iso::async_sleep(0ms, asio::use_awaitable));
                  then();
              });
              return [] {};
          }},
    route{"post",
          [](callback const& then) -> callback {
              asio::post(iso::this_isolate::executor(), then);
              return [] {};
          }},
    route{"Asio timer",
          [](callback const& then) -> callback {
              auto const timer = make_timer(1h);
              timer->async_wait([then, timer](error_code) { then(); });
              return [timer] { timer->cancel(); };
          }},
    route{"socket",
          [](callback const& then) -> callback {
              auto const ours = std::make_shared<sockets::stream>(iso::this_isolate::executor());
              auto const theirs = std::make_shared<sockets::stream>(iso::this_isolate::executor());
              sockets::connect_pair(*ours, *theirs);
              ours->async_wait(sockets::stream::wait_read, [then, ours](error_code) { then(); });
              return [theirs] { theirs->close(); };
          }},
    route{"channel",
          [](callback const& then) -> callback {
              auto const pipe = std::make_shared<channel>(iso::this_isolate::executor());
              pipe->async_receive([then, pipe](error_code, int) { then(); });
              return [pipe] { pipe->try_send(error_code(), 1); };
          }},
#if BOOST_VERSION < 108200  // A later channel may resume it in the zone of the sender.
    route{"channel in a coroutine",
          [](callback const& then) -> callback {
              auto const pipe = std::make_shared<channel>(iso::this_isolate::executor());
              iso::launch([then, pipe]() -> coroutine {
                  co_await pipe->async_receive(asio::use_awaitable);
                  then();
              });
              return [pipe] { pipe->try_send(error_code(), 1); };
          }},
#endif
    route{"bound function",
          [](callback const& then) -> callback { return iso::zone::current().bind(then); }},
};

/// Adds its name when it is destroyed, marked unless that is inside the isolate that made it.
class witness {
public:
    witness(journal log, std::string name) : log_(std::move(log)), name_(std::move(name)) {}
    witness(witness const&) = delete;
    witness& operator=(witness const&) = delete;
    ~witness() { log_.add(home_.running_in_this_thread() ? name_ : name_ + "-outside"); }

private:
    journal log_;
    std::string name_;
    iso::isolate_executor home_ = iso::this_isolate::executor();
};

using heap::bytes_in_use;

constexpr std::size_t big = std::size_t{32} << 20;
constexpr int deep = 50'000;

}  // namespace

// Zones

static_assert(!iso::sendable<iso::zone> && !iso::sendable<iso::microtask>);

TEST_CASE_FIXTURE(world, "a zone's values, guard and hook follow what is begun in it") {
    for (route const& way : routes) {
        CAPTURE(std::string(way.name));
        journal const seen;
        run([&] {
            auto const hook = [&](iso::microtask task) {
                seen.add("hooked");
                iso::schedule_microtask(std::move(task));
            };
            auto const home = iso::zone::current().fork({
                .on_error = guard_for(seen),
                .on_microtask = hook,
                .values = {label.with("home")},
            });
            callback const trigger = home.run([&] {
                return way.begin([&] {
                    seen.add(current_label());
                    iso::schedule_microtask([] {});
                    fail();
                });
            });
            labelled("other").run(trigger);
        });
        std::string const first = &way == routes.data() ? "hooked " : "";
        CHECK(seen.text() == first + "home hooked root:failed");
    }
}

TEST_CASE_FIXTURE(world, "what is begun in the root zone stays there, whoever completes it") {
    for (route const& way : routes) {
        CAPTURE(std::string(way.name));
        journal const seen;
        run([&] { labelled("other").run(way.begin([&] { seen.add(current_label()); })); });
        CHECK(seen.text() == "root");
    }
}

TEST_CASE_FIXTURE(world, "values are inherited and shadowed, and run gives results and errors") {
    static iso::zone_key<int> const number;
    run([&] {
        auto const outer = iso::zone::root().fork({.values = {label.with("a"), number.with(1)}});
        auto const inner = outer.fork({}).fork({.values = {label.with("b")}});

        CHECK(outer.run(current_label) == "a");
        CHECK(inner.run(current_label) == "b");
        CHECK(inner.run([] { return *number.get(); }) == 1);
        CHECK(inner.run(iso::zone::current) == inner);
        CHECK(inner.run([] { return iso::zone::root().run(current_label); }) == "root");

        CHECK_THROWS_AS(outer.fork({.on_error = guard_for(log)}).run(fail), std::runtime_error);
        CHECK(iso::zone::current() == iso::zone::root());
    });
    CHECK(log.text() == "");
}

TEST_CASE_FIXTURE(world, "raw ports and children are in the root zone") {
    run([&] {
        labelled("home").run([&] {
            auto const port = iso::open_port<int>([&](int) {
                log.add(current_label());
                iso::spawn([](journal const& told) { told.add(current_label()); }, log);
                iso::this_isolate::exit();
            });
            port.sender().send(1);
        });
    });
    CHECK(log.text() == "root root");
}

TEST_CASE_FIXTURE(world, "what a guard throws goes to the next one out, and then to the isolate") {
    auto const pass_on = [&](std::exception_ptr const& thrown) {
        guard_for(log)(thrown);
        throw std::logic_error("again");
    };
    auto const inner = [&] { labelled("middle").run([&] { iso::run_guarded(fail, pass_on); }); };

    CHECK_THROWS_AS(run([&] { iso::run_guarded(inner, pass_on); }), std::logic_error);
    CHECK(log.text() == "middle:failed root:again");
}

TEST_CASE_FIXTURE(world, "a guard does not see an exit, and may exit itself") {
    auto const leave = [](auto&&...) { iso::this_isolate::exit(); };
    run([&] {
        iso::run_guarded([&] { leave(); }, guard_for(log));
        log.add("went-on");
    });
    run([&] {
        iso::run_guarded([&] { iso::run_guarded(fail, leave); }, guard_for(log));
        log.add("went-on");
    });
    CHECK(log.text() == "");
}

TEST_CASE_FIXTURE(world, "a hook may keep, run or drop a microtask") {
    run([&] {
        std::vector<iso::microtask> kept;
        auto const keep = [&](iso::microtask task) { kept.push_back(std::move(task)); };
        auto const home = iso::zone::root().fork({.on_microtask = keep}).fork({});
        home.run([&] {
            iso::schedule_microtask(log.adder("dropped"));
            iso::schedule_microtask(
                [&] { log.add(iso::zone::current() == home ? "run" : "lost"); });
        });

        REQUIRE(kept.size() == 2);
        CHECK(kept[1].zone() == home);
        kept[1]();
        CHECK_THROWS_AS(kept[1](), iso::usage_error);
    });
    CHECK(log.text() == "run");
}

TEST_CASE_FIXTURE(world, "a zone works in its own isolate only") {
    iso::zone escaped;
    run([&] { escaped = labelled("gone"); });

    CHECK(label.get() == nullptr);
    CHECK_THROWS_AS(escaped.fork({}), iso::usage_error);
    CHECK_THROWS_AS(iso::run_guarded([] {}, guard_for(log)), iso::usage_error);
    CHECK_THROWS_AS(run([&] { escaped.run([] {}); }), iso::usage_error);
    CHECK_THROWS_AS(run(escaped.bind([] {})), iso::usage_error);
}

TEST_CASE_FIXTURE(world, "zones nest deeply without recursion") {
    int passed = 0;
    run([&] {
        auto const pass_on = [&](std::exception_ptr const& thrown) {
            ++passed;
            std::rethrow_exception(thrown);
        };
        auto zone = labelled("top").fork({.on_error = guard_for(log)});
        for (int i = 0; i < deep; ++i) {
            zone = zone.fork({.on_error = pass_on});
        }
        zone.bind(fail)();
    });
    CHECK(passed == deep);
    CHECK(log.text() == "top:failed");
}

TEST_CASE_FIXTURE(world, "what a zone holds is destroyed inside its isolate") {
    static iso::zone_key<std::shared_ptr<witness>> const held;
    auto const holding = [&](std::string name) {
        return iso::zone::root().fork(
            {.values = {held.with(std::make_shared<witness>(log, std::move(name)))}});
    };

    iso::zone escaped;
    run([&]() -> coroutine {
        holding("dropped");
        std::thread([elsewhere = holding("elsewhere")] {}).join();
        co_await settle();
        log.add("settled");
        escaped = holding("escaped");
    });
    CHECK(log.text() == "dropped elsewhere settled escaped");
}

// isolate_local

TEST_CASE_FIXTURE(world, "each isolate has its own isolate_local") {
    struct alignas(256) wide {
        int number;
    };
    static iso::isolate_local<int> const count{10};
    static iso::isolate_local<wide> const aligned;

    CHECK_THROWS_AS(*count, iso::usage_error);
    for (int i = 0; i < 2; ++i) {
        run([&]() -> coroutine {
            ++*count;
            co_await settle();
            log.add(++*count);
            CHECK(aligned->number == 0);
            CHECK(reinterpret_cast<std::uintptr_t>(&*aligned) % alignof(wide) == 0);
        });
    }
    CHECK(log.text() == "12 12");
}

TEST_CASE_FIXTURE(world, "locals go in reverse order, after coroutines and before the notice") {
    iso::isolate_local<witness> const last([&] { return witness(log, "last"); });
    iso::isolate_local<witness> const inner([&] { return witness(log, "inner"); });
    iso::isolate_local<witness> const outer([&] {
        *inner;
        return witness(log, "outer");
    });
    rt.run([&] {
        *outer;
        iso::launch([&]() -> coroutine {
            witness const frame(log, "frame");
            co_await iso::async_sleep(1h);
        });
        *last;
        iso::this_isolate::exit();
    });
    CHECK(log.text() == "frame last outer inner");
}

TEST_CASE_FIXTURE(world, "a failed initializer is tried again, and a recursive one is refused") {
    int tries = 0;
    iso::isolate_local<int> const shaky([&] {
        if (++tries == 1) {
            fail();
        }
        return tries;
    });
    iso::isolate_local<int> const circular([&]() -> int { return *circular; });

    run([&] {
        CHECK_THROWS_AS(*shaky, std::runtime_error);
        CHECK(*shaky == 2);
        CHECK(*shaky == 2);
        CHECK_THROWS_AS(*circular, iso::usage_error);
    });
}

TEST_CASE_FIXTURE(world, "a local's destructor may use locals, itself too") {
    struct parting {
        ~parting() { last_act(); }

        callback last_act;
    };

    int built = 0;
    iso::isolate_local<witness> const other([&] { return witness(log, "other"); });
    iso::isolate_local<parting> const self([&]() -> parting {
        return {[&, is_first = ++built == 1] {
            if (is_first) {
                *self;
                *other;
            }
        }};
    });
    run([&] {
        *self;
        *other;
    });
    CHECK(built == 1);
    CHECK(log.text() == "other other");
}

// The heap

static_assert(!iso::sendable<std::pmr::string> && !iso::sendable<std::pmr::vector<int>>);

TEST_CASE_FIXTURE(world, "the heap is measured and limited") {
    CHECK_THROWS_AS(iso::this_isolate::memory(), iso::usage_error);

    rt.spawn({.memory_limit = 1000}, [] {
        auto* const heap = iso::this_isolate::memory();
        {
            std::pmr::vector<char> const most(600, heap);
            std::pmr::vector<char> const rest(400, heap);
            CHECK(iso::this_isolate::memory_used() == 1000);
            CHECK_THROWS_AS(std::pmr::vector<char>(1, heap), iso::memory_limit_exceeded);
        }
        CHECK(iso::this_isolate::memory_used() == 0);
        CHECK_THROWS_AS(std::pmr::vector<char>(1001, heap), std::bad_alloc);

        std::thread([heap] {
            CHECK_THROWS_AS(std::pmr::vector<char>(1, heap), iso::usage_error);
        }).join();

        // A child does not inherit the limit.
        iso::spawn(
            [] { CHECK_NOTHROW(std::pmr::vector<char>(2000, iso::this_isolate::memory())); });
    });
    rt.join();
}

TEST_CASE_FIXTURE(world, "the exit frees what was never returned, though a handle is left") {
    std::size_t const before = bytes_in_use();
    auto const handle = rt.spawn([] { CHECK(iso::this_isolate::memory()->allocate(big)); });
    rt.join();
    CHECK(bytes_in_use() < before + big / 2);
}

TEST_CASE_FIXTURE(world, "the heap lasts as long as a pending handler") {
    std::size_t const before = bytes_in_use();
    std::shared_ptr<asio::steady_timer> timer;
    std::promise<void> destroyed;

    run([&] {
        auto* const heap = iso::this_isolate::memory();
        auto* const text = new std::pmr::string(long_text, heap);
        std::shared_ptr<void> const reads_it_last(text, [&](std::pmr::string* read) {
            CHECK(*read == long_text);
            delete read;
            destroyed.set_value();
        });
        CHECK(heap->allocate(big));

        timer = make_timer(1h);
        timer->async_wait([reads_it_last](error_code) {});
        iso::this_isolate::exit();
    });
    CHECK(bytes_in_use() > before + big / 2);

    timer->cancel();
    destroyed.get_future().wait();
    while (bytes_in_use() > before + big / 2) {
        std::this_thread::yield();  // Nothing announces it.
    }
}

}  // namespace zone_test
