// How a feature attaches itself to a cluster, which knows nothing of it.
#pragma once

#include <isolates/scheduler/time.hpp>
#include <isolates/transport/wire/detail/attachments.hpp>

#include <functional>
#include <memory>
#include <string>

namespace isolates::detail {

/// What a service needs to know of its node's place in the cluster.
struct member_settings {
    std::string cluster_name;
    std::string member_name;
    duration reconnect_window;
};

/// The cluster keeps it, and publishes its port, until the node leaves.
class cluster_service {
public:
    virtual ~cluster_service() = default;

    virtual std::string const& port_name() const noexcept = 0;
    virtual port_offer offer() = 0;

    /// Called once, inside the cluster's isolate.
    virtual void start() = 0;
};

using service_factory = std::function<std::shared_ptr<cluster_service>(member_settings const&)>;

}  // namespace isolates::detail
