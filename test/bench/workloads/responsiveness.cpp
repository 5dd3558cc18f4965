// isolates-bench-responsiveness [--bare] WORKLOAD THREADS [SCALE]
//
// How long work waits, on isolates or, with --bare, on strands of a bare io_context. Each is
// written once, over a binding for each. The number in a name is in microseconds.
//
//   handoff_N  From a send to its handler, while the sender goes on working for N.
//   sleep_N    How late a sleep of N ends. A request's long timeout is pending meanwhile.
//   sparse_N   The workers' processor time for a message that a plain thread sends every N.
//   socket_N   A TCP echo's round trip, beside four actors whose endless handlers take N each.
#include "../bench.hpp"

#include <isolates/actors.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <ctime>
#include <future>
#include <random>

namespace {

namespace asio = boost::asio;
namespace iso = isolates;

using namespace std::chrono_literals;
using asio::ip::tcp;
using bench::clock;
using bench::n;
using coroutine = asio::awaitable<void>;

struct job {
    void (*run)();
};

}  // namespace

template <>
struct isolates::is_sendable<job> : std::true_type {};

namespace {

class on_isolates {
public:
    struct worker {
        using messages = iso::messages<job>;

        void operator()(job given) const { given.run(); }
    };

    using actor = iso::actor_ref<worker>;

    actor spawn() { return rt_.spawn_actor<worker>(); }

    static void send(const actor& to, job given) { to.send(given); }

    template <coroutine (*Entry)()>
    void launch() {
        rt_.spawn([] { return Entry(); });
    }

    struct sleeper {
        explicit sleeper(const asio::any_io_executor&) {}

        static auto sleep(std::chrono::microseconds length) {
            return iso::async_sleep(length, asio::use_awaitable);
        }
    };

private:
    iso::runtime rt_{{.threads = static_cast<unsigned>(bench::threads)}};
};

class on_asio {
public:
    using actor = asio::strand<asio::io_context::executor_type>;

    on_asio() {
        for (int i = 0; i < bench::threads; ++i)
            std::thread([this] { context_.run(); }).detach();
    }

    actor spawn() { return asio::make_strand(context_); }

    static void send(const actor& to, job given) { asio::post(to, given.run); }

    template <coroutine (*Entry)()>
    void launch() {
        asio::co_spawn(spawn(), Entry(), asio::detached);
    }

    struct sleeper {
        explicit sleeper(const asio::any_io_executor& executor) : timer(executor) {}

        auto sleep(std::chrono::microseconds length) {
            timer.expires_after(length);
            return timer.async_wait(asio::use_awaitable);
        }

        asio::steady_timer timer;
    };

private:
    asio::io_context context_{bench::threads};
    asio::executor_work_guard<asio::io_context::executor_type> work_{context_.get_executor()};
};

std::chrono::microseconds length;
std::vector<double> samples;  // In microseconds. One thread at a time adds to them.

void record(clock::duration sample) {
    samples.push_back(std::chrono::duration<double, std::micro>(sample).count());
}

void report() {
    std::ranges::sort(samples);
    bench::detail::add_field("median_us", samples[samples.size() / 2]);
    bench::detail::add_field("p99_us", samples[samples.size() * 99 / 100]);
    bench::done(std::ssize(samples));
}

void work_for(clock::duration time) {
    for (const auto end = clock::now() + time; clock::now() < end;) {
    }
}

double cpu_microseconds(clockid_t whose) {
    timespec used{};
    clock_gettime(whose, &used);
    return 1e6 * double(used.tv_sec) + 1e-3 * double(used.tv_nsec);
}

template <class Library>
struct programs {
    static inline Library* library;
    static inline std::vector<typename Library::actor> actors;
    static inline std::atomic<bench::i64> handled{0};
    static inline clock::time_point sent_at;
    static inline std::promise<tcp::endpoint> listening;

    static void handoff() {
        for (bench::i64 round = 0; round < n; ++round) {
            Library::send(actors[0], {[] {
                              work_for(30us);
                              sent_at = clock::now();
                              Library::send(actors[1], {[] {
                                                record(clock::now() - sent_at);
                                                ++handled;
                                            }});
                              work_for(length);
                          }});
            do {
                std::this_thread::sleep_for(length + 500us);
            } while (handled == round);
        }
        report();
    }

