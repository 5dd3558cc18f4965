// Random graphs of actors, shut down at a random moment: each message that was accepted is handled,
// or the report names the actor that it was for.

#include "both.hpp"
#include "scale.hpp"

#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <random>
#include <stdexcept>
#include <vector>

namespace shutdown_property_test {

using namespace harness;

namespace {

constexpr std::size_t most_nodes = 8;

/// One actor's books. Its items are counted when they are sent to it, and when it has handled them.
struct account {
    std::atomic<long> accepted = 0;
    std::atomic<long> handled = 0;
    std::atomic<long> batched = 0;  ///< Kept for a flush, and not passed on yet.
    std::atomic<bool> has_stopped = false;
};

struct books {
    std::array<account, most_nodes> of;
    std::atomic<bool> is_shutting_down = false;
    std::atomic<long> crashes_left = 0;
};

using shared_books = iso::shared<books>;

struct item {
    int hops = 0;
};

struct question {
    using reply_type = void;
};

struct link {
    std::size_t node = 0;
    iso::send_port<item, question> port;
};

struct traits {
    std::size_t node = 0;
    unsigned seed = 0;
    bool is_supervised = false;
    bool has_ticks = false;
    std::vector<link> out{};
};

class node {
public:
    using messages = iso::messages<item, question, link>;

    node(shared_books kept, traits given)
        : books_(std::move(kept)), is_(std::move(given)), random_(is_.seed) {}

    void on_start() {
        if (is_.has_ticks) {
            iso::every(1ms * (2 + pick(5)), [this] { pass_on(item{}); });
        }
    }

    void operator()(link added) { is_.out.push_back(std::move(added)); }

    void operator()(question) const {}

    coroutine operator()(item got) {
        switch (got.hops == 0 ? 0 : pick(6)) {
        case 0:
            break;
        case 1:
            co_await iso::async_sleep(100us * pick(10));
            [[fallthrough]];
        case 2:
            pass_on(item{got.hops - 1});
            break;
        case 3:
            co_await ask();
            break;
        default:
            keep();
        }
        ++own().handled;
        crash_perhaps();
    }

    coroutine on_stop() {
        co_await flush();
        own().has_stopped = true;
    }

private:
    account& own() const { return books_->of[is_.node]; }

    unsigned pick(std::size_t count) { return static_cast<unsigned>(random_() % count); }

    void pass_on(item passed) {
        if (!is_.out.empty()) {
            link const& to = is_.out[pick(is_.out.size())];
            ++books_->of[to.node].accepted;
            to.port.send(passed);
        }
    }

    /// Only older nodes are asked, so that no two wait for each other.
    coroutine ask() const {
        if (!is_.out.empty() && is_.out.front().node < is_.node) {
            co_await is_.out.front().port.async_request(question{}, no_throw);
        }
    }

    void keep() {
        if (own().batched++ == 0 && pick(2) == 0) {
            iso::after(1ms * pick(4), [this] { return flush(); });
        }
    }

    coroutine flush() {
        long const taken = own().batched - std::exchange(flushing_, own().batched.load());
        co_await iso::async_sleep(100us * pick(5));
        for (long i = 0; i < taken; ++i) {
            pass_on(item{});
        }
        own().batched -= taken;
        flushing_ -= taken;
    }

    /// What a crash loses before the shutdown is not for the report, so only a restart may follow.
    void crash_perhaps() {
        if (pick(10) == 0 && (is_.is_supervised || books_->is_shutting_down) &&
            --books_->crashes_left >= 0) {
            throw std::runtime_error("crashed");
        }
    }

