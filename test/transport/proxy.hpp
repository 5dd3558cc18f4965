#pragma once

#include "support.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <list>
#include <memory>
#include <random>
#include <string>

namespace harness {

/// Passes TCP on to a port of this machine, in pieces of random sizes. It can cut its connections,
/// or stall them. It belongs to the isolate that makes it.
class proxy {
public:
    /// `target` is a URL of a node that listens on 127.0.0.1.
    explicit proxy(std::string const& target)
        : target_(loopback(), static_cast<asio::ip::port_type>(
                                  std::stoi(target.substr(target.rfind(':') + 1)))),
          acceptor_(iso::this_isolate::executor(), {loopback(), 0}),
          accepting_(iso::launch([this] { return accept(); })) {}

    ~proxy() {
        accepting_.cancel();
        cut();
    }

    std::string url() const {
        return "tls://127.0.0.1:" + std::to_string(acceptor_.local_endpoint().port());
    }

    void cut() {
        for (auto const& each : std::exchange(pairs_, {})) {
            each->close();
        }
    }

    /// The connections that it has now pass nothing on any more, and stay open.
    void stall() {
        for (auto const& each : pairs_) {
            each->is_stalled = true;
        }
    }

    /// The first bytes that it has passed on, in both directions.
    std::string const& overheard() const { return *overheard_; }

private:
    using tcp = asio::ip::tcp;

    struct socket_pair {
        void close() {
            error_code ignored;
            std::ignore = caller.close(ignored);
            std::ignore = called.close(ignored);
        }

        tcp::socket caller;
        tcp::socket called;
        std::shared_ptr<std::string> overheard;
        bool is_stalled = false;
    };

    static asio::ip::address loopback() { return asio::ip::address_v4::loopback(); }

    coroutine accept() {
        for (;;) {
            tcp::socket caller = co_await acceptor_.async_accept(asio::deferred);
            tcp::socket called(iso::this_isolate::executor());
            error_code failure;
            if (called.connect(target_, failure)) {
                continue;
            }
            std::ignore = caller.set_option(tcp::no_delay(true), failure);
            std::ignore = called.set_option(tcp::no_delay(true), failure);

            auto const pair = pairs_.emplace_back(std::make_shared<socket_pair>(
                socket_pair{std::move(caller), std::move(called), overheard_}));
            iso::launch([pair] { return copy(*pair, pair->caller, pair->called); });
            iso::launch([pair] { return copy(*pair, pair->called, pair->caller); });
        }
    }

    static coroutine copy(socket_pair& pair, tcp::socket& from, tcp::socket& to) {
        std::minstd_rand random(1);
        std::string bytes(16'384, ' ');
        for (;;) {
            std::size_t const most = 1 + random() % (random() % 4 == 0 ? 7 : bytes.size());
            auto const [end, count] =
                co_await from.async_read_some(asio::buffer(bytes, most), no_throw);
            if (pair.is_stalled) {
                co_return;
            }
            if (end) {
                error_code ignored;
                std::ignore = to.shutdown(tcp::socket::shutdown_send, ignored);
                co_return;
            }
            if (pair.overheard->size() < 100'000) {
                pair.overheard->append(bytes, 0, count);
            }
            co_await asio::async_write(to, asio::buffer(bytes, count), no_throw);
        }
    }

    tcp::endpoint target_;
    tcp::acceptor acceptor_;
    std::list<std::shared_ptr<socket_pair>> pairs_;
    std::shared_ptr<std::string> overheard_ = std::make_shared<std::string>();
    iso::task accepting_;
};

}  // namespace harness
