#pragma once

#include <isolates/transport/streams/detail/byte_stream.hpp>

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <utility>

namespace isolates::detail {

/// Two queues of bytes between two ends. While it is blocked, what has been sent since stays on its
/// way, as it does in a network whose cable is out.
struct simulated_pipe {
    struct direction {
        std::deque<std::byte> bytes;
        std::size_t arrived = 0;  // How many of them can be read.
        bool is_ended = false;
        bool end_has_arrived = false;
        std::shared_ptr<ready_signal> reader = std::make_shared<ready_signal>();
    };

    void carry() noexcept {
        for (direction& each : directions) {
            if (!is_blocked &&
                (each.arrived != each.bytes.size() || each.is_ended != each.end_has_arrived)) {
                each.arrived = each.bytes.size();
                each.end_has_arrived = each.is_ended;
                each.reader->notify();
            }
        }
    }

    std::array<direction, 2> directions;
    std::array<std::string, 2> nodes;
    std::shared_ptr<std::uint64_t> bytes_sent;  // Of the whole network.
    bool is_blocked = false;
};

class simulated_stream final : public byte_stream {
public:
    simulated_stream(std::shared_ptr<simulated_pipe> pipe, std::size_t end) noexcept
        : byte_stream(pipe->directions[end].reader),
          pipe_(std::move(pipe)),
          in_(pipe_->directions[end]),
          out_(pipe_->directions[1 - end]) {}

    ~simulated_stream() override { close_output(); }

    std::size_t read(std::span<std::byte> room, boost::system::error_code& outcome) override {
        std::size_t const count = std::min(room.size(), in_.arrived);
        auto const last = in_.bytes.begin() + static_cast<std::ptrdiff_t>(count);
        std::copy(in_.bytes.begin(), last, room.begin());
        in_.bytes.erase(in_.bytes.begin(), last);
        in_.arrived -= count;

        outcome = {};
        if (in_.arrived == 0) {
            outcome = in_.end_has_arrived ? boost::system::error_code(boost::asio::error::eof)
                                          : boost::asio::error::would_block;
        }
        return count;
    }

    std::size_t write(byte_span bytes) override {
        out_.bytes.insert(out_.bytes.end(), bytes.begin(), bytes.end());
        *pipe_->bytes_sent += bytes.size();
        pipe_->carry();
        return bytes.size();
    }

    void close_output() noexcept override {
        out_.is_ended = true;
        pipe_->carry();
    }

private:
    std::shared_ptr<simulated_pipe> pipe_;
    simulated_pipe::direction& in_;
    simulated_pipe::direction& out_;
};

}  // namespace isolates::detail
