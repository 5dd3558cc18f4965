#pragma once

#include <isolates/actors/core/detail/text.hpp>
#include <isolates/actors/core/notices.hpp>

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace isolates {

/// An isolate that lost work in a shutdown.
struct killed_isolate {
    isolate_id id = 0;
    std::string name{};
    std::string why{};  ///< What was lost, as a phrase for people.
};

/// Names each isolate once whose mail was discarded, whose `on_stop` was skipped or failed, or
/// whose coroutine was cut short with work in progress. So it is empty only if nothing was lost. A
/// message that an actor's own timer sends to it after its stop does not count as lost.
struct shutdown_report {
    std::vector<killed_isolate> killed{};
};

namespace detail {

ISOLATES_COLD std::string describe_kill(killed_isolate const& victim) {
    return "shutdown lost work of " + describe_isolate(victim.id, victim.name) + ": " + victim.why;
}

}  // namespace detail

/// Thrown by `iso::run` if its shutdown discarded work. The text names the first ten isolates.
class ISOLATES_VISIBLE shutdown_error : public std::runtime_error {
public:
    ISOLATES_COLD explicit shutdown_error(shutdown_report report)
        : std::runtime_error(summarize(report)), report_(std::move(report)) {}

    shutdown_report const& report() const noexcept { return report_; }

private:
    static std::string summarize(shutdown_report const& report) {
        constexpr std::size_t most_named = 10;
        std::string text = "isolates: the shutdown was not clean";
        for (std::size_t i = 0; i < report.killed.size() && i < most_named; ++i) {
            text.append("; ").append(detail::describe_kill(report.killed[i]));
        }
        if (report.killed.size() > most_named) {
            text.append("; and ").append(std::to_string(report.killed.size() - most_named));
            text.append(" more");
        }
        return text;
    }

    shutdown_report report_;
};

}  // namespace isolates
