// The workloads of streams.hpp: PROGRAM WORKLOAD THREADS [SCALE].
#include "streams.hpp"

#include "remote.hpp"

#include <isolates/actors.hpp>
#include <isolates/streams.hpp>
#include <isolates/transport.hpp>

#include <boost/asio/use_future.hpp>

#include <ranges>
#include <string>
#include <utility>

namespace streams {

namespace {

namespace asio = boost::asio;
namespace iso = isolates;
namespace st = iso::streams;

using coroutine = asio::awaitable<void>;

auto numbers() {
    return st::from(std::views::iota(i64{0}, bench::n));
}

template <class Items>
auto make_items() {
    return st::map([](i64 number) { return Items::make(number); });
}

template <class Items>
auto four_steps() {
    return numbers() | st::map([](i64 number) { return scramble(number); }) |
           st::filter([](i64 number) { return is_kept(number); }) | make_items<Items>() |
           st::take_while([](const auto& item) { return Items::digest(item) >= 0; });
}

template <class Items, class Stream>
coroutine add_each(Stream items) {
    i64 sum = 0;
    co_await items.async_for_each([&sum](const auto& item) { sum += Items::digest(item); });
    bench::done(sum);
}

template <class Items>
coroutine steps() {
    bench::start();
    return add_each<Items>(four_steps<Items>());
}

template <class Items>
coroutine fold() {
    bench::start();
    auto items = four_steps<Items>();
    bench::done(co_await items.async_fold(
        i64{0}, [](i64 sum, const auto& item) { return sum + Items::digest(item); }));
}

template <class Items>
void three_isolates() {
    using stream = iso::stream<typename Items::type>;
    const auto middle = [](stream items) {
        stream kept = std::move(items) |
                      st::filter([](const auto& item) { return is_kept(Items::digest(item)); });
        iso::spawn(add_each<Items, stream>, std::move(kept));
    };
    bench::start();
    iso::spawn(middle, stream(numbers() | make_items<Items>()));
}

template <class Items>
struct stream_them {
    static constexpr std::string_view wire_name = "bench.stream_them";
    using reply_type = iso::stream<typename Items::type>;
};

template <class Items>
struct send_them {
    static constexpr std::string_view wire_name = "bench.send_them";

    iso::send_port<typename Items::type> to;
};

template <class Items>
struct server {
    using messages = iso::messages<stream_them<Items>, send_them<Items>>;

    iso::stream<typename Items::type> operator()(stream_them<Items>) const {
        return numbers() | make_items<Items>();
    }

    /// Waits only when the link is full.
    coroutine operator()(send_them<Items> asked) const {
        for (i64 i = 0; i < bench::n; ++i) {
            if (auto item = Items::make(i); asked.to.try_send(std::move(item)))
                co_await asked.to.async_send(iso::moved(item));
        }
    }
};

template <class Items>
coroutine client(iso::send_port<stream_them<Items>, send_them<Items>> far) {
    bench::start();
    if (is_workload("stream_link")) {
        auto items = co_await far.async_request(stream_them<Items>{});
        co_await add_each<Items>(std::move(items));
    }

    using item = typename Items::type;
    const auto sink = iso::open_port<item>([sum = i64{0}, left = bench::n](const item& m) mutable {
        sum += Items::digest(m);
        if (--left == 0)
            bench::done(sum);
    });
    far.send(send_them<Items>{sink.sender()});
}

iso::runtime_options fixed_pool() {
    const auto count = static_cast<std::size_t>(bench::threads);
    return {.threads = count, .max_threads = count};
}

template <class Items>
[[noreturn]] void over_tls() {
    const std::uint16_t port = bench::fork_server([](auto announce) {
        iso::runtime rt(fixed_pool());
        iso::node node(rt, {.key = std::string(workloads::shared_key)});
        node.publish("server", rt.spawn_actor<server<Items>>());
        const std::string url = node.async_listen("tls://127.0.0.1:0", asio::use_future).get();
        announce(static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1))));
    });

    iso::runtime rt(fixed_pool());
    iso::node node(rt, {.key = std::string(workloads::shared_key)});
    const iso::link link =
        node.async_connect("tls://127.0.0.1:" + std::to_string(port), asio::use_future).get();
    rt.spawn(
        client<Items>,
        link.async_lookup<stream_them<Items>, send_them<Items>>("server", asio::use_future).get());
    bench::park();
}

template <class Items>
[[noreturn]] void run() {
    if (is_workload("stream_link") || is_workload("sends_link"))
        over_tls<Items>();

    iso::runtime rt(fixed_pool());
    if (is_workload("stream_isolates"))
        rt.spawn(three_isolates<Items>);
    else
        rt.spawn(is_workload("stream_fold") ? fold<Items> : steps<Items>);
    bench::park();
}

}  // namespace

}  // namespace streams

int main(int argc, char** argv) try {
    bench::read_command_line("isolates", argc, argv);
    streams::plan();
    streams::has_large_items() ? streams::run<streams::large_items>()
                               : streams::run<streams::small_items>();
} catch (const std::exception& thrown) {
    bench::fail(1, thrown.what());
}
