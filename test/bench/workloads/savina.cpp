// isolates-bench-savina WORKLOAD THREADS [SCALE]
//
// The programs of ../savina, with an actor for each role.
#include "../savina/programs.hpp"

#include <isolates/actors.hpp>

#include <array>
#include <cstddef>

namespace {

namespace iso = isolates;
using savina::note;

/// A slot is written once, before anything is sent to it.
std::array<iso::send_port<note>, savina::max_actors> ports;

template <class Role>
struct player;

struct post {
    static void send(int index, note m) { ports[std::size_t(index)].send(m); }

    template <class Role>
    static void spawn(int index) {
        ports[std::size_t(index)] = iso::spawn_actor<player<Role>>(index).port();
    }
};

template <class Role>
struct player {
    using messages = iso::messages<note>;

    explicit player(int index) : role(index) { ++bench::started; }

    void operator()(note m) {
        post out;
        role(out, m);
    }

    Role role;
};

/// Spawns from the main thread.
struct first_post {
    template <class Role>
    void spawn(int index) {
        ports[std::size_t(index)] = rt.spawn_actor<player<Role>>(index).port();
        ++count;
    }

    iso::runtime& rt;
    bench::i64 count = 0;
};

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line("isolates", argc, argv);

    const auto threads = static_cast<unsigned>(bench::threads);
    iso::runtime rt{{.threads = threads, .max_threads = threads}};

    first_post first{rt};
    savina::set_up(first);
    bench::await_started(first.count);

    bench::start();
    post::send(0, note{});
    bench::park();
}
