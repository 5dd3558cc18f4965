#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/sockets/socket.hpp>

#include <boost/asio/ip/tcp.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// Answers with `connected`, which closes unreported if the waiter is gone.
inline void answer_with(responder& waiter, sockets::socket connected) {
    envelope_ptr mail = make_envelope<sockets::socket>(std::move(connected));
    mail->is_notice = true;
    waiter.succeed(std::move(mail));
}

/// Looks a host up, and tries its addresses in turn. It runs outside any isolate, since a look-up
/// can't be interrupted, and a caller that cancels must not wait for that.
class real_connect : public std::enable_shared_from_this<real_connect> {
public:
    real_connect(context_executor const& executor, responder waiter)
        : resolver_(executor), socket_(executor), waiter_(std::move(waiter)) {}

    real_connect(real_connect const&) = delete;
    real_connect& operator=(real_connect const&) = delete;

    /// It has not answered if the context was destroyed first.
    ~real_connect() {
        if (waiter_) {
            waiter_.on_abandonment(nullptr);
            waiter_.fail(boost::asio::error::operation_aborted);
        }
    }

    void start(std::string const& host, boost::asio::ip::port_type port) {
        std::lock_guard const lock(mutex_);
        waiter_.on_abandonment(make_event([weak = weak_from_this()] {
            if (auto const self = weak.lock()) {
                self->cancel();
            }
        }));

        error_code is_a_name;
        auto const address = boost::asio::ip::make_address(host, is_a_name);
        if (!is_a_name) {
            addresses_.emplace_back(address, port);
            connect_locked();
            return;
        }
        resolver_.async_resolve(host, std::to_string(port), resolver::numeric_service,
                                std::bind_front(&real_connect::on_resolved, shared_from_this()));
    }

private:
    using resolver = boost::asio::ip::basic_resolver<boost::asio::ip::tcp, context_executor>;

    void on_resolved(error_code const& failure, resolver::results_type const& found) {
        std::unique_lock lock(mutex_);
        addresses_.assign(found.begin(), found.end());
        go_on(lock, failure);
    }

    void on_connected(error_code const& failure) {
        std::unique_lock lock(mutex_);
        if (failure) {
            go_on(lock, failure);
        } else {
            auto connected = access::make<sockets::socket>(std::move(socket_));
            responder waiter = take_waiter(lock);
            answer_with(waiter, std::move(connected));
        }
    }

    /// Tries the next address, or fails with the last `failure`.
    void go_on(std::unique_lock<std::mutex>& lock, error_code const& failure) {
        if (tried_ < addresses_.size() && !waiter_.is_abandoned()) {
            connect_locked();
        } else {
            take_waiter(lock).fail(failure ? failure : boost::asio::error::host_not_found);
        }
    }

    void connect_locked() {
        close_locked();
        socket_.async_connect(addresses_[tried_++],
                              std::bind_front(&real_connect::on_connected, shared_from_this()));
    }

    /// Unlocks, for an answer may run its handler at once.
    responder take_waiter(std::unique_lock<std::mutex>& lock) noexcept {
        waiter_.on_abandonment(nullptr);
        responder taken = std::move(waiter_);
        lock.unlock();
        return taken;
    }

    void cancel() noexcept {
        std::lock_guard const lock(mutex_);
        resolver_.cancel();
        close_locked();
    }

    void close_locked() noexcept {
        error_code ignored;
        // NOLINTNEXTLINE(bugprone-unused-return-value): only the deprecated form returns one.
        socket_.close(ignored);
    }

    std::mutex mutex_;  // Guards all below.
    resolver resolver_;
    real_socket socket_;
    responder waiter_;
    std::vector<tcp_endpoint> addresses_;
    std::size_t tried_ = 0;
};

}  // namespace isolates::detail
