// A frame loop on a UI thread. It stalls while a big JSON document is parsed there, and stays
// smooth while the same is done in another isolate.
#include <isolates/actors.hpp>

#include <boost/json/src.hpp>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

namespace asio = boost::asio;
namespace iso = isolates;

using namespace std::chrono_literals;

namespace {

constexpr auto frame_time = 16ms;
constexpr int order_count = 200'000;

/// Stands for a GUI toolkit's event loop.
class ui_loop {
public:
    /// From any thread.
    void post(std::function<void()> task) {
        std::lock_guard const lock(mutex_);
        tasks_.push_back(std::move(task));
        has_tasks_.notify_one();
    }

    void quit() { post(nullptr); }

    void run() {
        while (std::function<void()> const task = next()) {
            task();
        }
    }

private:
    std::function<void()> next() {
        std::unique_lock lock(mutex_);
        has_tasks_.wait(lock, [this] { return !tasks_.empty(); });
        std::function<void()> task = std::move(tasks_.front());
        tasks_.pop_front();
        return task;
    }

    std::mutex mutex_;
    std::condition_variable has_tasks_;
    std::deque<std::function<void()>> tasks_;
};

/// Draws frames for as long as it exists, and measures the gaps between them.
class animation {
public:
    animation() : frames_(iso::every(frame_time, [this] { draw(); })) {}
    animation(animation const&) = delete;
    animation& operator=(animation const&) = delete;
    ~animation() { frames_.cancel(); }

    /// Prints the frames since the last report.
    void report(char const* where, std::int64_t total) {
        draw();
        std::printf("parsed %-19s total %lld, %3d frames, longest gap %6.1f ms\n", where,
                    static_cast<long long>(total), std::exchange(count_, 0),
                    std::exchange(longest_gap_, {}).count());
    }

private:
    using milliseconds = std::chrono::duration<double, std::milli>;

    void draw() {
        auto const now = iso::now();
        longest_gap_ = std::max<milliseconds>(longest_gap_, now - std::exchange(last_, now));
        ++count_;
    }

    iso::timer frames_;
    iso::time_point last_ = iso::now();
    milliseconds longest_gap_{};
    int count_ = 0;
};

using document = iso::immutable<std::string>;

document make_orders() {
    std::string text = "[";
    for (int i = 0; i < order_count; ++i) {
        text += R"({"id":)" + std::to_string(i) + R"(,"cents":)" + std::to_string(i % 1000) +
                R"(,"customer":{"name":"Ada Lovelace","tags":["new","web"]}},)";
    }
    text.back() = ']';
    return iso::make_immutable<std::string>(std::move(text));
}

/// Returns only what the UI shows, so that the big tree is also freed where it was built.
std::int64_t total_of(document const& orders) {
    boost::json::value const parsed = boost::json::parse(*orders);
    std::int64_t total = 0;
    for (boost::json::value const& order : parsed.as_array()) {
        total += order.at("cents").as_int64();
    }
    return total;
}

asio::awaitable<void> application() {
    document const orders = co_await iso::async_compute(make_orders);
    animation spinner;

    spinner.report("on the UI thread:", total_of(orders));

    std::int64_t const total = co_await iso::async_compute({.name = "parser"}, total_of, orders);
    spinner.report("in another isolate:", total);
}

}  // namespace

int main() {
    ui_loop loop;
    iso::runtime rt;
    iso::runner const ui =
        rt.add_runner("ui", [&loop](std::function<void()> task) { loop.post(std::move(task)); });

    bool succeeded = false;
    iso::isolate const app = rt.spawn({.name = "app", .runner = ui}, application);
    app.async_join([&](boost::system::error_code, iso::exit_notice const& notice) {
        succeeded = notice.reason == iso::exit_reason::normal;
        loop.quit();
    });

    loop.run();
    return succeeded ? 0 : 1;
}
