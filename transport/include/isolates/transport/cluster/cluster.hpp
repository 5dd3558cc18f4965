#pragma once

#include <isolates/actors/control/detail/listeners.hpp>
#include <isolates/transport/cluster/detail/rendezvous.hpp>
#include <isolates/transport/cluster/member.hpp>
#include <isolates/transport/links/detail/directory.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace isolates {

namespace detail {

struct route_request {
    std::string name;                  ///< The members that publish this are the candidates.
    std::string remote_name;           ///< The port to reach at the one that is chosen.
    std::optional<std::uint64_t> key;  ///< A hash. Without one, they take turns.
    std::span<message_codec const> codecs;
};

/// What a `cluster` needs of its `cluster_cell`. Every member may be called from any thread.
class cluster_interface : public isolate_cell {
public:
    using isolate_cell::isolate_cell;

    virtual std::vector<member> list_members() = 0;
    virtual void add_listener(send_port<member_notice> const& port) = 0;
    virtual void remove_listener(any_sender const& port) noexcept = 0;
    virtual port_ref open_route(route_request wanted) = 0;
};

}  // namespace detail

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
        auto const directory = open<detail::lookup_request<send_port<Ms...>>>(
            std::move(name), std::string(detail::directory_name));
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
        return open<Ms...>(name, name);
    }

    /// The same, but each message goes to the member that owns `key` at that time. Nodes that see
    /// the same members agree on that, and a join or a leave moves only that member's share of the
    /// keys. It is cheap enough to make for each message.
    template <class... Ms>
    send_port<Ms...> named_port(std::string const& name, std::string_view key) const {
        detail::require_port_name(name);
        return open<Ms...>(name, name, detail::portable_hash(key));
    }

private:
    friend detail::access;

    explicit cluster(detail::ref<detail::cluster_interface> cell) noexcept
        : inside_(std::move(cell)) {}

    template <class... Ms>
    send_port<Ms...> open(std::string name, std::string remote_name,
                          std::optional<std::uint64_t> key = std::nullopt) const {
        return detail::access::make<send_port<Ms...>>(cell().open_route(
            {std::move(name), std::move(remote_name), key, detail::codecs_of<Ms...>()}));
    }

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
