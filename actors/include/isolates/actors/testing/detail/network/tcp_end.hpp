// One end of a simulated TCP connection, which answers its socket's calls as Linux does. It knows
// no time and no route: it leaves packets in `outgoing`, and is given those that arrive.
#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/sockets/detail/simulated_io.hpp>
#include <isolates/actors/testing/detail/world/world.hpp>

#include <algorithm>
#include <list>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

struct tcp_packet {
    enum class type {
        open,    ///< SYN
        accept,  ///< SYN and ACK
        data,
        window,  ///< `freed` bytes have been read.
        finish,  ///< FIN
        reset,   ///< RST
    };

    type is;
    std::string bytes{};
    std::size_t freed = 0;
};

class tcp_end {
public:
    using read_buffers = simulated_socket::read_buffers;
    using write_buffers = simulated_socket::write_buffers;

    /// It is closed until `open`.
    explicit tcp_end(world& simulation) noexcept : world_(simulation) {}

    void open() {
        is_open_ = true;
        is_broken_ = false;
        // Linux begins with the smaller buffer, and soon makes it larger.
        capacity_ = world_.choose_among("small socket buffer", 2) == 0 ? 256 * kib : 16 * kib;
    }

    bool is_open() const noexcept { return is_open_; }

    bool is_connected() const noexcept {
        return is_open_ && !is_broken_ && !(has_finished_ && has_peer_finished_);
    }

    bool is_full() const noexcept { return unread_by_peer_ >= capacity_; }

    std::size_t available() const noexcept { return received_.size() - read_so_far_; }

    void set_capacity(std::size_t size) noexcept { capacity_ = std::max(size, least_capacity); }

    // The socket's calls

    std::size_t read(read_buffers const& buffers, error_code& failure) {
        failure = is_open_ ? error_code() : boost::asio::error::bad_descriptor;
        if (failure || boost::asio::buffer_size(buffers) == 0) {
            return 0;
        }
        if (available() == 0) {
            failure = !is_readable()                   ? boost::asio::error::would_block
                      : untold_ && !has_peer_finished_ ? std::exchange(untold_, {})
                                                       : error_code(boost::asio::error::eof);
            return 0;
        }
        std::size_t const count =
            boost::asio::buffer_copy(buffers, boost::asio::buffer(received_) + read_so_far_);
        consume(count);
        return count;
    }

    std::size_t write(write_buffers const& buffers, error_code& failure) {
        std::size_t const wanted = boost::asio::buffer_size(buffers);
        failure = is_open_ ? error_code() : boost::asio::error::bad_descriptor;
        if (failure || wanted == 0) {
            return 0;
        }
        if (is_broken_ || has_finished_ || is_full()) {
            failure = !is_writable() ? boost::asio::error::would_block
                      : untold_      ? std::exchange(untold_, {})
                                     : error_code(boost::asio::error::broken_pipe);
            return 0;
        }
        std::size_t const most = std::min(wanted, capacity_ - unread_by_peer_);
        std::size_t const fewer = world_.choose_among("short write", most);
        std::string bytes(fewer != 0 ? fewer : most, '\0');
        std::size_t const count = boost::asio::buffer_copy(boost::asio::buffer(bytes), buffers);
        unread_by_peer_ += count;
        outgoing.push_back({tcp_packet::type::data, std::move(bytes)});
        return count;
    }

    void start_read(read_buffers buffers, responder waiter) {
        reads_.push_back({std::move(buffers), std::move(waiter)});
    }

    void start_write(write_buffers buffers, responder waiter) {
        writes_.push_back({std::move(buffers), std::move(waiter)});
    }

    /// Completes the operations that need not wait any longer.
    void serve() {
        serve(reads_, &tcp_end::is_readable, &tcp_end::read);
        serve(writes_, &tcp_end::is_writable, &tcp_end::write);
    }

    void cancel() {
        abort(reads_);
        abort(writes_);
    }

    void stop_reading() noexcept { has_stopped_reading_ = true; }

    void finish() {
        if (!is_broken_ && !std::exchange(has_finished_, true)) {
            outgoing.push_back({tcp_packet::type::finish});
        }
    }

