#pragma once

#include <isolates/transport/cluster/detail/cluster_service.hpp>
#include <isolates/transport/control/detail/callbacks.hpp>
#include <isolates/transport/node/detail/node_state.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// A cluster's services.
class service_table {
public:
    /// `node` must last until `close`.
    service_table(isolate_cell& home, node_state& node, std::string const& cluster_name)
        : home_(home),
          self_{cluster_name, node.setup.links.own.name, node.setup.links.reconnect_window,
                node.setup.links.peer_timeout},
          node_(&node) {}

    // Any thread. See `cluster_interface`.

    std::shared_ptr<cluster_service> use(std::string const& key, service_factory const& make) {
        std::lock_guard const lock(mutex_);
        if (auto const found = services_.find(key); found != services_.end()) {
            return found->second.service;
        }
        std::shared_ptr<cluster_service> made = make(self_);
        if (node_ != nullptr) {
            start_locked(key, made);
        }
        return made;
    }

    bool add(std::string const& key, service_factory const& make) {
        std::lock_guard const lock(mutex_);
        if (is_leaving_) {
            throw_transport_error(transport_error::node_closed);
        }
        if (services_.contains(key)) {
            return false;
        }
        start_locked(key, make(self_));
        return true;
    }

    void remove(std::string const& key) noexcept {
        entries::node_type removed;  // Released after the lock.
        std::lock_guard const lock(mutex_);
        removed = services_.extract(key);
        if (!removed) {
            return;
        }
        for (std::string const& name : removed.mapped().port_names) {
            try {
                node_->unpublish(name);
            } catch (std::bad_alloc const&) {
                node_->names->remove(name);
            }
        }
    }

    // Inside the cluster

    void prepare_to_leave(time_point deadline, drain_token const& token) {
        for_each_leaving([&](cluster_service& each) { each.prepare_to_leave(deadline, token); });
    }

    void on_farewell() noexcept {
        for_each_leaving([](cluster_service& each) { each.on_farewell(); });
    }

    void close() noexcept {
        entries ended;  // Released after the lock.
        std::unique_lock lock(mutex_);
        ended.swap(services_);
        node_state const* const node = std::exchange(node_, nullptr);
        lock.unlock();

        for (auto const& [key, each] : ended) {
            for (std::string const& name : each.port_names) {
                node->names->remove(name);
            }
        }
    }

private:
    struct entry {
        std::shared_ptr<cluster_service> service;
        std::vector<std::string> port_names{};
    };

    using entries = std::map<std::string, entry>;

    void start_locked(std::string const& key, std::shared_ptr<cluster_service> const& made) {
        entry& added = services_.emplace(key, entry{made}).first->second;
        for (service_port& each : made->ports()) {
            node_->names->add(added.port_names.emplace_back(each.name), std::move(each.offer));
        }
        call_inside(home_, [made] { made->start(); });
    }

    template <class Call>
    void for_each_leaving(Call call) {
        std::lock_guard const lock(mutex_);
        is_leaving_ = true;
        for (auto const& [key, each] : services_) {
            call(*each.service);
        }
    }

    isolate_cell& home_;
    member_settings const self_;

    std::mutex mutex_;  // Guards all below.
    node_state* node_;  // Null once closed.
    entries services_;
    bool is_leaving_ = false;
};

}  // namespace isolates::detail
