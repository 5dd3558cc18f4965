#pragma once

#include <isolates/transport/node/detail/network.hpp>
#include <isolates/transport/node/detail/socket_acceptor.hpp>
#include <isolates/transport/node/detail/tls_credentials.hpp>
#include <isolates/transport/streams/detail/tcp_stream.hpp>

#include <memory>
#include <utility>

namespace isolates::detail {

/// TLS over TCP, and unix sockets between processes of one user.
class socket_network final : public network {
public:
    /// `credentials` may be null if TLS is not used.
    explicit socket_network(std::shared_ptr<tls_credentials> credentials) noexcept
        : credentials_(std::move(credentials)) {}

    stream_ptr dial(node_address const& to, std::size_t attempt, which_key key) override {
        if (to.is_unix()) {
            return same_user_only(connect_to_path(to.path));
        }
        return credentials_->secure_as_caller(
            std::make_unique<tcp_stream>(schedules(), to.host, to.port, attempt), key);
    }

    std::unique_ptr<acceptor> listen(node_address const& at, accept_handler on_caller) override {
        auto accept = [this, is_unix = at.is_unix(), on_caller = std::move(on_caller)](
                          descriptor socket, std::string const& from) {
            if (is_unix) {
                on_caller(same_user_only(std::move(socket)), from);
                return;
            }
            send_without_delay(socket);
            auto plain = std::make_unique<socket_stream>(schedules(), std::move(socket));
            on_caller(credentials_->secure_as_called(std::move(plain)), from);
        };
        return std::make_unique<socket_acceptor>(at, std::move(accept));
    }

private:
    static scheduler& schedules() noexcept { return current_cell->schedules(); }

    static stream_ptr same_user_only(descriptor socket) {
        if (credentials_of_peer(socket.get()).uid != ::geteuid()) {
            throw_transport_error(transport_error::not_authenticated);
        }
        return std::make_unique<socket_stream>(schedules(), std::move(socket));
    }

    std::shared_ptr<tls_credentials> credentials_;
};

}  // namespace isolates::detail
