#pragma once

#include <isolates/actors/ports/send_port.hpp>
#include <isolates/transport/cluster/detail/cluster_service.hpp>
#include <isolates/transport/cluster/member.hpp>
#include <isolates/transport/wire.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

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

    /// The service that the cluster has under `key`, or else a new one. A cluster that has ended
    /// neither keeps nor starts that.
    virtual std::shared_ptr<cluster_service> use_service(std::string const& key,
                                                         service_factory const& make) = 0;

    /// Adds a service, or returns false if the key is taken. Throws `system_error` with
    /// `node_closed` if the node has begun to leave.
    virtual bool add_service(std::string const& key, service_factory const& make) = 0;

    /// Unpublishes its ports.
    virtual void remove_service(std::string const& key) noexcept = 0;
};

template <class... Ms>
send_port<Ms...> open_route(cluster_interface& through, std::string name, std::string remote_name,
                            std::optional<std::uint64_t> key = std::nullopt) {
    return access::make<send_port<Ms...>>(
        through.open_route({std::move(name), std::move(remote_name), key, codecs_of<Ms...>()}));
}

}  // namespace isolates::detail
