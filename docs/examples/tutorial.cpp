// The code of docs/tutorial.md.

#include <isolates/actors.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <iostream>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;

void square(int number, iso::send_port<int> answer) {
    answer.send(number * number);
}

asio::awaitable<void> first_isolate() {
    iso::receive_port<int> answers;
    iso::spawn(square, 7, answers.sender());
    std::cout << co_await answers.async_receive() << '\n';  // 49
}

struct put {
    std::string key;
    int value;
};

struct get {
    using reply_type = std::optional<int>;
    std::string key;
};

class store {
public:
    using messages = iso::messages<put, get>;

    void operator()(put message) { values_[message.key] = message.value; }

    std::optional<int> operator()(get const& message) const {
        auto const found = values_.find(message.key);
        return found != values_.end() ? std::optional(found->second) : std::nullopt;
    }

private:
    std::map<std::string, int> values_;
};

asio::awaitable<void> first_actor() {
    iso::actor_ref<store> stock = iso::spawn_actor<store>({.name = "stock"});
    stock.send(put{"apples", 3});

    get const apples{"apples"};
    std::optional<int> count = co_await stock.async_request(apples);
    std::cout << count.value_or(0) << '\n';  // 3

    auto [failed, again] = co_await stock.async_request(apples, 2s, asio::as_tuple(asio::deferred));
    if (failed == iso::error::timed_out) {
        std::cout << "no answer in two seconds\n";
    }
}

struct in_stock {
    using reply_type = bool;
    std::string item;
};

class shop {
public:
    using messages = iso::messages<in_stock>;

    explicit shop(iso::send_port<get> stock) : stock_(std::move(stock)) {}

    asio::awaitable<bool> operator()(in_stock message) {
        get const question{message.item};
        std::optional<int> const count = co_await stock_.async_request(question);
        co_return count.value_or(0) > 0;
    }

private:
    iso::send_port<get> stock_;
};

asio::awaitable<void> waiting_handler() {
    auto stock = iso::spawn_actor<store>();
    auto front = iso::spawn_actor<shop>(stock);

    in_stock pears{"pears"};
    bool const available = co_await front.async_request(iso::moved(pears));
    std::cout << (available ? "pears\n" : "no pears\n");
}

struct next_tick {
    using reply_type = int;
};

class metronome {
public:
    using messages = iso::messages<next_tick>;

    void on_start() {
        iso::every(10ms, [this] { tick(); });
    }

    void operator()(iso::request<next_tick> asked) { waiting_.push_back(std::move(asked)); }

private:
    void tick() {
        ++ticks_;
        for (auto& asked : waiting_) {
            asked.reply(ticks_);
        }
        waiting_.clear();
    }

    std::vector<iso::request<next_tick>> waiting_;
    int ticks_ = 0;
};

asio::awaitable<void> later_reply() {
    auto beat = iso::spawn_actor<metronome>();
    co_await beat.async_request(next_tick{});
    std::cout << "tick\n";
    beat.stop();
}

void callbacks() {
    iso::receive_port<std::string> lines;
    iso::send_port<std::string> out = lines.sender();

    iso::subscription listening =
        std::move(lines).listen([](std::string const& line) { std::cout << line << '\n'; });

    out.send(std::string("heard"));
    iso::after(10ms, [listening] { listening.close(); });
}

asio::awaitable<void> first_of_several() {
    using namespace asio::experimental::awaitable_operators;
    iso::receive_port<int> orders;
    iso::receive_port<std::string> notes;
    orders.sender().send(12);

    auto const first = co_await (orders.async_receive(asio::use_awaitable) ||
                                 notes.async_receive(asio::use_awaitable) ||
                                 iso::async_sleep(1s, asio::use_awaitable));
    std::cout << std::get<0>(first) << '\n';  // 12
}

asio::awaitable<void> background_task() {
    iso::task waiter = iso::launch([]() -> asio::awaitable<void> {
        asio::steady_timer timer(iso::this_isolate::executor(), 10ms);
        co_await timer.async_wait(asio::use_awaitable);
        std::cout << "rang\n";
    });
    co_await waiter.async_join();
}

void crunch() {
    for (;;) {
        iso::this_isolate::checkpoint();  // An immediate kill unwinds from here.
    }
}

asio::awaitable<void> control() {
    iso::isolate busy = iso::spawn(crunch);
    co_await iso::async_sleep(10ms);

    busy.kill(iso::priority::immediate);
    iso::exit_notice const end = co_await busy.async_join();
    std::cout << (end.reason == iso::exit_reason::killed ? "killed\n" : "not killed\n");
}

asio::awaitable<void> errors() {
    iso::receive_port<iso::error_notice> failures;
    iso::spawn({.on_error = failures.sender()}, [] { throw std::runtime_error("out of paper"); });

    iso::error_notice const failure = co_await failures.async_receive();
    std::cout << failure.what << '\n';  // out of paper
}

void from_a_plain_thread() {
    iso::runtime runtime({.threads = 2});
    auto stock = runtime.spawn_actor<store>();

    stock.send(put{"plums", 5});
    std::cout << stock.blocking_request(get{"plums"}).value_or(0) << '\n';  // 5

    iso::shutdown_report const report = runtime.shutdown(1s);
    for (iso::killed_isolate const& victim : report.killed) {
        std::cerr << "isolate " << victim.id << ": " << victim.why << '\n';
    }
}

int main() {
    iso::run(first_isolate);
    iso::run(first_actor);
    iso::run(waiting_handler);
    iso::run(later_reply);
    iso::run(callbacks);
    iso::run(first_of_several);
    iso::run(background_task);
    iso::run(control);
    iso::run(errors);
    from_a_plain_thread();
}
