#pragma once

#include <isolates/actors/control/detail/listeners.hpp>
#include <isolates/transport/links/detail/directory.hpp>
#include <isolates/transport/links/link_notice.hpp>

#include <string>
#include <utility>

namespace isolates {

namespace detail {

/// What a `link` needs of its `link_cell`. Every member may be called from any thread.
class link_interface : public isolate_cell {
public:
    using isolate_cell::isolate_cell;

    virtual std::string peer_name() const = 0;
    virtual ref<foreign_port> foreign_port_for(std::string const& name) = 0;
    virtual void add_listener(send_port<link_notice> port) noexcept = 0;
    virtual void remove_listener(port_ref port) noexcept = 0;
    virtual void close() noexcept = 0;
};

}  // namespace detail

/// A handle to a link with another node, which reconnects for as long as it is open.
///
/// It is sendable within its process, and may be used from any thread. Dropping it closes nothing.
/// Using an empty one throws `usage_error`.
class link {
public:
    link() = default;

    explicit operator bool() const noexcept { return inside_ != nullptr; }

    friend bool operator==(link const&, link const&) = default;

    /// The name that the other node gave when it last connected.
    std::string peer() const { return cell().peer_name(); }

    /// Asks for the port that the peer has published as `name`. The port outlasts cuts of the
    /// connection, and closes when the peer has restarted.
    ///
    /// Completes with `(error_code, send_port<Ms...>)`: `unknown_name` if there is none,
    /// `unknown_message` if it lacks one of `Ms`, and otherwise as a request does.
    template <class... Ms, class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_lookup(std::string name, Token&& token = {}) const {
        auto asked = detail::make_lookup<Ms...>(std::move(name));
        auto const directory =
            cell().foreign_port_for(std::string(detail::directory_name))->as<decltype(asked)>();
        return directory.async_request(moved(asked), std::forward<Token>(token));
    }

    /// A port for whatever the peer has published as `name` when a message arrives, also after it
    /// has restarted. If that is nothing, a request fails with `unknown_name`, and any message
    /// becomes a dead letter there.
    template <class... Ms>
    send_port<Ms...> named_port(std::string const& name) const {
        detail::require_port_name(name);
        return cell().foreign_port_for(name)->as<Ms...>();
    }

    /// Has `port` sent a `link_notice` for each change from now on, and one at once unless the link
    /// is connected.
    void add_state_listener(send_port<link_notice> port) const {
        detail::require_listener(port);
        cell().add_listener(std::move(port));
    }

    /// Notices of earlier changes may still arrive.
    void remove_state_listener(detail::any_sender const& port) const {
        cell().remove_listener(detail::access::inside(port));
    }

    /// Sends what has been accepted, and ends the link. It does not wait for replies.
    void close() const { cell().close(); }

private:
    friend detail::access;

    explicit link(detail::ref<detail::link_interface> cell) noexcept : inside_(std::move(cell)) {}

    detail::link_interface& cell() const {
        if (!inside_) {
            detail::throw_usage_error("a link handle", "was used while empty");
        }
        return *inside_;
    }

    detail::ref<detail::link_interface> inside_;
};

template <>
struct is_sendable<link> : std::true_type {};

}  // namespace isolates
