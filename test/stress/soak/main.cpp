// isolates-soak [SEED [SECONDS [THREADS]]]
//
// Plays rounds until the time is up. A round has a busy phase, in which players go through random
// episodes side by side, and a quiet one with a single chain of messages. After each, the ledger
// must balance and every isolate of the round must be gone. The seed decides what is done, but not
// how the threads interleave; zero picks one.

#include "chain.hpp"
#include "local_episodes.hpp"
#include "remote_episodes.hpp"
#include "watch.hpp"

#include <iostream>

namespace soak {

namespace {

using episode = coroutine (*)(player&);

constexpr std::array<episode, 9> common_episodes{
    crowd, back_pressure, requests, supervision, directory, zones, computing, handover, inspecting};

/// These take tens of milliseconds.
constexpr std::array<episode, 3> slow_episodes{cycle, visit, child_process};

coroutine play(iso::shared<stage> on, int number, std::uint64_t seed) {
    player self(*on, number, seed);
    for (int left = self.between(1, 8); left > 0; --left) {
        episode const next =
            self.one_in(12) ? self.among(slow_episodes) : self.among(common_episodes);
        co_await next(self);
    }
}

class world {
public:
    explicit world(std::size_t threads) : home_(audited(threads)), abroad_(audited(threads)) {}

    void play_round(long number, dice& random) {
        watchdog const guard({&home_, &abroad_}, "round " + std::to_string(number));
        busy_phase(random);
        await_balance();
        chain_phase(home_, player(*stage_, 0, random.seed()));
        await_balance();
    }

    void shut_down() {
        watchdog const guard({&home_, &abroad_}, "the shutdown");
        caller_.stop();
        require(home_.shutdown(1h).killed.empty() && abroad_.shutdown(1h).killed.empty(),
                "the shutdown finds no work left");
    }

private:
    void busy_phase(dice& random) {
        std::optional<iso::trace_recorder> recording;
        if (random.one_in(10)) {
            recording.emplace(home_, iso::trace_options{.limit = 2000});
        }

        std::future<void> called = caller_.async_request(call{random.seed()}, 1h, asio::use_future);
        std::vector<iso::isolate> players;
        for (int number = random.between(1, 20); number > 0; --number) {
            players.push_back(home_.spawn(play, stage_, number, random.seed()));
        }

        for (iso::isolate const& each : players) {
            offer(stage_->service, 0);
            iso::exit_notice const notice = each.async_join(asio::use_future).get();
            require(notice.reason == iso::exit_reason::normal, "a player comes to its end");
        }
        called.get();
    }

    /// How many isolates live, apart from the pool's workers.
    std::size_t population() const {
        std::size_t total = 0;
        for (iso::runtime const* rt : {&home_, &abroad_}) {
            total += rt->metrics().isolates - rt->inspect({.search = "pool worker"}).matching;
        }
        return total;
    }

    void await_balance() const {
        while (!ledger.is_balanced() || population() != lasting_isolates) {
            std::this_thread::sleep_for(1ms);
        }
    }

    /// At home the registrar, the supervisor, the service, the caller and its link; abroad the
    /// recorder, the recruiter, the listener and the link.
    static constexpr std::size_t lasting_isolates = 9;

    iso::runtime home_;
    iso::runtime abroad_;
    far_side far_side_{abroad_};
    iso::shared<stage> stage_ = iso::share(std::make_shared<stage>(home_));
    iso::actor_ref<caller> caller_ = home_.spawn_actor<caller>(far_side_.url, stage_->records);
};

void run(std::uint64_t seed, std::chrono::duration<double> time, std::size_t threads) {
    std::cout << "seed " << seed << ", " << time.count() << " s, " << threads << " threads"
              << std::endl;  // NOLINT(performance-avoid-endl): a crash must not lose the seed.
    std::ptrdiff_t const descriptors = harness::open_descriptors();
    dice random(seed);
    memory_watch memory;
    long rounds = 0;
    {
        world everything(threads);
        auto const start = std::chrono::steady_clock::now();
        for (double progress = 0; progress < 1;) {
            everything.play_round(++rounds, random);
            progress = (std::chrono::steady_clock::now() - start) / time;
            memory.sample(progress);
        }
        everything.shut_down();
    }

    std::cout << rounds << " rounds: " << ledger << '\n' << memory << '\n' << std::flush;
    require(ledger.is_balanced(), "nothing comes after its round");
    require(memory.is_flat(), "memory stays flat");
    require(harness::open_descriptors() == descriptors, "every descriptor is closed");
}

}  // namespace

}  // namespace soak

int main(int argc, char** argv) {
    if (auto const status =
            isolates::run_if_child(argc, argv, {{"child", soak::child_main}}, soak::audited(2))) {
        return *status;
    }
    auto const argument = [&](int index, std::uint64_t otherwise) -> std::uint64_t {
        return index < argc ? std::stoull(argv[index]) : otherwise;
    };
    std::uint64_t const seed = argument(1, 0);
    soak::run(seed != 0 ? seed : std::random_device()(), std::chrono::seconds(argument(2, 10)),
              argument(3, 2));
}
