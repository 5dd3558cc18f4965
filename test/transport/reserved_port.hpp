#pragma once

#include <isolates/transport/streams/detail/system.hpp>

#include <arpa/inet.h>

#include <string>

namespace harness {

/// A port of 127.0.0.1 that a server can take again and again, and nobody else meanwhile.
class reserved_port {
public:
    reserved_port() {
        int const yes = 1;
        sockaddr_in address{};
        address.sin_family = AF_INET;
        address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        socklen_t length = sizeof address;
        auto* const any = reinterpret_cast<sockaddr*>(&address);

        ::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
        isolates::detail::checked_call(::bind(socket_.get(), any, length), "bind");
        isolates::detail::checked_call(::getsockname(socket_.get(), any, &length), "getsockname");
        place_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    }

    std::string const& place() const { return place_; }

private:
    isolates::detail::descriptor socket_ = isolates::detail::open_socket(AF_INET);
    std::string place_;
};

}  // namespace harness
