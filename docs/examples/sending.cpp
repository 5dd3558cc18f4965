// The code of docs/sending.md.

#include <isolates/actors.hpp>

#include <boost/asio/ip/tcp.hpp>

#include <iostream>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace asio = boost::asio;
namespace iso = isolates;
using asio::ip::tcp;

struct order {
    std::string customer;
    std::vector<order> parts;
};

static_assert(iso::sendable<order>);
static_assert(!iso::sendable<std::vector<order*>>);

class matrix {
public:
    explicit matrix(std::size_t side) : cells_(side * side) {}

private:
    std::vector<double> cells_;
};

template <>
struct isolates::is_sendable<matrix> : std::true_type {};

static_assert(iso::sendable<matrix>);

class logger {
public:
    void write(std::string const& line) {
        std::lock_guard const lock(mutex_);
        std::cout << line << '\n';
    }

private:
    std::mutex mutex_;
};

std::vector<float> load_weights() {
    return {0.25F, 0.75F};
}

void share_on_purpose() {
    auto weights = iso::make_immutable<std::vector<float>>(load_weights());
    iso::shared<logger> log = iso::share(std::make_shared<logger>());

    auto const describe = [](iso::immutable<std::vector<float>> table, iso::shared<logger> out) {
        out->write(std::to_string(table->size()) + " weights");
    };
    iso::spawn(describe, weights, log);
}

void greet(iso::transferred<tcp::socket> parcel) {
    tcp::socket socket = parcel.open();  // Its handlers now run in this isolate.
    std::cout << "a client from " << socket.remote_endpoint().address() << '\n';
}

asio::awaitable<void> accept_one(tcp::acceptor& acceptor) {
    tcp::socket socket = co_await acceptor.async_accept(asio::deferred);
    iso::spawn(greet, iso::transfer(std::move(socket)));
}

asio::awaitable<void> hand_over_a_socket() {
    tcp::acceptor acceptor(iso::this_isolate::executor(),
                           tcp::endpoint(asio::ip::address_v4::loopback(), 0));
    tcp::socket client(iso::this_isolate::executor());
    co_await client.async_connect(acceptor.local_endpoint(), asio::deferred);
    co_await accept_one(acceptor);
}

struct get_level {
    using reply_type = int;
};

struct set_level {
    int level;
};

struct fade {};

using reading = iso::messages<get_level>;
using control = iso::messages<reading, set_level>;

struct dimmer {
    using messages = iso::messages<control, fade>;

    int operator()(get_level) const { return level; }
    void operator()(set_level message) { level = message.level; }
    void operator()(fade) { level /= 2; }

    int level = 0;
};

void turn_up(iso::send_port<control> const& light) {
    light.send(set_level{100});
}

asio::awaitable<void> use_interfaces() {
    auto const light = iso::spawn_actor<dimmer>();
    turn_up(light);
    iso::send_port<reading> const meter = light;
    std::cout << "level " << co_await meter.async_request(get_level{}) << '\n';
}

int main() {
    iso::run(share_on_purpose);
    iso::run(hand_over_a_socket);
    iso::run(use_interfaces);
}
