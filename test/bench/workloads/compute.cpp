// async_compute, and async_map beside plain threads.
#include "crunch.hpp"
#include "workloads.hpp"

#include <atomic>
#include <cstddef>
#include <numeric>
#include <thread>
#include <vector>

namespace workloads {
namespace {

/// Plans a map, and returns its items: uneven numbers of rounds, 50,000 on average.
std::vector<i64> plan_map() {
    constexpr i64 kinds = 99;
    bench::set_size(1e4);

    std::vector<i64> results_by_kind;
    results_by_kind.reserve(kinds);
    for (i64 kind = 0; kind < kinds; ++kind)
        results_by_kind.push_back(crunch(1000 * (kind + 1)));

    std::vector<i64> items;
    i64 checksum = 0;
    for (i64 i = 0; i < n; ++i) {
        const i64 kind = i * 37 % kinds;
        items.push_back(1000 * (kind + 1));
        checksum += results_by_kind[static_cast<std::size_t>(kind)];
    }
    bench::expect(n, checksum);
    return items;
}

i64 sum_of(const std::vector<i64>& results) {
    return std::accumulate(results.begin(), results.end(), i64{0});
}

}  // namespace

void compute(iso::runtime& rt) {
    bench::set_size(1e6);
    bench::expect(n, bench::triangle(n));

    rt.spawn([]() -> asio::awaitable<void> {
        bench::start();
        i64 sum = 0;
        for (i64 i = 0; i < n; ++i)
            sum += co_await iso::async_compute([](i64 x) { return x + 1; }, i);
        bench::done(sum);
    });
}

void map(iso::runtime& rt) {
    rt.spawn([]() -> asio::awaitable<void> {
        const std::vector<i64> items = plan_map();

        bench::start();
        const iso::worker_pool pool{{.size = static_cast<std::size_t>(bench::threads)}};
        bench::done(sum_of(co_await pool.async_map(crunch, items)));
    });
}

void map_on_threads(iso::runtime&) {
    const std::vector<i64> items = plan_map();

    bench::start();
    std::vector<i64> results(items.size());
    std::atomic<std::size_t> next{0};
    std::vector<std::thread> threads(static_cast<std::size_t>(bench::threads));
    for (std::thread& each : threads) {
        each = std::thread([&] {
            for (std::size_t i = next++; i < items.size(); i = next++)
                results[i] = crunch(items[i]);
        });
    }
    for (std::thread& each : threads)
        each.join();
    bench::done(sum_of(results));
}

}  // namespace workloads