    shared_books books_;
    traits is_;
    std::mt19937 random_;
    long flushing_ = 0;  // Of the batched items, how many a flush has taken.
};

/// A tame graph has no cycle and no crash, and enough time. So it must lose nothing.
class scenario {
public:
    scenario(iso::runtime& rt, unsigned seed, bool may_be_hasty)
        : rt_(rt), random_(seed), is_tame_(seed % 2 == 0), is_hasty_(may_be_hasty && !is_tame_) {
        books_->crashes_left = is_tame_ ? 0 : pick(3);
        if (pick(3) == 0) {
            team_ = iso::group(iso::group_options{});
        }
        if (pick(2) == 0) {
            boss_ = iso::spawn_supervisor(rt, {}, {.group = team_});
        }
        for (std::size_t count = 2 + pick(most_nodes - 1); nodes_.size() < count;) {
            add_node(!may_be_hasty);
        }
        for (unsigned loops = is_tame_ ? 0 : pick(3); loops > 0; --loops) {
            std::size_t const from = pick(nodes_.size() - 1);
            nodes_[from].send(link_to(from + 1 + pick(nodes_.size() - from - 1)));
        }
        for (unsigned items = pick(40); items > 0; --items) {
            std::size_t const to = pick(nodes_.size());
            ++books_->of[to].accepted;
            nodes_[to].send(item{static_cast<int>(pick(8))});
        }
    }

    unsigned pick(std::size_t count) { return static_cast<unsigned>(random_() % count); }

    template <class Token>
    auto shut_down(Token token) {
        iso::duration const grace = is_hasty_ && pick(2) == 0 ? 500us * pick(20) : 20s;
        auto report = team_ ? team_.async_shutdown(grace, token) : rt_.async_shutdown(grace, token);
        books_->is_shutting_down = true;
        return report;
    }

    void check(iso::shutdown_report const& report) const {
        for (std::size_t i = 0; i < nodes_.size(); ++i) {
            account const& each = books_->of[i];
            auto const named = std::ranges::find(report.killed, nodes_[i].isolate().id(),
                                                 &iso::killed_isolate::id);
            CAPTURE(i);
            if (named == report.killed.end()) {
                CHECK(each.handled.load() == each.accepted.load());
                CHECK(each.batched.load() == 0);
                CHECK(each.has_stopped);
            } else if (is_tame_) {
                FAIL_CHECK(named->why);
            }
        }
    }

private:
    link link_to(std::size_t index) const { return {index, nodes_[index]}; }

    /// The supervised nodes are the oldest, so that the supervisor's place in the order is theirs.
    void add_node(bool is_on_threads) {
        traits is{.node = nodes_.size(), .seed = static_cast<unsigned>(random_())};
        is.is_supervised = boss_ && is.node < 3;
        is.has_ticks = pick(3) == 0 && !is_on_threads;
        for (unsigned links = is.node == 0 ? 0 : 1 + pick(2); links > 0; --links) {
            is.out.push_back(link_to(pick(is.node)));
        }
        iso::spawn_options const as{.group = team_};
        nodes_.push_back(is.is_supervised ? boss_.spawn_actor<node>(as, books_, is)
                                          : rt_.spawn_actor<node>(as, books_, is));
    }

    iso::runtime& rt_;
    std::mt19937 random_;
    bool is_tame_;
    bool is_hasty_;
    shared_books books_ = iso::share(std::make_shared<books>());
    iso::group team_;
    iso::supervisor boss_;
    std::vector<iso::actor_ref<node>> nodes_;
};

}  // namespace

TEST_CASE("a simulated shutdown at any moment handles or reports every accepted message") {
    for (unsigned seed = 0; std::cmp_less(seed, faults::scaled(5000)); ++seed) {
        CAPTURE(seed);
        iso::testing::simulation sim{{.seed = seed, .step_limit = 100'000'000}};
        scenario graph(sim, seed, true);
        sim.advance(200us * graph.pick(40));
        for (unsigned steps = graph.pick(20); steps > 0; --steps) {
            sim.step();
        }
        graph.check(graph.shut_down(sim.use_pending()).get());
        for (std::string const& error : sim.report().uncaught_errors) {
            CHECK(error.ends_with("crashed"));
        }
    }
}

TEST_CASE("a shutdown on threads at any moment handles or reports every accepted message") {
    iso::runtime rt{iso::runtime_options{.threads = 2,
                                         .on_diagnostic = [](iso::diagnostic const&) {},
                                         .on_dead_letter = [](iso::dead_letter const&) {}}};

    for (unsigned seed = 0; std::cmp_less(seed, faults::scaled(1000)); ++seed) {
        CAPTURE(seed);
        scenario graph(rt, seed, false);
        rt.run(
            [delay = 100us * graph.pick(20)]() -> coroutine { co_await iso::async_sleep(delay); });
        graph.check(graph.shut_down(asio::use_future).get());
    }
}

}  // namespace shutdown_property_test
