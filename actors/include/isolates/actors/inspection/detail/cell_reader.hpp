// The two ways to read an isolate from outside.
//
// An isolate's figures are atomics and constants, which any thread may read at any time. Reading
// its queues and its resources would race with its handlers, so only the owner of its strand may do
// that. `cell_reader` borrows a parked strand, which runs none of the isolate's code. A busy
// isolate has to be asked instead; see status_requests.hpp.
#pragma once

#include <isolates/actors/control/detail/pauses.hpp>
#include <isolates/actors/control/detail/relay.hpp>
#include <isolates/actors/core/detail/time_spent.hpp>
#include <isolates/actors/inspection/isolate_info.hpp>
#include <isolates/actors/placement/group.hpp>
#include <isolates/actors/shutdown/detail/stop_roles.hpp>
#include <isolates/actors/spawn/detail/mailbox.hpp>
#include <isolates/actors/state/memory.hpp>
#include <isolates/actors/supervision/detail/supervised_child.hpp>

#include <chrono>
#include <string_view>
#include <typeinfo>

namespace isolates::detail {

/// Null unless `cell` is an actor's.
inline mailbox const* mailbox_of(isolate_cell const& cell) noexcept {
    return dynamic_cast<mailbox const*>(&cell);
}

inline bool is_child_process(isolate_cell& cell) noexcept {
    return relay::of(cell) != nullptr;
}

/// Whether `cell` is a link, a listener or the like, to which the application has no handle.
inline bool is_internal(isolate_cell& cell) noexcept {
    return typeid(cell) != typeid(isolate_cell) && mailbox_of(cell) == nullptr &&
           !is_child_process(cell);
}

inline std::chrono::nanoseconds length_of(std::uint64_t ticks) noexcept {
    return duration::ticks(static_cast<duration::ticks::rep>(ticks));
}

/// The caller of each member must keep a reference to the cell, which may exit meanwhile.
class cell_reader {
public:
    /// Leaves out `mailbox` and `running_for`, which `survey` finds in other ways.
    static isolate_figures figures_of(isolate_cell& cell) noexcept {
        feature_list const& features = cell.features();
        isolate_figures seen{.id = cell.id(), .handled = cell.handled.get()};
        seen.is_supervisor = is_parent(cell);

        if (isolate_cell const* const supervisor = parent_of(cell)) {
            seen.supervisor = supervisor->id();
            seen.restarts = cell.features().find<child_role>()->restarts.get();
        }
        if (auto const* const spent = features.find<time_spent>()) {
            seen.busy = length_of(spent->busy.get());
            seen.longest_handler = length_of(spent->longest.get());
        }
        if (auto const* const memory = features.find<heap>()) {
            seen.heap = memory->used();
        }
        if (auto const* const paused = features.find<pauses>()) {
            seen.pauses = paused->count.get();
        }
        seen.state = state_of(cell, seen.pauses != 0);
        return seen;
    }

    static std::string_view group_of(isolate_cell& cell) {
        group const* const joined = detail::group_of(cell);
        return joined != nullptr ? joined->name() : std::string_view{};
    }

    /// Calls `read` as the owner of the cell's strand. Returns false if the strand is in use.
    template <class Read>
    static bool try_as_owner(isolate_cell& cell, Read read) {
        if (cell.is_current() || cell.is_simulated()) {
            read();  // A simulation has only the calling thread.
            return true;
        }
        if (!cell.try_borrow()) {
            return false;
        }
        borrow_guard const borrowed{cell};
        read();
        return true;
    }

    /// For assertions. A strand does not know its owner, so this only tells that there is one.
    static bool is_owned(isolate_cell const& cell) noexcept {
        return cell.is_current() || cell.is_simulated() ||
               cell.observe() == isolate_cell::activity::owned;
    }

private:
    /// Gives a borrowed strand back, and schedules the isolate if mail has arrived meanwhile.
    struct borrow_guard {
        ~borrow_guard() {
            if (cell.give_back() == wake::schedule) {
                cell.follow_up(wake::schedule);
            }
        }

        isolate_cell& cell;
    };

    static isolate_state state_of(isolate_cell const& cell, bool is_paused) noexcept {
        // Both relaxed: they are read for people, and lead to no other memory.
        auto const status = cell.view.status.load(std::memory_order_relaxed);
        bool const has_owner = cell.observe() == isolate_cell::activity::owned;

        if (!cell.in(cell_phase::live)) {
            return parent_of(cell) != nullptr && !has_owner ? isolate_state::restarting
                                                            : isolate_state::ending;
        }
        if (status == cell_view::state::in_turn) {
            return isolate_state::running;
        }
        if (is_paused) {
            return isolate_state::paused;
        }
        if (has_owner) {
            return isolate_state::ready;
        }
        return status == cell_view::state::has_work ? isolate_state::waiting : isolate_state::idle;
    }
};

}  // namespace isolates::detail
