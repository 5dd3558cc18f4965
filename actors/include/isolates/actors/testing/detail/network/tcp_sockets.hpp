// What a `sockets::socket` and a `sockets::acceptor` hold in a simulation.
#pragma once

#include <isolates/actors/sockets/detail/real_connect.hpp>
#include <isolates/actors/testing/detail/network/tcp_connection.hpp>

#include <list>
#include <memory>
#include <tuple>
#include <utility>

namespace isolates::detail {

/// A packet bypasses the simulation's queues, and must not overtake what its sender has posted.
inline void note_socket_call(runtime_state& runtime) noexcept {
    runtime.simulation->on_direct_effect();
}

class tcp_socket final : public simulated_socket {
public:
    tcp_socket(runtime_state& home, std::shared_ptr<simulated_tcp> stack,
               tcp_connection& connection, tcp_connection::side& own)
        : simulated_socket(home),
          stack_(std::move(stack)),
          connection_(connection.shared_from_this()),
          side_(own),
          end_(own.end) {}

    tcp_socket(tcp_socket const&) = delete;
    tcp_socket& operator=(tcp_socket const&) = delete;

    ~tcp_socket() override {
        error_code ignored;
        std::ignore = close(ignored);
    }

    bool is_open() const noexcept override { return end_.is_open(); }

    error_code close(error_code& failure) override {
        if (is_open()) {
            // Outside an isolate, this may be the simulation itself discarding a message.
            if (current_cell != nullptr) {
                note_socket_call(*runtime);
            }
            end_.close();
            connection_->update();
        }
        return failure = {};
    }

    error_code cancel(error_code& failure) override {
        end_.cancel();
        return failure = unless_open();
    }

    tcp_endpoint local_endpoint(error_code& failure) const override {
        failure = unless_open();
        return failure ? tcp_endpoint() : side_.address;
    }

    tcp_endpoint remote_endpoint(error_code& failure) const override {
        failure = unless_connected();
        return failure ? tcp_endpoint() : connection_->peer_of(side_).address;
    }

    std::size_t available(error_code& failure) const override {
        failure = unless_open();
        return failure ? 0 : end_.available();
    }

    error_code shutdown(boost::asio::socket_base::shutdown_type what,
                        error_code& failure) override {
        failure = unless_connected();
        if (!failure) {
            note_socket_call(*runtime);
            if (what != boost::asio::socket_base::shutdown_send) {
                end_.stop_reading();
            }
            if (what != boost::asio::socket_base::shutdown_receive) {
                end_.finish();
            }
            connection_->update();
        }
        return failure;
    }

    void set_resets_on_close(bool resets) override { end_.resets_on_close = resets; }

private:
    error_code unless_open() const noexcept {
        return is_open() ? error_code() : boost::asio::error::bad_descriptor;
    }

    error_code unless_connected() const noexcept {
        return is_open() && !end_.is_connected() ? boost::asio::error::not_connected
                                                 : unless_open();
    }

    void set_send_buffer_size(std::size_t size) override {
        end_.set_capacity(size);
        connection_->update();
    }

    std::size_t read(read_buffers const& buffers, error_code& failure) override {
        std::size_t const count = end_.read(buffers, failure);
        connection_->update();
        return count;
    }

    std::size_t write(write_buffers const& buffers, error_code& failure) override {
        note_socket_call(*runtime);
        std::size_t const count = end_.write(buffers, failure);
        connection_->update();
        return count;
    }

    void start_read(read_buffers buffers, completion_ptr waiting) override {
        end_.start_read(std::move(buffers), open_reply(*runtime, std::move(waiting)));
        connection_->update();
    }

    void start_write(write_buffers buffers, completion_ptr waiting) override {
        note_socket_call(*runtime);
        end_.start_write(std::move(buffers), open_reply(*runtime, std::move(waiting)));
        connection_->update();
    }

    std::shared_ptr<simulated_tcp> stack_;  // The connection refers to it.
    std::shared_ptr<tcp_connection> connection_;
    tcp_connection::side& side_;
    tcp_end& end_;
};

inline sockets::socket as_public(std::unique_ptr<simulated_socket> inside) {
    return access::make<sockets::socket>(std::move(inside));
}

class tcp_acceptor final : public simulated_acceptor {
public:
    using list = std::list<tcp_acceptor*>;

    /// It is in `listening`, which `stack` owns, for as long as it is open.
    tcp_acceptor(runtime_state& home, std::shared_ptr<simulated_tcp> stack, list& listening,
                 machine const& on, tcp_endpoint at)
        : simulated_acceptor(home),
          host(on),
          address(std::move(at)),
          stack_(std::move(stack)),
          listening_(listening) {
        listening_.push_back(this);
    }

    tcp_acceptor(tcp_acceptor const&) = delete;
    tcp_acceptor& operator=(tcp_acceptor const&) = delete;

    ~tcp_acceptor() override {
        error_code ignored;
        std::ignore = close(ignored);
    }

    void admit(std::unique_ptr<tcp_socket> caller) {
        backlog_.push_back(std::move(caller));
        serve();
    }

    bool is_open() const noexcept override { return is_open_; }

    error_code close(error_code& failure) override {
        std::ignore = cancel(failure);
        is_open_ = false;
        listening_.remove(this);
        for (auto const& each : std::exchange(backlog_, {})) {
            each->set_resets_on_close(true);
        }
        return failure = {};
    }

    error_code cancel(error_code& failure) override {
        for (responder& each : std::exchange(waiters_, {})) {
            each.fail(boost::asio::error::operation_aborted);
        }
        return failure = unless_open();
    }

    tcp_endpoint local_endpoint(error_code& failure) const override {
        failure = unless_open();
        return failure ? tcp_endpoint() : address;
    }

    std::unique_ptr<simulated_socket> accept(error_code& failure) override {
        failure = is_open_ && backlog_.empty() ? boost::asio::error::would_block : unless_open();
        return failure ? nullptr : take_oldest();
    }

    void start_accept(completion_ptr waiting) override {
        responder waiter = open_reply(*runtime, std::move(waiting));
        if (is_open_) {
            waiters_.push_back(std::move(waiter));
            serve();
        } else {
            waiter.fail(unless_open());
        }
    }

    machine const& host;
    tcp_endpoint const address;

private:
    error_code unless_open() const noexcept {
        return is_open_ ? error_code() : boost::asio::error::bad_descriptor;
    }

    std::unique_ptr<simulated_socket> take_oldest() {
        std::unique_ptr<simulated_socket> oldest = std::move(backlog_.front());
        backlog_.pop_front();
        return oldest;
    }

    void serve() {
        while (!waiters_.empty() && (!backlog_.empty() || waiters_.front().is_abandoned())) {
            responder waiter = std::move(waiters_.front());
            waiters_.pop_front();
            waiter.try_commit() ? answer_with(waiter, as_public(take_oldest()))
                                : waiter.fail(boost::asio::error::operation_aborted);
        }
    }

    std::shared_ptr<simulated_tcp> stack_;
    list& listening_;
    std::list<std::unique_ptr<tcp_socket>> backlog_;
    std::list<responder> waiters_;
    bool is_open_ = true;
};

}  // namespace isolates::detail
