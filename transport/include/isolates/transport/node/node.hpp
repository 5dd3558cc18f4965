#pragma once

#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/transport/links/link.hpp>
#include <isolates/transport/node/node_options.hpp>
#include <isolates/transport/streams/certificate_error.hpp>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace isolates {

struct cluster_options;

namespace detail {

class node_state;

/// Begins an asynchronous operation whose code is in an `.ipp` file.
using operation_start = std::function<void(completion_ptr)>;

/// <isolates/transport/cluster.hpp> specializes it.
template <class Options, class = void>
struct cluster_joining {
    static_assert(sizeof(Options*) == 0,
                  "isolates: to join a cluster, include "
                  "<isolates/transport/cluster.hpp> and link isolates::nats");
};

}  // namespace detail

/// A runtime's presence among other processes: the ports that it publishes, the addresses that it
/// listens on, and its links.
///
/// Its members may be called from any thread. While it listens or has a link, the runtime's `join`
/// does not return; a shutdown closes the links last, after all that was sent has left. Destroying
/// the node closes them as `link::close` does, without waiting.
class node {
public:
    /// In the current isolate's runtime. Throws `usage_error` for options that can't work, and
    /// `system_error` for a file that can't be used, or a certificate that is not valid now.
    explicit node(node_options const& options = {});

    /// The same from outside an isolate.
    explicit node(runtime& rt, node_options const& options = {});

    node(node&&) noexcept = default;

    node& operator=(node&& other) noexcept {
        node replaced(std::move(other));
        inside_.swap(replaced.inside_);
        return *this;
    }

    ~node();

    std::string const& name() const;

    /// Takes calls at `tls://HOST:PORT` or `unix://PATH`, until the node closes. Port 0 is any free
    /// one. A socket file that a dead process has left is replaced.
    ///
    /// Completes with `(error_code, std::string)`: the URL that it listens on.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_listen(std::string url, Token&& token = {}) {
        return start<std::string>(initiate_listen(std::move(url)), std::forward<Token>(token));
    }

    /// Makes a link to the node at `tls://HOST:PORT` or `unix://PATH`. With `tls://NAME@HOST:PORT`,
    /// that node must have the name; otherwise a certificate must be for `HOST`.
    ///
    /// Completes with `(error_code, link)` after one attempt. See `transport_error` for the
    /// failures. From then on the link reconnects by itself. Each host name is looked up on a
    /// thread of its own, so a slow one delays nothing else.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_connect(std::string url, Token&& token = {}) {
        return start<link>(initiate_connect(std::move(url)), std::forward<Token>(token));
    }

    /// Joins the cluster on the NATS servers at `nats://HOST:PORT, ...`, or the one that a
    /// `cluster_options` describes, until the node closes. The node needs a name, and a key or
    /// certificates. Needs <isolates/transport/cluster.hpp>.
    ///
    /// Completes with `(error_code, cluster)` once the members have had time to answer. See
    /// `cluster_error` and `certificate_category` for the failures. From then on it reconnects by
    /// itself, for ever.
    template <class Options = cluster_options, class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_join_cluster(Options&& where, Token&& token = {}) {
        return detail::cluster_joining<std::decay_t<Options>>::start(
            *state(), std::forward<Options>(where), std::forward<Token>(token));
    }

    /// Lets every peer reach `port` as `name`, for those of its types that are wire messages, until
    /// it is unpublished or closes. That keeps an actor alive. Throws `system_error` with
    /// `name_taken` if an open port has the name. No two types of a port may have the same wire
    /// name; that does not compile. A message that this program does not know or can't decode
    /// becomes a dead letter that names its type and its sender.
    template <class... Ms>
    void publish(std::string const& name, send_port<Ms...> const& port) {
        static_assert(detail::has_wire_message(messages<Ms...>{}),
                      "isolates: no type of this port can come from another process; give them a "
                      "`static constexpr std::string_view wire_name`");
        publish_offer(name, detail::offer_of(port));
    }

    template <class A>
    void publish(std::string const& name, actor_ref<A> const& actor) {
        publish(name, actor.port());
    }

    /// Returns whether a port had the name. Peers that have looked it up keep it. The members of
    /// a cluster are told at once, and what they have sent until they hear is still delivered: for
    /// that the node keeps the port for its `patience`.
    bool unpublish(std::string_view name);

    /// Has `port` sent a `link_notice` for each change of each link, those of callers too.
    void add_state_listener(send_port<link_notice> const& port);

    /// Notices of earlier changes may still arrive.
    void remove_state_listener(detail::any_sender const& port);

    /// Stops listening, unpublishes every name, and leaves its clusters, whose members finish what
    /// they had sent. It waits up to `grace` for the requests under way, in both directions, to be
    /// answered, and then closes its links. Until then it can make calls over all of them. A link
    /// refuses new requests with `closed` meanwhile, unless it waits for the peer itself.
    ///
    /// Completes with `(error_code)`, which is `timed_out` if anything was cut off. Cancelling
    /// abandons the wait, not the shutdown. A request by name gets `unknown_name` meanwhile, and
    /// one that crosses the link's closing gets `disconnected`.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_shutdown(duration grace, Token&& token = {}) {
        return start<void>(initiate_shutdown(grace), std::forward<Token>(token));
    }

private:
    friend detail::access;

    std::shared_ptr<detail::node_state> const& state() const {
        if (!inside_) {
            detail::throw_usage_error("a node", "was used after it had been moved from");
        }
        return inside_;
    }

    void publish_offer(std::string const& name, detail::port_offer offer);
    detail::operation_start initiate_listen(std::string url) const;
    detail::operation_start initiate_connect(std::string url) const;
    detail::operation_start initiate_shutdown(duration grace) const;

    template <class Result, class Token>
    static auto start(detail::operation_start begin, Token&& token) {
        return detail::async_operation<detail::result_of_envelope<Result>>(
            std::move(begin), std::forward<Token>(token));
    }

    std::shared_ptr<detail::node_state> inside_;
};

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/node/detail/node.ipp>
#endif
