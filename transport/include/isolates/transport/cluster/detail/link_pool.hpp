#pragma once

#include <isolates/transport/cluster/detail/member_table.hpp>
#include <isolates/transport/cluster/detail/stream_multiplexer.hpp>
#include <isolates/transport/links/detail/directory.hpp>
#include <isolates/transport/node/detail/node_state.hpp>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>

namespace isolates::detail {

/// The links that this node has dialled: at most one for each member, made by the first send. It
/// also knows those that members have dialled, to end them with their callers.
class link_pool {
public:
    /// `driver` belongs to `home`, and is requested when a port has room again, or has closed.
    link_pool(isolate_cell& home, pump& driver, member_table& members, stream_multiplexer& streams,
              duration idle_timeout) noexcept
        : home_(home),
          driver_(driver),
          members_(members),
          streams_(streams),
          idle_timeout_(idle_timeout) {}

    // Any thread

    /// Each link keeps a copy of `kept`.
    void open(std::shared_ptr<node_state> node, stream_multiplexer::lease kept) noexcept {
        std::lock_guard const lock(mutex_);
        node_ = std::move(node);
        lease_ = std::move(kept);
    }

    /// Makes no more links. Those that there are go on until they end.
    void close() noexcept {
        std::shared_ptr<node_state> node;  // These two are released after the lock.
        stream_multiplexer::lease kept;
        std::lock_guard const lock(mutex_);
        node.swap(node_);
        kept.swap(lease_);
    }

    /// The port for `name` at that member, on another link than `stale` has. Null if there is none,
    /// and the pool has closed or the member has gone.
    ref<remote_port> port_for(member_record const& to, std::string const& name,
                              remote_port const* stale = nullptr) {
        std::lock_guard const lock(mutex_);
        auto known = links_.find(std::tie(to.id, to.who.name));
        if (known != links_.end() && stale != nullptr &&
            known->second.cell.get() == &stale->owner()) {
            links_.erase(std::exchange(known, links_.end()));
        }
        if (known == links_.end()) {
            // Under the lock, so `follow` finds each link that is made before a member goes.
            if (!node_ || !members_.has(to)) {
                return nullptr;
            }
            peer_link made{dial_locked(to)};
            port_at(made, std::string(directory_name));
            known = links_.emplace(member_key(to.id, to.who.name), std::move(made)).first;
        }
        return port_at(known->second, name);
    }

    // Inside the cluster

    void add_caller(random_id const& from, ref<link_cell> accepted) {
        callers_.emplace(from, std::move(accepted));
        driver_.request();  // For `forget_ended_links`.
    }

    /// Does to a member's links what its coming or going calls for.
    void follow(member_table::change const& happened) {
        member_record const& member = *happened.record;
        if (happened.state == member_state::lost) {
            lost_[member.who.name] = member.id;
        } else if (auto const earlier = lost_.extract(member.who.name);
                   earlier && earlier.mapped() != member.id) {
            end_links_with(earlier.mapped(), member.who.name);
        }

        forget_unpublished(member);
        ref<link_cell> const dialled = find(member.id, member.who.name);
        if (dialled && happened.state == member_state::left) {
            dialled->close_by(time_point::max());  // The member's own grace period limits the wait.
        } else if (dialled && happened.state == member_state::joined) {
            dialled->close_if_down();  // Sends wait for a new link, and would fail on this one.
        }
    }

    bool has_link_to(member_key const& member) {
        std::lock_guard const lock(mutex_);
        return links_.contains(member);
    }

    void forget_ended_links() noexcept {
        std::erase_if(callers_, [](auto const& each) { return each.second->has_exited(); });

        std::lock_guard const lock(mutex_);
        std::erase_if(links_, [](auto const& each) {
            return each.second.ports.begin()->second->is_closed();
        });
        std::erase_if(lost_, [&](auto const& each) {
            auto const& [name, id] = each;
            return !callers_.contains(id) && !links_.contains(std::tie(id, name));
        });
    }

    void clear() noexcept {
        callers_.clear();
        std::lock_guard const lock(mutex_);
        links_.clear();
    }

private:
    struct peer_link {
        ref<link_cell> cell;

        /// Never empty: the directory's stays, to show when the link has ended.
        std::map<std::string, ref<remote_port>> ports{};
    };

    /// Nobody else has the pool's ports, so nobody waits at them but the cluster.
    class room_watcher final : public port_watchers {
    public:
        room_watcher(isolate_cell& home, pump& driver) noexcept : home_(&home), driver_(driver) {}

        void on_room() noexcept override { driver_.request(); }
        void on_close() noexcept override { driver_.request(); }

    private:
        cell_ref home_;
        pump& driver_;
    };

    ref<remote_port> port_at(peer_link& dialled, std::string const& name) {
        if (auto const found = dialled.ports.find(name); found != dialled.ports.end()) {
            return found->second;
        }
        ref<remote_port> const made = dialled.cell->named_port(name);
        call_inside(made->owner(),
                    [made, watcher = make_owned<room_watcher>(home_, driver_)]() mutable {
                        watcher->on_room();  // For whatever has happened until now.
                        if (!made->is_closed()) {
                            made->watchers = std::move(watcher);
                        }
                    });
        return dialled.ports[name] = made;
    }

    ref<link_cell> dial_locked(member_record const& to) {
        link_settings settings = node_->setup.links;
        settings.dial = [&streams = streams_, tls = node_->setup.tls, kept = lease_,
                         id = to.id](std::size_t, which_key key) {
            stream_ptr plain = streams.dial(id, kept);  // A simulation has no TLS.
            return tls ? tls->secure_as_caller(std::move(plain), key) : std::move(plain);
        };
        settings.key = to.key;
        settings.own.wanted_name = to.who.name;
        settings.reconnect = reconnect_policy::until_overdue;
        settings.on_demand = demand_settings{to.limits, idle_timeout_};
        if (to.who.name == settings.own.name) {
            settings.own.node = make_random_id(*node_->runtime);  // Or it would refuse itself.
        }
        return node_->open_link("link to member \"" + printable(to.who.name) + '"',
                                std::move(settings));
    }

    ref<link_cell> find(random_id const& id, std::string const& name) {
        std::lock_guard const lock(mutex_);
        auto const found = links_.find(std::tie(id, name));
        return found != links_.end() ? found->second.cell : nullptr;
    }

    void forget_unpublished(member_record const& member) {
        std::lock_guard const lock(mutex_);
        if (auto const found = links_.find(std::tie(member.id, member.who.name));
            found != links_.end()) {
            std::erase_if(found->second.ports, [&](auto const& each) {
                return each.first != directory_name &&
                       !std::ranges::binary_search(member.who.published, each.first);
            });
        }
    }

    /// For a member that has been replaced. Its ports close with the links.
    void end_links_with(random_id const& id, std::string const& name) {
        if (ref<link_cell> const dialled = find(id, name)) {
            dialled->close();
        }
        for (auto [each, end] = callers_.equal_range(id); each != end; ++each) {
            if (each->second->peer_name() == name) {
                each->second->close();
            }
        }
        streams_.cut(id);
    }

    isolate_cell& home_;
    pump& driver_;
    member_table& members_;
    stream_multiplexer& streams_;
    duration const idle_timeout_;

    // The cluster's own.
    std::multimap<random_id, ref<link_cell>> callers_;
    std::map<std::string, random_id> lost_;  // The lost members that still have a link, by name.

    std::mutex mutex_;  // Guards all below.
    std::shared_ptr<node_state> node_;
    stream_multiplexer::lease lease_;
    std::map<member_key, peer_link, std::less<>> links_;
};

}  // namespace isolates::detail
