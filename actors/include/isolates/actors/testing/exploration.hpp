#pragma once

#include <isolates/actors/testing/trace.hpp>

#include <cstddef>
#include <ostream>
#include <string>

namespace isolates::testing {

/// What an exploration equals unless it has failed.
inline constexpr struct passed_t {
    friend std::ostream& operator<<(std::ostream& out, passed_t) { return out << "passed"; }
} passed;

/// The result of `explore` or `replay`. Printing a failed one gives all that is needed to go on.
struct exploration {
    std::size_t runs = 0;  ///< Up to and including the first that failed.

    /// Whether every order was tried, but for those that differ only in independent steps. The
    /// search assumes that steps affect each other only through queues and the clock. The other
    /// strategies use their share of the runs whether or not it finishes.
    bool exhaustive = false;

    /// Whether a replay failed because the code no longer takes the steps of its schedule.
    bool diverged = false;

    std::string error{};       ///< Why the run failed; empty if none did.
    std::string schedule{};    ///< What `replay` and `ISOLATES_REPLAY` take.
    std::size_t switches = 0;  ///< How often that schedule switches between agents.
    testing::trace trace{};    ///< Of the run that failed or was replayed.

    bool failed() const noexcept { return !error.empty(); }

    bool operator==(passed_t) const noexcept { return !failed(); }

    friend std::ostream& operator<<(std::ostream& out, exploration const& shown) {
        if (!shown.failed()) {
            return out << "passed " << shown.runs << (shown.runs == 1 ? " run" : " runs")
                       << (shown.exhaustive ? ", which tried every order" : "");
        }
        out << "failed in run " << shown.runs << ": " << shown.error
            << (shown.error.ends_with('\n') ? "" : "\n");
        testing::trace const& steps = shown.trace;
        constexpr std::size_t most_shown = 200;
        testing::trace head{{steps.entries.begin(),
                             steps.entries.begin() + static_cast<std::ptrdiff_t>(std::min(
                                                         most_shown, steps.entries.size()))}};
        head.omitted = steps.omitted + steps.entries.size() - head.entries.size();
        return out << "\nWhat arrived, in order:\n"
                   << head << "\n```mermaid\n"
                   << head.mermaid()
                   << "```\n\nTo run just this again: ISOLATES_REPLAY=" << shown.schedule << '\n';
    }
};

}  // namespace isolates::testing
