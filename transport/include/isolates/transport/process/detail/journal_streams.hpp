// The two ends of the socket between a parent and its child. See journal.hpp.
#pragma once

#include <isolates/transport/process/detail/journal.hpp>
#include <isolates/transport/streams/detail/socket_stream.hpp>

#include <poll.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace isolates::detail {

/// Takes a child's output, on any thread. What it has taken is in the journal or in the socket.
class journal_writer {
public:
    journal_writer(output_journal shared, int socket) noexcept
        : journal_(std::move(shared)), socket_(socket) {}

    /// Waits for the parent while the journal is full.
    void append(byte_span bytes) noexcept {
        std::lock_guard const lock(mutex_);
        while (!bytes.empty() && socket_ >= 0) {
            std::size_t const taken = journal_ ? journal_.append(bytes, passed_on_) : send(bytes);
            bytes = bytes.subspan(taken);
            if (taken == 0 && journal_) {
                passed_on_ += send(journal_.bytes_from(passed_on_));
            }
        }
    }

    /// Never waits. Returns whether `socket` has taken all.
    bool flush_to(socket_stream& socket) {
        std::lock_guard const lock(mutex_);
        for (byte_span rest; !(rest = journal_.bytes_from(passed_on_)).empty();) {
            std::size_t const taken = socket.socket_stream::write(rest);
            passed_on_ += taken;
            if (taken != rest.size()) {
                return false;
            }
        }
        return true;
    }

    /// The socket is not touched once this has returned.
    void close() noexcept {
        std::lock_guard const lock(mutex_);
        socket_ = -1;
    }

private:
    /// Returns how much has left, and if that is nothing, waits until more could.
    std::size_t send(byte_span bytes) noexcept {
        ssize_t const count = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (count < 0 && errno == EAGAIN) {
            pollfd room{socket_, POLLOUT, 0};
            ::poll(&room, 1, -1);
        } else if (count < 0) {
            ::shutdown(std::exchange(socket_, -1), SHUT_RDWR);  // The link's next read finds that.
        }
        return count > 0 ? static_cast<std::size_t>(count) : 0;
    }

    std::mutex mutex_;  // Guards all below.
    output_journal journal_;
    int socket_;
    std::uint64_t passed_on_ = 0;
};

class stream_to_parent final : public socket_stream {
public:
    stream_to_parent(scheduler& schedules, descriptor socket, output_journal shared)
        : socket_stream(schedules, std::move(socket)),
          writer(std::make_shared<journal_writer>(std::move(shared), native_handle())) {}

    ~stream_to_parent() override { writer->close(); }

    std::size_t write(byte_span bytes) override {
        writer->append(bytes);
        return bytes.size();
    }

    bool flush() override { return writer->flush_to(*this); }

    std::shared_ptr<journal_writer> const writer;
};

class stream_to_child final : public socket_stream {
public:
    stream_to_child(scheduler& schedules, descriptor socket, output_journal shared)
        : socket_stream(schedules, std::move(socket)), journal_(std::move(shared)) {}

    std::size_t read(std::span<std::byte> room, boost::system::error_code& outcome) override {
        std::size_t count = 0;
        if (!socket_end_) {
            count = socket_stream::read(room, outcome);
            socket_end_ = outcome != boost::asio::error::would_block ? outcome : socket_end_;
        }
        if (socket_end_) {
            byte_span const rest = journal_.bytes_from(received_ + count);
            std::size_t const more = std::min(rest.size(), room.size() - count);
            std::copy_n(rest.data(), more, room.data() + count);
            count += more;
            outcome = rest.empty() ? socket_end_ : boost::system::error_code();
        }
        received_ += count;
        return count;
    }

private:
    output_journal journal_;
    std::uint64_t received_ = 0;
    boost::system::error_code socket_end_;
};

}  // namespace isolates::detail
