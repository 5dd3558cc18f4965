// Uses the library after main has returned. A failure there aborts, since doctest is gone by then.

#include "faults.hpp"

#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>
#include <optional>

using namespace faults;

namespace {

void require(bool holds, char const* what) {
    if (!holds) {
        std::fprintf(stderr, "failed in a static destructor: %s\n", what);
        std::abort();
    }
}

/// It is built before the library's own statics are first used, and so destroyed after them.
struct last_user {
    ~last_user() {
        if (!orphan) {
            return;
        }
        orphan.send(echo{});
        orphan.isolate().kill();
        require(error_of([&] { orphan.blocking_request(echo{}); }) == iso::error::closed,
                "a request to a runtime that is gone");

        require(living.blocking_request(echo{4}) == 4, "a request to a static runtime");
        lasting->spawn([](tracked kept) { iso::after(1h, [kept = std::move(kept)] {}); },
                       tracked(destroyed));
        lasting.reset();
        require(destroyed.get() == 1, "the shutdown of a static runtime");

        require(iso::run([] { return 5; }) == 5, "a new runtime");
    }

    counter destroyed;
    iso::actor_ref<echoer> orphan;
    iso::actor_ref<echoer> living;
    std::optional<iso::runtime> lasting;
} at_exit;

}  // namespace

TEST_CASE("ports and runtimes work in a static destructor") {
    at_exit.orphan = iso::run([] { return iso::spawn_actor<echoer>(); });
    at_exit.living = at_exit.lasting.emplace().spawn_actor<echoer>();

    CHECK(at_exit.living.blocking_request(echo{1}) == 1);
}

TEST_CASE("a port works in the destructor of a thread_local" *
          doctest::skip(!iso::detail::has_sound_thread_exit)) {
    struct farewell {
        ~farewell() { port.send(2L); }

        iso::send_port<long> port;
    };
    journal<long> const arrived;
    iso::runtime rt;

    std::thread([&] {
        thread_local farewell last;
        last.port = rt.spawn_actor<recorder<long>>(arrived);
        last.port.send(1L);
    }).join();
    rt.join();

    CHECK(arrived.entries() == std::vector<long>{1, 2});
}
