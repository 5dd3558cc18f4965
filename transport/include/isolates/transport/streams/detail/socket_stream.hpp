#pragma once

#include <isolates/transport/streams/detail/socket_watch.hpp>

#include <memory>
#include <utility>

namespace isolates::detail {

/// A socket that does not block, and is connected or connecting.
class socket_stream : public byte_stream {
public:
    socket_stream(scheduler& schedules, descriptor socket,
                  std::shared_ptr<ready_signal> signal = std::make_shared<ready_signal>())
        : byte_stream(std::move(signal)),
          socket_(std::move(socket)),
          watch_(std::make_shared<socket_watch>(schedules, socket_.get(), ready)) {}

    ~socket_stream() override { watch_->close(); }

    std::size_t read(std::span<std::byte> room, boost::system::error_code& outcome) override {
        outcome = boost::asio::error::would_block;
        if (watch_->awaits_input()) {
            return 0;
        }

        ssize_t const count = ::recv(socket_.get(), room.data(), room.size(), 0);
        if (count == 0 || (count < 0 && errno != EAGAIN)) {
            outcome = count < 0 ? last_system_error() : boost::asio::error::eof;
            outcome = write_failure_ ? write_failure_ : outcome;
            return 0;
        }
        if (std::cmp_equal(count, room.size())) {
            outcome = {};
        } else {
            watch_->await_input();  // That was all, and asking again would cost a system call.
        }
        return count > 0 ? static_cast<std::size_t>(count) : 0;
    }

    std::size_t write(byte_span bytes) override {
        if (write_failure_) {
            return 0;
        }
        ssize_t const count = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN) {
            write_failure_ = last_system_error();
            close_input();
            ready->notify();
        } else if (std::cmp_less(count, bytes.size())) {
            watch_->await_output();
        }
        return count > 0 ? static_cast<std::size_t>(count) : 0;
    }

    void close_output() noexcept override { ::shutdown(socket_.get(), SHUT_WR); }

    void close_input() noexcept override { ::shutdown(socket_.get(), SHUT_RD); }

    int native_handle() const noexcept { return socket_.get(); }

private:
    descriptor socket_;
    std::shared_ptr<socket_watch> watch_;
    boost::system::error_code write_failure_;
};

}  // namespace isolates::detail
