// How a feature attaches itself to a cluster, which knows nothing of it.
#pragma once

#include <isolates/scheduler/time.hpp>
#include <isolates/transport/wire/detail/attachments.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace isolates::detail {

/// What a service needs to know of its node's place in the cluster.
struct member_settings {
    std::string cluster_name;
    std::string member_name;
    duration reconnect_window;
    duration patience;
};

struct service_port {
    std::string name;
    port_offer offer;
};

/// The cluster keeps it, and publishes its ports, until it is removed or the node has left.
class cluster_service {
public:
    virtual ~cluster_service() = default;

    /// Called once. They are published in this order.
    virtual std::vector<service_port> ports() = 0;

    // The rest is called inside the cluster's isolate.

    virtual void start() = 0;

    /// The node is about to leave. Its farewell waits while `token` is kept, which must not be
    /// beyond `deadline`.
    virtual void prepare_to_leave(time_point /*deadline*/,
                                  std::shared_ptr<void const> const& /*token*/) {}

    /// The others no longer count this node as a member. It may be called again, and while the
    /// isolate ends.
    virtual void on_farewell() noexcept {}
};

using service_factory = std::function<std::shared_ptr<cluster_service>(member_settings const&)>;

}  // namespace isolates::detail
