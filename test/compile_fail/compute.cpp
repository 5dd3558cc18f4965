#include <isolates/actors/compute/compute.hpp>
#include <isolates/actors/compute/worker_pool.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace iso = isolates;

struct record {
    std::string text;
};

int twice(int number);
int length(record const& measured);

boost::asio::awaitable<void> use(iso::worker_pool& pool, std::vector<int> items, std::string text) {
#if defined(CASE_captures)
    // error: a computation's captures would be shared
    co_await iso::async_compute([&text] { return text.size(); });
#elif defined(CASE_pointer_argument)
    // error: isolates:
    co_await iso::async_compute([](std::string*) {}, &text);
#elif defined(CASE_view_result)
    // error: isolates:
    co_await iso::async_compute([] { return std::string_view(); });
#elif defined(CASE_extra_argument)
    // error: the function can't be called with these arguments
    co_await iso::async_compute(twice, 1, 2);
#elif defined(CASE_pointer_items)
    // error: isolates:
    co_await pool.async_map([](int*) {}, std::vector<int*>());
#elif defined(CASE_aggregate_temporary)
    // only: gcc12
    // error: GCC 12 destroys an aggregate temporary twice
    co_await iso::async_compute(length, record{text});
#elif defined(CASE_options_temporary)
    // only: gcc12
    // error: GCC 12 destroys an aggregate temporary twice
    co_await pool.async_map(twice, items, iso::map_options{});
#elif defined(CASE_owning_progress_handler)
    // only: gcc12
    // error: GCC 12 destroys braced options twice
    co_await pool.async_map(twice, items, {.on_progress = [text](std::size_t, std::size_t) {}});
#else
    co_await iso::async_compute({.name = text}, twice, 1);
    co_await pool.async_map(twice, items, {.on_progress = [&](std::size_t, std::size_t) {}});
#endif
}
