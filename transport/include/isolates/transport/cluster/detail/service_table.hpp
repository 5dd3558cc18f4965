#pragma once

#include <isolates/transport/cluster/detail/cluster_service.hpp>
#include <isolates/transport/control/detail/callbacks.hpp>
#include <isolates/transport/node/detail/node_state.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace isolates::detail {

/// A cluster's services. Every member may be called from any thread.
class service_table {
public:
    service_table(isolate_cell& home, node_state const& node, std::string const& cluster_name)
        : home_(home),
          self_{cluster_name, node.setup.links.own.name, node.setup.links.reconnect_window},
          names_(node.names) {}

    /// See `cluster_interface::use_service`.
    std::shared_ptr<cluster_service> use(std::string const& key, service_factory const& make) {
        std::lock_guard const lock(mutex_);
        if (auto const found = services_.find(key); found != services_.end()) {
            return found->second;
        }
        std::shared_ptr<cluster_service> made = make(self_);
        if (names_) {
            services_.emplace(key, made);
            names_->add(made->port_name(), made->offer());
            call_inside(home_, [made] { made->start(); });
        }
        return made;
    }

    void close() noexcept {
        decltype(services_) ended;  // Released after the lock.
        std::unique_lock lock(mutex_);
        ended.swap(services_);
        auto const names = std::exchange(names_, nullptr);
        lock.unlock();

        for (auto const& [key, each] : ended) {
            names->remove(each->port_name());
        }
    }

private:
    isolate_cell& home_;
    member_settings const self_;

    std::mutex mutex_;                                    // Guards all below.
    std::shared_ptr<node_state::published_ports> names_;  // Null once closed.
    std::map<std::string, std::shared_ptr<cluster_service>> services_;
};

}  // namespace isolates::detail