    void close() {
        cancel();
        if (!std::exchange(is_open_, false) || is_broken_) {
            return;
        }
        if (resets_on_close || available() != 0) {
            answer_with_reset();
        } else {
            finish();
        }
    }

    // What the network does to it

    void receive(tcp_packet const& packet) {
        using type = tcp_packet::type;
        if (packet.is == type::reset) {
            reset();
        } else if (packet.is == type::window) {
            unread_by_peer_ -= packet.freed;
        } else if (is_broken_ || (!is_open_ && packet.is == type::data)) {
            answer_with_reset();
        } else {
            has_peer_finished_ = has_peer_finished_ || packet.is == type::finish;
            received_ += packet.bytes;
        }
    }

    void reset() noexcept {
        fail(has_peer_finished_ ? boost::asio::error::broken_pipe
                                : boost::asio::error::connection_reset);
    }

    /// Only the next read or write is told `why`.
    void fail(error_code const& why) noexcept {
        if (!std::exchange(is_broken_, true)) {
            untold_ = why;
        }
    }

    /// Closes without a word.
    void crash() {
        is_broken_ = true;
        close();
    }

    std::vector<tcp_packet> outgoing;
    bool resets_on_close = false;

private:
    static constexpr std::size_t kib = 1024;

    // A reader reports its progress in steps, which a full buffer must hold at least one of.
    static constexpr std::size_t window_step = kib;
    static constexpr std::size_t least_capacity = 4 * kib;

    template <class Buffers>
    struct operation {
        Buffers buffers;
        responder waiter;
    };

    bool is_readable() const noexcept {
        return available() != 0 || is_broken_ || has_peer_finished_ || has_stopped_reading_ ||
               !is_open_;
    }

    bool is_writable() const noexcept {
        return !is_full() || is_broken_ || has_finished_ || !is_open_;
    }

    template <class Buffers>
    void serve(std::list<operation<Buffers>>& pending, bool (tcp_end::*is_ready)() const noexcept,
               std::size_t (tcp_end::*transfer)(Buffers const&, error_code&)) {
        for (; !pending.empty(); pending.pop_front()) {
            auto& [buffers, waiter] = pending.front();
            if (!waiter.is_abandoned() && !(this->*is_ready)() &&
                boost::asio::buffer_size(buffers) != 0) {
                return;
            }
            // The buffers of an operation that was cancelled may be gone.
            error_code failure = boost::asio::error::operation_aborted;
            std::size_t const count = waiter.try_commit() ? (this->*transfer)(buffers, failure) : 0;
            if (failure) {
                waiter.fail(failure);
            } else {
                envelope_ptr result = make_envelope<bytes_moved>(
                    bytes_moved{count, std::is_same_v<Buffers, read_buffers>});
                result->is_notice = true;
                waiter.succeed(std::move(result));
            }
        }
    }

    template <class Operations>
    static void abort(Operations& pending) {
        for (auto& each : std::exchange(pending, {})) {
            each.waiter.fail(boost::asio::error::operation_aborted);
        }
    }

    void consume(std::size_t count) {
        read_so_far_ += count;
        if (read_so_far_ >= available()) {
            received_.erase(0, std::exchange(read_so_far_, 0));
        }
        unreported_ += count;
        if (unreported_ >= window_step && !is_broken_) {
            outgoing.push_back({tcp_packet::type::window, {}, std::exchange(unreported_, 0)});
        }
    }

    void answer_with_reset() {
        is_broken_ = true;
        outgoing.push_back({tcp_packet::type::reset});
    }

    world& world_;
    std::list<operation<read_buffers>> reads_;
    std::list<operation<write_buffers>> writes_;

    std::string received_;
    std::size_t read_so_far_ = 0;  // Of `received_`.
    std::size_t unreported_ = 0;   // Read, but in no window packet yet.
    std::size_t unread_by_peer_ = 0;
    std::size_t capacity_ = least_capacity;

    error_code untold_;
    bool is_open_ = false;
    bool is_broken_ = true;  // It knows of no connection, and answers packets with a reset.
    bool has_finished_ = false;
    bool has_peer_finished_ = false;
    bool has_stopped_reading_ = false;
};

}  // namespace isolates::detail
