// Carries the packets between two ends, in order and in virtual time. A packet that has no route
// waits for one, as if it were being sent again, until its sender gives up.
#pragma once

#include <isolates/actors/testing/detail/network/machines.hpp>
#include <isolates/actors/testing/detail/network/tcp_end.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <list>
#include <memory>
#include <utility>

namespace isolates::detail {

class tcp_connection;

/// What a connection needs of the stack that owns it.
class connection_owner {
public:
    /// The client's first packet has arrived. Returns whether somebody listens.
    virtual bool admit(tcp_connection& calling) = 0;

    /// The client is connected, and `waiter` needs its socket.
    virtual void hand_over(tcp_connection& connected, responder waiter) = 0;

    /// Both ends are closed.
    virtual void forget(tcp_connection& ended) noexcept = 0;

protected:
    connection_owner() = default;
    ~connection_owner() = default;
};

class tcp_connection final : alarm, public std::enable_shared_from_this<tcp_connection> {
public:
    struct flight {
        tcp_packet packet;
        time_point due;
    };

    struct side {
        tcp_end end;
        machine const* host = nullptr;  ///< Null for an address that nobody has.
        tcp_endpoint address{};
        std::list<flight> sent{};
    };

    tcp_connection(connection_owner& owner, machine_table const& machines, std::uint64_t number)
        : id(number),
          client{tcp_end(machines.simulation())},
          server{tcp_end(machines.simulation())},
          owner_(owner),
          machines_(machines),
          world_(machines.simulation()) {}

    tcp_connection(tcp_connection const&) = delete;
    tcp_connection& operator=(tcp_connection const&) = delete;
    ~tcp_connection() { world_.disarm(*this); }

    side& peer_of(side const& one) noexcept { return &one == &client ? server : client; }

    bool is_established() const noexcept {
        return !connecting_ && (client.end.is_connected() || server.end.is_connected());
    }

    void connect(responder waiter) {
        connecting_ = std::move(waiter);
        client.end.open();
        client.end.outgoing.push_back({tcp_packet::type::open});
        update();
    }

    /// Acts on whatever has changed in an end or a route.
    void update() {
        auto const kept = shared_from_this();
        time_point next = time_point::max();
        for (side* const each : {&client, &server}) {
            each->end.serve();
            for (tcp_packet& packet : std::exchange(each->end.outgoing, {})) {
                send(*each, std::move(packet));
            }
            next = std::min(next, next_event_of(*each));
        }

        bool const is_over = !client.end.is_open() && !server.end.is_open();
        is_over || next == time_point::max() ? world_.disarm(*this) : world_.arm(*this, next);
        if (is_over) {
            owner_.forget(*this);
        }
    }

    /// As a firewall does that has forgotten the connection.
    void reset() {
        for (side* const each : {&client, &server}) {
            each->sent.clear();
            each->end.reset();
        }
        update();
    }

    void crash(machine const& crashed) {
        for (side* const each : {&client, &server}) {
            if (each->host == &crashed) {
                crash(*each);
            }
        }
        update();
    }

    std::uint64_t const id;
    side client;
    side server;

private:
    using type = tcp_packet::type;

    static constexpr std::chrono::microseconds latency{100};
    static constexpr std::chrono::milliseconds delay_step{1};
    static constexpr std::size_t most_delay_steps = 5;

    // When Linux gives up, with its default numbers of retries.
    static constexpr std::chrono::seconds connect_timeout{127};
    static constexpr std::chrono::seconds send_timeout{924};

    void send(side& from, tcp_packet packet) {
        time_point due = world_.now() + latency;
        if (packet.is != type::window) {
            auto const steps = world_.choose_among("network delay in ms", most_delay_steps + 1);
            due += static_cast<int>(steps) * delay_step;
        }
        due = from.sent.empty() ? due : std::max(due, from.sent.back().due);

        if (std::size_t const first =
                world_.choose_among("short read at the peer", packet.bytes.size())) {
            from.sent.push_back({{type::data, packet.bytes.substr(0, first)}, due});
            packet.bytes.erase(0, first);
            due += latency;
        }
        from.sent.push_back({std::move(packet), due});
    }

    bool has_route(side const& from) {
        machine const* const to = peer_of(from).host;
        return from.host != nullptr && to != nullptr && machines_.can_reach(*from.host, *to);
    }

    /// When the next packet arrives, or else when `from` gives up.
    time_point next_event_of(side const& from) {
        if (!from.sent.empty() && has_route(from)) {
            return from.sent.front().due;
        }
        for (auto const& [packet, due] : from.sent) {
            if (packet.is != type::window && packet.is != type::reset) {
                return due + (packet.is == type::open ? connect_timeout : send_timeout);
            }
        }
        return time_point::max();
    }

    void ring() noexcept override {
        auto const kept = shared_from_this();
        if (connecting_.is_abandoned()) {
            stop_connecting(boost::asio::error::operation_aborted);
        }
        for (side* const each : {&client, &server}) {
            while (next_event_of(*each) <= world_.now()) {
                has_route(*each) ? deliver_next(*each) : give_up(*each);
            }
        }
        update();
    }

    void deliver_next(side& from) {
        tcp_packet const packet = std::move(from.sent.front().packet);
        from.sent.pop_front();

        if (packet.is == type::open && client.end.is_open() && owner_.admit(*this)) {
            server.end.outgoing.push_back({type::accept});
        } else if (&from == &server && connecting_ && packet.is == type::accept) {
            owner_.hand_over(*this, std::move(connecting_));
        } else if (&from == &server && connecting_) {
            stop_connecting(boost::asio::error::connection_refused);
        } else {
            peer_of(from).end.receive(packet);
        }
    }

    void give_up(side& from) {
        from.sent.clear();
        from.end.fail(boost::asio::error::timed_out);
        if (&from == &client && connecting_) {
            stop_connecting(boost::asio::error::timed_out);
        }
    }

    void stop_connecting(error_code const& why) {
        connecting_.fail(why);
        client.end.close();
    }

    void crash(side& victim) {
        victim.end.crash();
        if (&victim == &client) {
            connecting_.fail(boost::asio::error::operation_aborted);
        }
        if (!victim.sent.empty() &&
            (!has_route(victim) || world_.choose_among("last packets lost", 2) != 0)) {
            victim.sent.clear();
        }

        // TCP probes a peer that has no room, so one that waits for room will learn of the crash.
        if (tcp_end& peer = peer_of(victim).end; peer.is_connected() && peer.is_full()) {
            peer.outgoing.push_back({type::data});
        }
    }

    connection_owner& owner_;
    machine_table const& machines_;
    world& world_;
    responder connecting_;
};

}  // namespace isolates::detail
