// Episodes with links over loopback, and with child processes.
#pragma once

#include "../../transport/proxy.hpp"
#include "player.hpp"

#include <isolates/transport.hpp>

#include <boost/asio/use_future.hpp>

#include <csignal>
#include <optional>
#include <string>

namespace soak {

using harness::numbered;
using harness::tally;

/// No load of the machine is to look like a lost connection.
inline iso::node_options node_named(std::string name) {
    return {.name = std::move(name), .key = harness::test_key, .patience = 5min};
}

/// Two new nodes meet, pass parcels and close. Without a cut, the ledger holds across a link.
inline coroutine visit(player& self) {
    worker_ref const target = self.hire(1).front();
    iso::node host(node_named("host"));
    iso::node guest(node_named("guest"));
    host.publish("worker", target);

    std::string const url = co_await host.async_listen("tls://127.0.0.1:0");
    iso::link const link = co_await guest.async_connect(url);
    auto const port = co_await link.async_lookup<parcel>("worker");
    for (int left = self.between(1, 300); left > 0; --left) {
        parcel const next = next_parcel(self.number);
        co_await port.async_send(next);
        ledger.sent.add();
    }
    co_await guest.async_shutdown(5min);
}

/// Asks the far side of the lasting link for a new isolate.
struct enlist {
    static constexpr std::string_view wire_name = "soak.enlist";

    struct reply_type {
        iso::send_port<numbered> port{};
        iso::isolate handle{};
    };
};

/// Its recruits live only for as long as the link keeps their ports.
struct recruiter {
    using messages = iso::messages<enlist>;

    enlist::reply_type operator()(enlist) const {
        auto const recruit = iso::spawn_actor<harness::recorder>({.name = "recruit"});
        return {recruit, recruit.isolate()};
    }
};

/// The other end of the lasting link, in a runtime of its own.
struct far_side {
    explicit far_side(iso::runtime& rt) : node(rt, node_named("far")) {
        auto const recorder = rt.spawn_actor<harness::recorder>();
        node.publish("recorder", recorder);
        node.publish("recruiter", rt.spawn_actor<recruiter>());
        node.add_state_listener(recorder);
        url = node.async_listen("tls://127.0.0.1:0", asio::use_future).get();
    }

    iso::node node;
    std::string url;
};

struct call {
    using reply_type = void;

    std::uint64_t seed = 0;
};

/// Sends over the lasting link while it cuts that.
///
/// A cut loses what is on its way, and neither end can count that as dead letters. What holds is
/// that nothing is doubled or reordered, that a `disconnected` notice marks each gap, and that
/// nothing is lost without a cut.
class caller {
public:
    using messages = iso::messages<call>;

    caller(std::string const& url, iso::actor_ref<registrar> records)
        : middle_(url), records_(std::move(records)) {}

    coroutine on_start() {
        link_ = co_await node_.async_connect(middle_.url());
        recorder_ = co_await link_.async_lookup<numbered, tally>("recorder");
    }

    coroutine operator()(call asked) {
        dice random(asked.seed);
        long const cuts_before = ledger.cuts.get();
        bool const may_cut = random.one_in(2);

        for (int left = random.between(1, 8); left > 0; --left) {
            send(random.between(1, 300), static_cast<std::size_t>(random.between(0, 2000)));
            if (may_cut && random.one_in(3)) {
                iso::after(random.up_to(2ms), [this] { middle_.cut(); });
                ledger.cuts.add();
            }
            co_await use_a_recruit(random);
        }
        co_await iso::async_sleep(2ms);  // Timers fire in order, so every cut has been made.

        harness::record const seen = co_await last_word();
        require(seen.faults == 0, "a link doubles and reorders nothing, and tells of each gap");
        long const lost = number_ - seen.count - ledger.lost.get();
        require(lost == 0 || ledger.cuts.get() > cuts_before, "only a cut loses messages");
        ledger.lost.add(lost);
    }

private:
    void send(int how_many, std::size_t size) {
        numbered next{0, std::string(size, 'x')};
        for (int i = 0; i < how_many; ++i) {
            next.number = number_ + 1;
            number_ += recorder_.try_send(next) ? 0 : 1;
        }
    }

    /// Its exit notice comes once, be it for its end or for a cut.
    coroutine use_a_recruit(dice& random) {
        auto const port = link_.named_port<enlist>("recruiter");
        auto const [failure, recruit] = co_await port.async_request(enlist{}, no_throw);
        if (failure) {
            require(failure == iso::error::disconnected, "a request fails only by a cut");
            co_return;
        }
        player::enter(recruit.handle).add_exit_listener(records_);

        // Mail and a pause together could keep it for ever, since a cut may lose the resume.
        if (random.one_in(2)) {
            std::ignore = recruit.port.try_send(numbered{1});
        } else {
            recruit.handle.resume(recruit.handle.pause());
        }
        if (random.one_in(2)) {
            recruit.handle.kill(random.priority());
        }
    }

    /// Waits until the link is up, and all that it has accepted has arrived or is lost.
    asio::awaitable<harness::record> last_word() {
        for (;;) {
            send(1, 0);
            auto const [failure, seen] = co_await recorder_.async_request(tally{}, no_throw);
            if (!failure && seen.last == number_) {
                co_return seen;
            }
            co_await iso::async_sleep(2ms);
        }
    }

    harness::proxy middle_;
    iso::actor_ref<registrar> records_;
    iso::node node_{node_named("near")};
    iso::link link_;
    iso::send_port<numbered, tally> recorder_;
    long number_ = 0;  // Of the latest message that the link has accepted.
};

using child_port = iso::send_port<numbered, tally>;

/// The entry of a child process. A negative number crashes it.
inline void child_main(iso::send_port<child_port> parent) {
    auto const serve = [recorder = harness::recorder()]<class Message>(Message given) mutable {
        if constexpr (std::is_same_v<Message, numbered>) {
            given.number > 0 ? recorder(given) : void(std::raise(SIGKILL));
        } else {
            given.reply(recorder(tally{}));
        }
    };
    parent.send(iso::open_port<numbered, tally>(serve).sender());
}

/// A supervised child process is paused, crashes, and is ended in one way or another.
inline coroutine child_process(player& self) {
    iso::receive_port<child_port> ports;
    iso::process_options const options{.entry = "child", .on_exit = self.on.records};
    iso::isolate const child =
        self.enter(co_await self.on.keeper.async_spawn_process(options, ports.sender()));

    for (int lives = self.between(1, 2); lives > 0; --lives) {
        child_port const port = co_await ports.async_receive();
        ledger.processes.add();

        iso::capability const pause = child.pause();
        long const how_many = self.between(1, 500);
        for (long number = 1; number <= how_many; ++number) {
            port.send(numbered{number});
        }
        child.resume(pause);
        harness::record const seen = co_await port.async_request(tally{}, 1h);
        require(seen.count == how_many && seen.faults == 0, "a child gets all its mail, in order");

        if (lives > 1) {
            port.send(numbered{-1});
        }
    }

    self.one_in(2) ? child.stop() : child.kill(self.priority());
    iso::exit_notice const notice = co_await child.async_join();
    require(notice.reason != iso::exit_reason::error, "a child ends without a sanitizer's report");
}

}  // namespace soak
