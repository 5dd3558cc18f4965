#pragma once

#include <isolates/transport/streams/detail/byte_stream.hpp>
#include <isolates/transport/testing/detail/node_location.hpp>

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <utility>

namespace isolates::detail {

/// Two queues of bytes between two ends. While there is no route, what has been sent since stays on
/// its way, as it does in a network whose cable is out.
struct simulated_pipe {
    struct direction {
        std::deque<std::byte> bytes;
        std::size_t arrived = 0;  // How many of them can be read.
        bool is_ended = false;
        bool end_has_arrived = false;
        bool is_open = true;      // Whether bytes pass.
        bool is_refused = false;  // Whether they would reach a machine that has restarted since.
        bool is_reset = false;
        std::shared_ptr<ready_signal> reader = std::make_shared<ready_signal>();
    };

    void find_routes(machine_table const& machines) {
        for (std::size_t to = 0; to < 2; ++to) {
            node_location const& from = nodes[1 - to];
            directions[to].is_open = from.can_send_to(nodes[to], machines);
            directions[to].is_refused =
                nodes[to].has_crashed() && from.has_route_to(nodes[to], machines);
        }
        carry();
    }

    void carry() noexcept {
        for (std::size_t to = 0; to < 2; ++to) {
            direction& each = directions[to];
            if (each.arrived == each.bytes.size() && each.is_ended == each.end_has_arrived) {
                continue;
            }
            if (each.is_open) {
                each.arrived = each.bytes.size();
                each.end_has_arrived = each.is_ended;
                each.reader->notify();
            } else if (direction& back = directions[1 - to]; each.is_refused && !back.is_reset) {
                back.is_reset = true;
                back.reader->notify();
            }
        }
    }

    std::array<node_location, 2> nodes{};
    std::shared_ptr<std::uint64_t> bytes_sent =
        std::make_shared<std::uint64_t>(0);  // Of the network.
    std::array<direction, 2> directions{};   // Each is read by the node of its index.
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
                      : in_.is_reset      ? boost::asio::error::connection_reset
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

/// The two ends of `pipe`. The default one is in no network, and always has a route.
inline std::pair<stream_ptr, stream_ptr>
ends_of(std::shared_ptr<simulated_pipe> const& pipe = std::make_shared<simulated_pipe>()) {
    return {std::make_unique<simulated_stream>(pipe, 0),
            std::make_unique<simulated_stream>(pipe, 1)};
}

}  // namespace isolates::detail
