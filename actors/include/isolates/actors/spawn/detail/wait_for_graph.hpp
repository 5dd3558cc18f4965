// Which actors have long been waiting for which. There is one graph in a process, since a cycle may
// pass through several runtimes.
//
// It only gives hints: a wait may have ended without having been removed yet. See cycle_finder.hpp.
#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/scheduler/detail/immortal.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

namespace isolates::detail {

/// The handler of `waiter` is suspended until `blocker` answers a request.
struct actor_wait {
    cell_ref waiter;
    cell_ref blocker;
    bool is_held_back = false;  ///< The request is not being handled yet.
    std::uint64_t serial = 0;   ///< Later waits have higher ones.
};

/// Any thread may use it.
class wait_for_graph {
public:
    ISOLATES_VISIBLE static wait_for_graph& instance() noexcept {
        static immortal<wait_for_graph> const the_graph;
        return *the_graph;
    }

    /// Gives `wait` its serial. The caller keeps its two cells alive until `remove`.
    ISOLATES_COLD void add(actor_wait& wait) {
        std::lock_guard const lock(mutex_);
        wait.serial = ++serials_;
        try {
            node& waiter = node_of(*wait.waiter);
            node& blocker = node_of(*wait.blocker);
            waiter.edges[forward].emplace(wait.serial, edge{&blocker, wait.is_held_back});
            blocker.edges[backward].emplace(wait.serial, edge{&waiter, wait.is_held_back});
        } catch (...) {
            remove_locked(wait);
            throw;
        }
    }

    ISOLATES_COLD void remove(actor_wait const& wait) noexcept {
        std::lock_guard const lock(mutex_);
        remove_locked(wait);
    }

    /// A cycle that begins with `first`, in which each blocker is the next waiter. It is empty if
    /// there is none, or if `first` has been removed.
    ISOLATES_COLD std::vector<actor_wait> cycle_through(actor_wait const& first) {
        std::lock_guard const lock(mutex_);
        auto const waiter = nodes_.find(first.waiter.get());
        if (waiter == nodes_.end() || !waiter->second.edges[forward].contains(first.serial)) {
            return {};
        }
        node& blocker = nodes_.at(first.blocker.get());
        if (&blocker == &waiter->second) {
            return {first};
        }

        // Either walk alone would give the answer, so taking turns costs twice the shorter one.
        // That keeps a long line of waits near linear, in whichever order they are added.
        ++searches_;
        std::array<walk, 2> walks{walk(forward, blocker, waiter->second, searches_),
                                  walk(backward, waiter->second, blocker, searches_)};
        for (std::size_t turn = 0;; turn = 1 - turn) {
            if (!walks[turn].step()) {
                return walks[turn].cycle_with(first);
            }
        }
    }

private:
    /// From a waiter to its blockers, and the reverse.
    enum direction : std::uint8_t { forward, backward };

    struct node;

    struct edge {
        node* other;
        bool is_held_back;
    };

    using edge_map = std::map<std::uint64_t, edge>;  // By serial, so that searches are repeatable.

    struct node {
        isolate_cell* cell = nullptr;
        std::array<edge_map, 2> edges;
        std::array<std::uint64_t, 2> last_search{};
    };

    /// A depth-first search that follows one edge at a time.
    class walk {
    public:
        walk(direction way, node& start, node& goal, std::uint64_t search)
            : way_(way), goal_(&goal), search_(search) {
            enter(start);
        }

        /// Returns false if it has reached the goal, or has nowhere left to go.
        bool step() {
            auto& [from, next] = path_.back();
            if (next == from->edges[way_].end()) {
                path_.pop_back();
                return !path_.empty();
            }
            node& reached = *(next++)->second.other;
            if (&reached == goal_) {
                return false;
            }
            if (reached.last_search[way_] != search_) {
                enter(reached);
            }
            return true;
        }

        /// For a walk whose `step` has returned false. The result is empty if it found no cycle.
        std::vector<actor_wait> cycle_with(actor_wait const& first) const {
            std::vector<actor_wait> cycle;
            if (!path_.empty()) {
                cycle.push_back(first);
                for (std::size_t i = 0; i < path_.size(); ++i) {
                    cycle.push_back(taken_at(path_[way_ == forward ? i : path_.size() - 1 - i]));
                }
            }
            return cycle;
        }

    private:
        struct position {
            node* from;
            edge_map::const_iterator next;
        };

        void enter(node& reached) {
            reached.last_search[way_] = search_;
            path_.push_back({&reached, reached.edges[way_].begin()});
        }

        actor_wait taken_at(position const& passed) const noexcept {
            auto const& [serial, taken] = *std::prev(passed.next);
            std::array const ends{passed.from->cell, taken.other->cell};
            return {ends[way_], ends[1U - way_], taken.is_held_back, serial};
        }

        direction way_;
        node* goal_;
        std::uint64_t search_;
        std::vector<position> path_;
    };

    node& node_of(isolate_cell& cell) {
        node& found = nodes_[&cell];
        found.cell = &cell;
        return found;
    }

    void remove_locked(actor_wait const& wait) noexcept {
        for (direction const way : {forward, backward}) {
            auto const end = nodes_.find((way == forward ? wait.waiter : wait.blocker).get());
            if (end != nodes_.end()) {
                auto& edges = end->second.edges;
                edges[way].erase(wait.serial);
                if (edges[forward].empty() && edges[backward].empty()) {
                    nodes_.erase(end);
                }
            }
        }
    }

    std::mutex mutex_;  // Guards all below.
    std::map<isolate_cell*, node> nodes_;
    std::uint64_t serials_ = 0;
    std::uint64_t searches_ = 0;
};

}  // namespace isolates::detail
