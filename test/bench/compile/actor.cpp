// An actor's own source file: a cache with requests, a coroutine handler and a timer.

#include <isolates/actors.hpp>

#include <chrono>
#include <map>
#include <string>
#include <utility>

namespace asio = boost::asio;
namespace iso = isolates;

struct load {
    using reply_type = std::string;
    std::string key;
};

struct get {
    using reply_type = std::string;
    std::string key;
};

struct put {
    std::string key;
    std::string value;
};

class cache {
public:
    using messages = iso::messages<get, put>;

    explicit cache(iso::send_port<load> store) : store_(std::move(store)) {}

    void on_start() {
        iso::every(std::chrono::minutes(1), [this] { entries_.clear(); });
    }

    void operator()(put message) { entries_[message.key] = std::move(message.value); }

    asio::awaitable<std::string> operator()(get message) {
        if (!entries_.contains(message.key)) {
            load const missing{message.key};
            entries_[message.key] = co_await store_.async_request(missing);
        }
        co_return entries_[message.key];
    }

private:
    iso::send_port<load> store_;
    std::map<std::string, std::string> entries_;
};

iso::send_port<get, put> start_cache(iso::runtime& runtime, iso::send_port<load> const& store) {
    return runtime.spawn_actor<cache>(store);
}
