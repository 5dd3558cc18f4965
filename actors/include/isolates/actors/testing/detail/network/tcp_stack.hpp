// The TCP of all machines of a simulation: who listens where, and who is connected.
#pragma once

#include <isolates/actors/testing/detail/network/tcp_sockets.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace isolates::detail {

/// A runtime service of a simulation. Used only on its one thread.
class tcp_stack final : public simulated_tcp,
                        public std::enable_shared_from_this<tcp_stack>,
                        connection_owner,
                        network_listener {
public:
    using connection_list = std::vector<std::shared_ptr<tcp_connection>>;

    static tcp_stack& of(runtime_state& runtime) {
        auto& stack = static_cast<tcp_stack&>(*runtime.services.use<simulated_tcp, tcp_stack>());
        if (!stack.machines_) {
            stack.machines_ = machine_table::of(runtime);
            stack.machines_->add_listener(stack);
            stack.machines_->simulation().log.show_fields(messages<bytes_moved>{});
        }
        return stack;
    }

    tcp_stack() = default;
    tcp_stack(tcp_stack const&) = delete;
    tcp_stack& operator=(tcp_stack const&) = delete;

    ~tcp_stack() override {
        if (machines_) {
            machines_->remove_listener(*this);
        }
    }

    machine_table& machines() const noexcept { return *machines_; }

    std::unique_ptr<simulated_acceptor> listen(tcp_endpoint at) override {
        note_socket_call(runtime());
        machine const& host = machines_->current();
        if (machines_->find(at.address().to_string()) != &host) {
            throw boost::system::system_error(EADDRNOTAVAIL, boost::system::system_category(),
                                              "bind");
        }
        if (at.port() == 0) {
            at.port(free_port(host));
        }
        auto const collides = [&](tcp_acceptor const* each) {
            return &each->host == &host && (covers(each->address, at) || covers(at, each->address));
        };
        if (at.port() == 0 || std::ranges::any_of(listening_, collides)) {
            throw boost::system::system_error(boost::asio::error::address_in_use, "bind");
        }
        return std::make_unique<tcp_acceptor>(runtime(), shared_from_this(), listening_, host, at);
    }

    void start_connect(std::string const& host, boost::asio::ip::port_type port,
                       completion_ptr waiting) override {
        note_socket_call(runtime());
        responder waiter = open_reply(runtime(), std::move(waiting));
        machine const& from = machines_->current();
        machine const* const to = machines_->find(host);

        error_code is_a_name;
        auto address = boost::asio::ip::make_address(host, is_a_name);
        if (is_a_name && to == nullptr) {
            waiter.fail(boost::asio::error::host_not_found);
            return;
        }
        if (is_a_name && host != "localhost") {
            address = to->address;
        } else if (address.is_unspecified()) {
            address = loopback_like(address);
        }

        auto const made = std::make_shared<tcp_connection>(as_owner(), *machines_, next_id_++);
        made->client.host = &from;
        made->client.address = {address.is_loopback() ? loopback_like(address) : from.address,
                                free_port(from)};
        made->server.host = to;
        made->server.address = {address, port};
        connections_.emplace(made->id, made);
        made->connect(std::move(waiter));
    }

    /// Oldest first.
    connection_list established() const {
        connection_list found = all();
        std::erase_if(found, [](auto const& each) { return !each->is_established(); });
        return found;
    }

private:
    static constexpr unsigned first_free_port = 49'152;
    static constexpr unsigned free_ports = 65'536 - first_free_port;

    runtime_state& runtime() const noexcept { return *machines_->simulation().runtime; }

    connection_owner& as_owner() noexcept { return *this; }

    static boost::asio::ip::address loopback_like(boost::asio::ip::address const& other) {
        return boost::asio::ip::make_address(other.is_v6() ? "::1" : "127.0.0.1");
    }

    /// Whether a listener at `bound` takes calls to `called`. One at "::" takes IPv4 too.
    static bool covers(tcp_endpoint const& bound, tcp_endpoint const& called) noexcept {
        bool const takes_any = bound.address().is_unspecified() &&
                               (bound.address().is_v6() || called.address().is_v4());
        return bound.port() == called.port() && (takes_any || bound.address() == called.address());
    }

    /// Zero if listeners have them all.
    boost::asio::ip::port_type free_port(machine const& host) {
        for (unsigned left = free_ports; left > 0; --left) {
            unsigned const port = first_free_port + ports_given_++ % free_ports;
            if (std::ranges::none_of(listening_, [&](tcp_acceptor const* each) {
                    return &each->host == &host && each->address.port() == port;
                })) {
                return static_cast<boost::asio::ip::port_type>(port);
            }
        }
        return 0;
    }

    /// A copy, since using one may remove it.
    connection_list all() const {
        connection_list listed;
        for (auto const& [id, each] : connections_) {
            listed.push_back(each);
        }
        return listed;
    }

    std::unique_ptr<tcp_socket> socket_for(tcp_connection& connection, tcp_connection::side& own) {
        return std::make_unique<tcp_socket>(runtime(), shared_from_this(), connection, own);
    }

    bool admit(tcp_connection& calling) override {
        tcp_connection::side& called = calling.server;
        auto const found = std::ranges::find_if(listening_, [&](tcp_acceptor const* each) {
            return &each->host == called.host && covers(each->address, called.address);
        });
        if (found == listening_.end()) {
            return false;
        }
        called.end.open();
        (*found)->admit(socket_for(calling, called));
        return true;
    }

    void hand_over(tcp_connection& connected, responder waiter) override {
        static_cast<void>(waiter.try_commit());
        answer_with(waiter, as_public(socket_for(connected, connected.client)));
    }

    void forget(tcp_connection& ended) noexcept override { connections_.erase(ended.id); }

    void on_crash(machine const& crashed) override {
        for (auto const& each : all()) {
            each->crash(crashed);
        }
        for (tcp_acceptor* const each : tcp_acceptor::list(listening_)) {
            if (error_code ignored; &each->host == &crashed) {
                std::ignore = each->close(ignored);
            }
        }
    }

    void on_routes_changed() override {
        for (auto const& each : all()) {
            each->update();
        }
    }

    std::shared_ptr<machine_table> machines_;
    tcp_acceptor::list listening_;
    std::map<std::uint64_t, std::shared_ptr<tcp_connection>> connections_;
    std::uint64_t next_id_ = 0;
    unsigned ports_given_ = 0;
};

}  // namespace isolates::detail
