// Whether the work of a set of isolates has settled, told from outside while it runs.
//
// Surveys read the isolates one by one, so a message could slip from one that has yet to be read to
// one that has been passed. But then the sender's `has_sent` is set, or the sender is still busy,
// or it has exited and the count has changed. So take a run of surveys that finds nobody who has
// sent, joined or left, and sees each isolate idle at least once. It proves that all the work is
// done that there was at its beginning. What timers and sockets have begun since then has stayed
// inside its isolate. No moment is needed at which all are idle.
#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/shutdown/detail/isolate_set.hpp>

#include <cstdint>

namespace isolates::detail {

/// What the shutdowns note in `cell_view::marks`.
enum class mark : std::uint8_t {
    seen_idle = 1,        ///< In the current run of surveys.
    has_ever_sent = 2,    ///< To another isolate.
    is_active = 4,        ///< It has been busy or has sent, late in the shutdown.
    was_in_turn = 8,      ///< At the last survey before its kill.
    told_to_stop = 16,    ///< Whether or not it has ports.
    told_if_unused = 32,  ///< See `make_conditional_stop`.
    told_to_die = 64,
    named_as_stuck = 128,
};

inline bool has_mark(isolate_cell const& cell, mark which) noexcept {
    return (cell.view.marks & static_cast<std::uint8_t>(which)) != 0;
}

inline void set_mark(isolate_cell& cell, mark which, bool is_set = true) noexcept {
    auto const bit = static_cast<unsigned>(which);
    cell.view.marks =
        static_cast<std::uint8_t>(is_set ? cell.view.marks | bit : cell.view.marks & ~bit);
}

/// The findings of one survey.
struct shutdown_survey {
    /// `begins_run` says that earlier surveys don't count.
    void read(isolate_cell& cell, shutdown_kind reader, bool begins_run) noexcept {
        using activity = isolate_cell::activity;
        using state = cell_view::state;

        activity const seen = cell.observe();
        state const status = cell.view.status.load(std::memory_order_relaxed);
        auto const own = static_cast<unsigned>(reader);
        auto const others = static_cast<std::uint8_t>(~own);
        bool const has_sent =
            (cell.view.has_sent.fetch_and(others, std::memory_order_relaxed) & own) != 0;
        bool const is_idle = seen == activity::parked && status == state::idle &&
                             !cell.runtime().simulation->delays_anything_for(cell);

        if (seen == activity::suspended_with_new_jobs && status == state::idle) {
            cell.nudge();  // Only the isolate can tell whether they are mail.
        }
        if (!has_mark(cell, mark::told_to_die)) {
            set_mark(cell, mark::was_in_turn, status == state::in_turn);
        }
        if (is_idle || begins_run) {
            set_mark(cell, mark::seen_idle, is_idle);
        }
        if (has_sent) {
            set_mark(cell, mark::has_ever_sent);
        }
        if (notes_activity && (has_sent || !is_idle)) {
            set_mark(cell, mark::is_active);
        }
        ++left;
        all_were_idle &= has_mark(cell, mark::seen_idle);
        is_steady &= !has_sent;
    }

    bool is_settled() const noexcept { return all_were_idle && is_steady; }

    bool notes_activity = false;
    std::size_t left = 0;
    bool all_were_idle = true;
    bool is_steady = true;  ///< Nobody has sent, joined or left.
};

}  // namespace isolates::detail
