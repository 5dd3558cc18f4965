// The examples of docs/streams.md.
#include <isolates/actors.hpp>
#include <isolates/streams.hpp>

#include <chrono>
#include <iostream>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

namespace asio = boost::asio;
namespace iso = isolates;
namespace st = iso::streams;

using namespace std::chrono_literals;

namespace {

int parse(std::string const& line) {
    return std::stoi(line);
}

bool is_valid(int reading) {
    return reading >= 0;
}

asio::awaitable<void> first_pipeline() {
    std::vector<std::string> const lines{"7", "-1", "12", "30"};
    auto batches = st::from(lines) | st::map(parse) | st::filter(is_valid) | st::batch(2, 100ms);

    while (std::optional<std::vector<int>> next = co_await batches.async_next()) {
        std::cout << "a batch of " << next->size() << '\n';  // 2, and then 1
    }
}

asio::awaitable<void> generated() {
    auto countdown = st::generate<int>([](st::emitter<int> out) -> asio::awaitable<void> {
        for (int left = 3; left > 0; --left) {
            co_await out.async_emit(left);
            co_await iso::async_sleep(1ms);
        }
    });
    co_await countdown.async_for_each([](int left) { std::cout << left << '\n'; });
}

asio::awaitable<void> skipping_errors() {
    std::vector<std::string> const lines{"1", "oops", "2"};
    auto readings = st::from(lines) | st::map(parse) |
                    st::on_error([](std::exception_ptr const&) { std::cout << "skipped\n"; });
    std::cout << co_await readings.async_fold(0, std::plus<>()) << '\n';  // 3
}

struct squares {
    using reply_type = iso::stream<long>;
};

struct mathematician {
    using messages = iso::messages<squares>;

    iso::stream<long> operator()(squares) const {
        return st::from(std::views::iota(1L)) | st::map([](long n) { return n * n; });
    }
};

asio::awaitable<void> as_a_reply() {
    auto const actor = iso::spawn_actor<mathematician>();
    iso::stream<long> endless = co_await actor.async_request(squares{});

    auto first = std::move(endless) | st::take(4);
    std::cout << co_await first.async_fold(0L, std::plus<>()) << '\n';  // 30
}

struct printer {
    using messages = iso::messages<std::vector<int>>;

    void operator()(std::vector<int> const& batch) const {
        std::cout << "writes " << batch.size() << " readings\n";
    }
};

struct collector {
    using messages = iso::messages<int>;

    explicit collector(iso::send_port<std::vector<int>> const& out)
        : work(iso::launch([this, out]() -> asio::awaitable<void> {
              auto batches = st::from(readings) | st::batch(500, 1h);
              co_await batches.async_send_to(out);
          })),
          destination(out) {}

    asio::awaitable<void> operator()(int reading) const {
        co_await readings.sender().async_send(reading);
    }

    asio::awaitable<void> on_stop() {
        readings.close();
        co_await work.async_join();
    }

    iso::receive_port<int> readings{100};
    iso::task work;
    iso::send_port<std::vector<int>> destination;  // A shutdown sees members, and stops it later.
};

}  // namespace

int main() {
    iso::run([]() -> asio::awaitable<void> {
        co_await first_pipeline();
        co_await generated();
        co_await skipping_errors();
        co_await as_a_reply();

        auto const in = iso::spawn_actor<collector>(iso::spawn_actor<printer>().port());
        for (int reading = 0; reading < 3; ++reading) {
            in.send(reading);
        }
    });
}
