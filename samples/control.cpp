// Pauses, resumes and kills workers that are far behind with their mail, and times each request.

#include <isolates/actors.hpp>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <memory>
#include <vector>

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr long backlog = 100'000;
constexpr auto job_length = 100us;
constexpr auto watch_length = 300ms;

struct job {};
struct pong {};

// Shared on purpose: a paused or dead worker could not answer a request for its count.
using job_count = iso::shared<std::atomic<long>>;

struct worker {
    using messages = iso::messages<job>;

    explicit worker(job_count count) : done(std::move(count)) {}

    void operator()(job) const {
        auto const end = steady_clock::now() + job_length;
        while (steady_clock::now() < end) {
        }
        ++*done;
    }

    job_count done;
};

struct crew_member {
    iso::isolate isolate;
    job_count done;
};

crew_member hire(char const* name) {
    job_count const done = iso::share(std::make_shared<std::atomic<long>>(0));
    auto const hired = iso::spawn_actor<worker>({.name = name, .paused = true}, done);
    for (long i = 0; i < backlog; ++i) {
        hired.send(job{});
    }
    return {hired.isolate(), done};
}

/// Lets the crew work for a while, and prints how much each member got done.
asio::awaitable<void> watch(std::vector<crew_member> const& crew) {
    std::vector<long> before;
    before.reserve(crew.size());
    for (crew_member const& member : crew) {
        before.push_back(*member.done);
    }

    co_await iso::async_sleep(watch_length);

    std::printf("    jobs done in the next %d ms:", static_cast<int>(watch_length.count()));
    for (std::size_t i = 0; i < crew.size(); ++i) {
        std::printf("   %s %4ld", crew[i].isolate.name().c_str(), *crew[i].done - before[i]);
    }
    std::printf("\n\n");
}

void report(char const* action, crew_member const& member, steady_clock::time_point asked) {
    std::chrono::duration<double, std::milli> const latency = steady_clock::now() - asked;
    std::printf("%-6s %-5s  confirmed in %.3f ms, ahead of %ld queued jobs\n", action,
                member.isolate.name().c_str(), latency.count(), backlog - *member.done);
}

asio::awaitable<void> direct() {
    std::vector<crew_member> const crew{hire("red"), hire("blue")};
    crew_member const& red = crew.front();
    iso::receive_port<pong> pongs;

    std::printf("Two workers each have %ld jobs in their mailbox: %.0f seconds of work.\n", backlog,
                std::chrono::duration<double>(backlog * job_length).count());
    std::printf("Control does not wait in that queue.\n\nstart  both\n");
    for (crew_member const& member : crew) {
        member.isolate.resume(*member.isolate.pause_capability());
    }
    co_await watch(crew);

    // Control is served in order, so the answer to the ping shows that the pause is in force.
    auto asked = steady_clock::now();
    iso::capability const paused = red.isolate.pause();
    red.isolate.ping(pongs.sender(), pong{});
    co_await pongs.async_receive();
    report("pause", red, asked);
    co_await watch(crew);

    // A ping of this priority is answered only by an isolate that is not paused.
    asked = steady_clock::now();
    red.isolate.resume(paused);
    red.isolate.ping(pongs.sender(), pong{}, iso::priority::before_next_event);
    co_await pongs.async_receive();
    report("resume", red, asked);
    co_await watch(crew);

    for (crew_member const& member : crew) {
        asked = steady_clock::now();
        member.isolate.kill();
        co_await member.isolate.async_join();
        report("kill", member, asked);
        co_await watch(crew);
    }
}

int main() {
    long discarded = 0;
    iso::run({.on_dead_letter = [&discarded](iso::dead_letter const&) { ++discarded; }}, direct);
    std::printf("The %ld jobs that never ran went to the dead-letter handler.\n", discarded);
}
