// Finds actors whose suspended handlers wait for each other's replies.
//
// A busy actor blocks another if a request from that one's handler is held back in it, or is the
// one that it is handling. A short while after holding one back, it sends a probe to each actor
// that it blocks, which passes it on to those that it blocks in turn. A probe that comes back to
// its origin has gone round a cycle. Of the cycle's requests that are held back, the one in the
// actor with the lowest id fails, so all probes of one cycle agree.
//
// A handler that takes over a `request<M>` blocks nobody, for it may have left the answer to a
// timer or to another isolate. Such a cycle is left to its timeouts.
#pragma once

#include <isolates/actors/async/detail/deadlines.hpp>
#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/core/detail/control_request.hpp>
#include <isolates/actors/core/detail/letter.hpp>

#include <algorithm>
#include <chrono>
#include <list>
#include <string>
#include <vector>

namespace isolates::detail {

/// Where memory runs out, a cycle is left to its timeouts.
class cycle_finder final : public feature, timed {
public:
    static constexpr feature_key key = feature_key::cycles;

    explicit cycle_finder(isolate_cell& cell) noexcept : feature(key), cell_(cell) {}

    /// Null unless the current actor has ever blocked another.
    static cycle_finder* find() noexcept { return current_cell->features().find<cycle_finder>(); }

    static void on_held_back(letter& mail) noexcept {
        with_finder_for(mail, [&](cycle_finder& finder) {
            finder.held_.push_back(&mail);
            if (!finder.is_linked()) {
                deadlines::of(finder.cell_).add(finder, patience);
            }
        });
    }

    /// A coroutine handler has `mail` until `on_handled`.
    static void on_handling(letter& mail) noexcept {
        with_finder_for(mail, [&](cycle_finder& finder) { finder.handling_ = &mail; });
    }

    void on_handled() noexcept {
        handling_ = nullptr;
        update();
    }

    /// `mail` was the oldest that was held back.
    void on_released(letter& mail) noexcept {
        if (!held_.empty() && held_.front() == &mail) {
            held_.pop_front();
            update();
        }
    }

    void on_given_up() noexcept {
        held_.clear();
        update();
    }

private:
    static constexpr std::chrono::milliseconds patience{20};

    struct link {
        cell_ref blocker;
        bool holds_back;  // The request of the next link's actor.
    };

    struct probe {
        std::uint64_t serial;
        std::vector<link> path;
    };

    static isolate_cell* blocked_by(letter* mail) noexcept {
        responder* const caller = mail != nullptr ? mail->caller() : nullptr;
        return caller != nullptr ? caller->blocked_actor() : nullptr;
    }

    template <class Use>
    static void with_finder_for(letter& mail, Use use) noexcept {
        try {
            if (blocked_by(&mail) != nullptr) {
                auto& finder = current_cell->features().find_or_make<cycle_finder>(*current_cell);
                use(finder);
                finder.update();
            }
        } catch (std::bad_alloc const&) {
        }
    }

    /// Calls `use(finder)` inside `cell`.
    template <class Use>
    static void send_to(isolate_cell& cell, Use use) {
        auto serve = [use = std::move(use)](isolate_cell& reached) mutable {
            try {
                if (cycle_finder* const finder = find(); finder != nullptr && reached.is_live()) {
                    use(*finder);
                }
            } catch (std::bad_alloc const&) {
            }
        };
        cell.post_control(*make_control(nullptr, std::move(serve)).release());
    }

    void update() noexcept {
        // Relaxed: the probe of a cycle's last link sets out long after all the others are made.
        blocks_actors_.store(handling_ != nullptr || !held_.empty(), std::memory_order_relaxed);
        if (held_.empty() && is_linked()) {
            deadlines::of(cell_).remove(*this);
        }
    }

    void expire() override {
        send_to(cell_,
                [serial = next_serial()](cycle_finder& finder) { finder.visit({serial, {}}); });
    }

    void visit(probe arrived) {
        constexpr std::size_t most_remembered = 64;
        if (std::find(seen_.begin(), seen_.end(), arrived.serial) != seen_.end()) {
            return;
        }
        if (seen_.size() == most_remembered) {
            seen_.erase(seen_.begin());
        }
        seen_.push_back(arrived.serial);

        arrived.path.push_back({&cell_, false});
        follow(arrived, blocked_by(handling_));
        arrived.path.back().holds_back = true;
        for (letter* const mail : held_) {
            follow(arrived, blocked_by(mail));
        }
    }

    /// Any thread may ask. Relaxed: see `update`.
    static bool blocks_actors(isolate_cell& cell) noexcept {
        auto const* const finder = cell.features().find<cycle_finder>();
        return finder != nullptr && finder->blocks_actors_.load(std::memory_order_relaxed);
    }

    static void follow(probe const& passed, isolate_cell* blocked) {
        if (blocked == passed.path.front().blocker) {
            break_cycle(passed.path);
        } else if (blocked != nullptr && blocks_actors(*blocked)) {
            send_to(*blocked, [copy = passed](cycle_finder& finder) mutable {
                finder.visit(std::move(copy));
            });
        }
    }

    static void break_cycle(std::vector<link> cycle) {
        auto const fails_sooner = [](link const& a, link const& b) {
            return a.holds_back != b.holds_back ? a.holds_back : a.blocker->id() < b.blocker->id();
        };
        std::rotate(cycle.begin(), std::min_element(cycle.begin(), cycle.end(), fails_sooner),
                    cycle.end());
        cell_ref const holder = cycle.front().blocker;
        send_to(*holder,
                [cycle = std::move(cycle)](cycle_finder& finder) { finder.fail_request(cycle); });
    }

    /// @pre This actor is the first of `cycle`.
    void fail_request(std::vector<link> const& cycle) noexcept {
        isolate_cell const& asker = *cycle[1 % cycle.size()].blocker;
        auto const found = std::find_if(held_.begin(), held_.end(),
                                        [&](letter* mail) { return blocked_by(mail) == &asker; });
        if (found == held_.end()) {
            return;  // Another probe was first.
        }
        cell_.runtime().reports.report(diagnostic_kind::deadlock, asker.id(), [&] {
            std::string text = "deadlock: " + asker.describe() + " waits for " + cell_.describe();
            for (std::size_t i = cycle.size() - 1; i > 0; --i) {
                text += ", which waits for " + cycle[i].blocker->describe();
            }
            return text + "; the first of these requests fails";
        });
        (*found)->is_void = true;
        (*found)->caller()->fail(error::deadlock);
    }

    isolate_cell& cell_;
    std::atomic<bool> blocks_actors_{false};
    std::list<letter*> held_;  // Those that block an actor, oldest first.
    letter* handling_ = nullptr;
    std::vector<std::uint64_t> seen_;
};

}  // namespace isolates::detail
