#pragma once

#include <isolates/actors/control/detail/listeners.hpp>
#include <isolates/actors/patterns/topics.hpp>
#include <isolates/transport/cluster/detail/cluster_entities.hpp>
#include <isolates/transport/cluster/detail/cluster_interface.hpp>
#include <isolates/transport/cluster/detail/cluster_topics.hpp>
#include <isolates/transport/cluster/detail/rendezvous.hpp>
#include <isolates/transport/cluster/member.hpp>
#include <isolates/transport/links/detail/directory.hpp>

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace isolates {

/// A handle to the cluster that a node has joined: who else is there, and the ports that they
/// publish. Each node has its own view, and a partition leaves each side with its own members.
///
/// It is sendable within its process, and may be used from any thread. Dropping it leaves nothing;
/// closing the node does. Using an empty one throws `usage_error`.
class cluster {
public:
    cluster() = default;

    explicit operator bool() const noexcept { return inside_ != nullptr; }

    friend bool operator==(cluster const&, cluster const&) = default;

    /// Those that this node can hear, and itself, by name. Empty once it has left.
    std::vector<member> members() const { return cell().list_members(); }

    /// Has `port` sent a `member_notice`: `joined` for each present member, and then each change.
    void add_member_listener(send_port<member_notice> const& port) const {
        cell().add_listener(port);
    }

    /// Notices of earlier changes may still arrive.
    void remove_member_listener(detail::any_sender const& port) const {
        cell().remove_listener(port);
    }

    /// Asks a member that publishes `name` for that very port. If several do, they take turns. The
    /// port outlasts cuts of the connection, and closes when that node has left or restarted.
    ///
    /// Completes with `(error_code, send_port<Ms...>)`: `unknown_name` if no member has the name,
    /// `unknown_message` if the port lacks one of `Ms`, and otherwise as a request does.
    template <class... Ms, class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_lookup(std::string name, Token&& token = {}) const {
        auto const asked = detail::make_lookup<Ms...>(name);
        auto const directory = detail::open_route<detail::lookup_request<send_port<Ms...>>>(
            cell(), std::move(name), std::string(detail::directory_name));
        auto start = detail::message_factory::request(directory, asked, default_request_timeout);
        start.prepared.mail->is_notice = true;  // A name that is not there is no dead letter.
        return detail::async_operation<detail::result_of_envelope<send_port<Ms...>>>(
            std::move(start), std::forward<Token>(token));
    }

    /// A port that gives each message to the next of the members that publish `name` at that time,
    /// passing over those that are full or cut off. While there is none, a request fails with
    /// `unknown_name`, and any message becomes a dead letter.
    template <class... Ms>
    send_port<Ms...> named_port(std::string const& name) const {
        detail::require_port_name(name);
        return detail::open_route<Ms...>(cell(), name, name);
    }

    /// The same, but each message goes to the member that owns `key` at that time. Nodes that see
    /// the same members agree on that, and a join or a leave moves only that member's share of the
    /// keys. It is cheap enough to make for each message.
    template <class... Ms>
    send_port<Ms...> named_port(std::string const& name, std::string_view key) const {
        detail::require_port_name(name);
        return detail::open_route<Ms...>(cell(), name, name, detail::portable_hash(key));
    }

    /// The topics of that name, which reach the subscribers of all members that call this too. `M`
    /// needs a `wire_name`. Each call gives the same topics, and they keep their subscriptions
    /// until the node leaves; after that they reach no other member. Throws `usage_error` unless
    /// `name` has 1 to 200 bytes, or if this node uses it with another type.
    ///
    /// A member is sent only what it has a subscriber for, so a subscription takes a moment to
    /// reach the others; `topics::async_flush` waits for that. A message that a full link or a lost
    /// member can't take is a dead letter at the publisher, and one that finds a subscriber full is
    /// a dead letter at the subscriber's node.
    template <class M>
    isolates::topics<M> topics(std::string const& name) const {
        return detail::open_topics<M>(cell(), name);
    }

    /// As `entity_options::cluster`, it spreads the keys over the members that host entities of
    /// that name. Their messages need a `wire_name` to reach another member.
    ///
    /// Keys are handed over when a set is made or shut down, and when its node is shut down with a
    /// grace period. No request fails by that, and each sender's order is kept, provided that the
    /// hosts hear each other. Otherwise a key may have two entities, and only a store keeps them
    /// from both acting.
    ///
    /// Making the set throws `usage_error` if its store is exclusive, or this member has a set of
    /// that name, and `system_error` with `node_closed` if the node has begun to leave.
    template <std::same_as<entity_placer> Placer>  // Only programs with entities compile it.
    operator Placer() const {
        return detail::cluster_entities<Placer>::placer_for(cell());
    }

private:
    friend detail::access;

    explicit cluster(detail::ref<detail::cluster_interface> cell) noexcept
        : inside_(std::move(cell)) {}

    detail::cluster_interface& cell() const {
        if (!inside_) {
            detail::throw_usage_error("a cluster handle", "was used while empty");
        }
        inside_->runtime().simulation->on_direct_effect();
        return *inside_;
    }

    detail::ref<detail::cluster_interface> inside_;
};

template <>
struct is_sendable<cluster> : std::true_type {};

}  // namespace isolates
