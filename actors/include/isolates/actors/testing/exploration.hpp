#pragma once

#include <isolates/actors/testing/trace.hpp>

#include <cstddef>
#include <map>
#include <ostream>
#include <string>
#include <utility>

namespace isolates::testing {

/// What an exploration equals unless it has failed.
inline constexpr struct passed_t {
    friend std::ostream& operator<<(std::ostream& out, passed_t) { return out << "passed"; }
} passed;

/// The result of `explore` or `replay`. Printing a failed one gives all that is needed to go on.
struct exploration {
    std::size_t runs = 0;  ///< Up to and including the first that failed.

    /// Whether every order was tried that has no fault and no stall longer than `stall`, but for
    /// those that differ only in independent steps. The search assumes that steps affect each other
    /// only through queues and the clock. The other strategies use their share of the runs whether
    /// or not it finishes.
    bool exhaustive = false;

    /// Whether a replay failed because the code no longer takes the steps of its schedule.
    bool diverged = false;

    std::string error{};       ///< Why the run failed; empty if none did.
    std::string schedule{};    ///< What `replay` and `ISOLATES_REPLAY` take.
    std::size_t switches = 0;  ///< How often that schedule switches between agents.
    testing::trace trace{};    ///< Of the run that failed or was replayed.

    duration stall{};  ///< How far a timer could go ahead of work that was ready.

    /// If all runs passed: in how many each fault was injected, by its label. A request that was
    /// raced with its timeout counts as "a timeout".
    std::map<std::string, std::size_t> faults{};

    bool failed() const noexcept { return !error.empty(); }

    bool operator==(passed_t) const noexcept { return !failed(); }

    friend std::ostream& operator<<(std::ostream& out, exploration const& shown) {
        if (!shown.failed()) {
            out << "passed " << shown.runs << (shown.runs == 1 ? " run" : " runs");
            if (shown.exhaustive) {
                out << ", which tried every order that has no fault and no stall of more than "
                    << detail::printing::time_text(shown.stall);
            }
            char const* separator = "; injected: ";
            for (auto const& [label, count] : shown.faults) {
                out << std::exchange(separator, ", ") << label << " in " << count;
            }
            return out;
        }
        out << "failed in run " << shown.runs << ": " << shown.error
            << (shown.error.ends_with('\n') ? "" : "\n");
        testing::trace const brief = shown.trace.abridged();
        return out << "\nWhat arrived, in order:\n"
                   << brief << "\n```mermaid\n"
                   << brief.mermaid()
                   << "```\n\nTo run just this again: ISOLATES_REPLAY=" << shown.schedule << '\n';
    }
};

}  // namespace isolates::testing
