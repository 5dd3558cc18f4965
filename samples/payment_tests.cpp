// The doctest tests of a payment actor that retries. They cover minutes of timeouts, and take
// milliseconds.

#include <isolates/actors/testing/doctest.hpp>
#include <isolates/testing.hpp>

#include <boost/asio/as_tuple.hpp>

#include <chrono>
#include <set>

namespace asio = boost::asio;
namespace iso = isolates;

using namespace std::chrono_literals;
using namespace iso::testing;

namespace {

struct pay {
    using reply_type = bool;
    int order;
    long cents;
};

struct charge {
    using reply_type = bool;  // False if the card is declined.
    int order;
    long cents;
};

/// Asks the bank up to three times, and waits twice as long after each failure.
struct cashier {
    using messages = iso::messages<pay>;

    asio::awaitable<bool> operator()(pay bill) const {
        for (auto pause = 1s;; pause *= 2) {
            auto const [error, approved] = co_await bank.async_request(
                charge{bill.order, bill.cents}, 5s, asio::as_tuple(asio::deferred));
            if (!error || pause == 4s) {
                co_return approved;
            }
            co_await iso::async_sleep(pause);
        }
    }

    iso::send_port<charge> bank;
};

struct balance {
    using reply_type = long;
};

/// A bank that charges each order once, however often it is asked.
struct ledger {
    using messages = iso::messages<charge, balance>;

    bool operator()(charge asked) {
        if (orders.insert(asked.order).second) {
            cents += asked.cents;
        }
        return true;
    }

    long operator()(balance) const { return cents; }

    std::set<int> orders;
    long cents = 0;
};

}  // namespace

TEST_CASE_FIXTURE(fixture, "a charge that times out is retried a second later") {
    probe<charge> bank{sim};
    auto till = sim.spawn_actor<cashier>(bank.sender());
    auto paid = till.async_request(pay{7, 1250}, sim.use_pending());

    auto unanswered = bank.expect<charge>();
    CHECK(unanswered.message().cents == 1250);
    CHECK(bank.silent_for(5999ms));
    bank.expect<charge>(1ms).reply(true);

    CHECK(paid.get());
    CHECK(sim.report() == clean);
}

TEST_CASE_FIXTURE(fixture, "a declined card is not tried again") {
    probe<charge> bank{sim};
    auto till = sim.spawn_actor<cashier>(bank.sender());
    auto paid = till.async_request(pay{7, 1250}, sim.use_pending());

    bank.expect<charge>().reply(false);
    CHECK(!paid.get());
    CHECK(bank.silent_for(10min));
}

TEST_CASE_FIXTURE(fixture, "the cashier gives up after three lost charges") {
    auto bank = sim.spawn_actor<ledger>();
    auto till = sim.spawn_actor<cashier>(bank.port());
    sim.faults().drop<charge>(bank.port(), 3);

    CHECK(!till.async_request(pay{7, 1250}, sim.use_pending()).get());
    CHECK(sim.now() == iso::time_point{} + 5s + 1s + 5s + 2s + 5s);
}

TEST_CASE("no order of events charges twice, even if the bank stalls past the timeout") {
    auto result = explore({.stall = 6s}, [](simulation& sim) {
        auto bank = sim.spawn_actor<ledger>();
        auto till = sim.spawn_actor<cashier>(bank.port());

        bool paid = till.async_request(pay{7, 1250}, sim.use_pending()).get();
        long cents = bank.async_request(balance{}, sim.use_pending()).get();
        ISOLATES_REQUIRE(cents == 1250 || (cents == 0 && !paid));
    });
    CHECK(result == passed);
}
