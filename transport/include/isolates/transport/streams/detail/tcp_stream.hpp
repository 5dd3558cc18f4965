#pragma once

#include <isolates/transport/streams/detail/host_lookup.hpp>
#include <isolates/transport/streams/detail/socket_stream.hpp>

#include <boost/asio/ip/tcp.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace isolates::detail {

/// A link batches by itself, so nothing is gained by the system's waiting for more.
inline void send_without_delay(descriptor const& socket) noexcept {
    int const on = 1;
    ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

/// Looks a host up, and connects to the first of its addresses that does not refuse.
class tcp_stream final : public byte_stream {
public:
    /// Each `attempt` begins with another address, so that one which never answers is not final.
    tcp_stream(scheduler& schedules, std::string const& host, std::uint16_t port,
               std::size_t attempt)
        : scheduler_(schedules),
          lookup_(host, [this] { ready->notify(); }),
          port_(port),
          first_address_(attempt) {}

    std::size_t read(std::span<std::byte> room, boost::system::error_code& outcome) override {
        while (socket_ || connect_next(outcome)) {
            std::size_t const count = socket_->read(room, outcome);
            if (has_connected_ || !outcome || outcome == boost::asio::error::would_block) {
                return count;
            }
            last_failure_ = outcome;
            socket_.reset();
            ready->notify();  // For what is waiting to be written.
        }
        return 0;
    }

    std::size_t write(byte_span bytes) override {
        std::size_t const count = socket_ ? socket_->write(bytes) : 0;
        has_connected_ = has_connected_ || count != 0;
        return count;
    }

    void close_output() noexcept override {
        if (socket_) {
            socket_->close_output();
        }
    }

private:
    using tcp = boost::asio::ip::tcp;

    /// Returns false, with the reason, if there is no address to try.
    bool connect_next(boost::system::error_code& outcome) {
        auto const found = lookup_.outcome();
        if (!found) {
            outcome = boost::asio::error::would_block;
            return false;
        }
        while (tried_ < found->addresses.size()) {
            try {
                std::size_t const next = (first_address_ + tried_++) % found->addresses.size();
                connect({found->addresses[next], port_});
                return true;
            } catch (boost::system::system_error const& failed) {
                last_failure_ = failed.code();
            }
        }
        outcome = found->failure ? found->failure : last_failure_;
        return false;
    }

    void connect(tcp::endpoint const& address) {
        descriptor socket = open_socket(address.protocol().family());
        send_without_delay(socket);
        if (::connect(socket.get(), address.data(), static_cast<socklen_t>(address.size())) != 0 &&
            errno != EINPROGRESS) {
            throw boost::system::system_error(last_system_error());
        }
        socket_.emplace(scheduler_, std::move(socket), ready);
    }

    scheduler& scheduler_;
    host_lookup const lookup_;
    std::uint16_t const port_;
    std::size_t const first_address_;
    std::size_t tried_ = 0;
    boost::system::error_code last_failure_;
    std::optional<socket_stream> socket_;
    bool has_connected_ = false;
};

}  // namespace isolates::detail