    static coroutine time_out() {
        const auto executor = co_await asio::this_coro::executor;
        typename Library::sleeper own(executor);
        co_await own.sleep(1h);
    }

    static coroutine sleep() {
        const auto executor = co_await asio::this_coro::executor;
        typename Library::sleeper own(executor);
        for (bench::i64 round = 0; round < n; ++round) {
            const auto due = clock::now() + length;
            co_await own.sleep(length);
            record(clock::now() - due);
        }
        report();
    }

    /// The sender's time in its sends counts, but not that in its sleeps.
    static void sparse() {
        double asleep = 0;
        const double before = cpu_microseconds(CLOCK_PROCESS_CPUTIME_ID);
        for (bench::i64 round = 0; round < n; ++round) {
            Library::send(actors[0], {[] { ++handled; }});
            asleep -= cpu_microseconds(CLOCK_THREAD_CPUTIME_ID);
            std::this_thread::sleep_for(length);
            asleep += cpu_microseconds(CLOCK_THREAD_CPUTIME_ID);
        }
        while (handled < n)
            std::this_thread::yield();
        const double used = cpu_microseconds(CLOCK_PROCESS_CPUTIME_ID) - before - asleep;
        bench::detail::add_field("cpu_us", used / double(n));
        bench::done(handled);
    }

    template <std::size_t Index>
    static void keep_busy() {
        work_for(length);
        Library::send(actors[Index], {keep_busy<Index>});
    }

    static coroutine echo() {
        tcp::acceptor acceptor(co_await asio::this_coro::executor,
                               {asio::ip::address_v4::loopback(), 0});
        listening.set_value(acceptor.local_endpoint());
        tcp::socket peer = co_await acceptor.async_accept(asio::use_awaitable);
        peer.set_option(tcp::no_delay(true));
        for (std::array<char, 64> data{};;) {
            co_await asio::async_read(peer, asio::buffer(data), asio::use_awaitable);
            co_await asio::async_write(peer, asio::buffer(data), asio::use_awaitable);
        }
    }

    static void socket() {
        library->template launch<echo>();
        asio::io_context own_context;
        tcp::socket server(own_context);
        server.connect(listening.get_future().get());
        server.set_option(tcp::no_delay(true));

        const std::array starters{keep_busy<0>, keep_busy<1>, keep_busy<2>, keep_busy<3>};
        for (std::size_t i = 0; i < starters.size(); ++i)
            Library::send(actors[i], {starters[i]});

        // The pauses vary, so that the requests don't fall into step with the turns.
        std::minstd_rand pauses(1);
        std::array<char, 64> data{};
        for (bench::i64 round = 0; round < n; ++round) {
            std::this_thread::sleep_for(std::chrono::microseconds(100 + pauses() % 400));
            const auto asked = clock::now();
            asio::write(server, asio::buffer(data));
            asio::read(server, asio::buffer(data));
            record(clock::now() - asked);
        }
        report();
    }

    [[noreturn]] static void run(const std::string& name) {
        Library own;
        library = &own;
        for (int i = 0; i < 4; ++i)
            actors.push_back(own.spawn());
        std::this_thread::sleep_for(100ms);

        bench::start();
        if (name == "handoff" && bench::threads > 1) {
            handoff();
        } else if (name == "sleep") {
            own.template launch<time_out>();
            own.template launch<sleep>();
        } else if (name == "sparse") {
            sparse();
        } else if (name == "socket") {
            socket();
        } else {
            bench::unsupported();
        }
        bench::park();
    }
};

}  // namespace

int main(int argc, char** argv) {
    const bool is_bare = argc > 1 && std::string_view(argv[1]) == "--bare";
    const int skipped = is_bare ? 1 : 0;
    bench::read_command_line(is_bare ? "asio" : "isolates", argc - skipped, argv + skipped);

    std::string name = bench::workload;
    const std::size_t separator = name.find('_');
    if (separator == std::string::npos)
        bench::unsupported();
    length = std::chrono::microseconds(std::stoi(name.substr(separator + 1)));
    name.resize(separator);

    bench::set_size(1e6 / double(length.count() + 500));
    bench::expect(n, n);
    is_bare ? programs<on_asio>::run(name) : programs<on_isolates>::run(name);
}
