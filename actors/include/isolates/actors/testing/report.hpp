#pragma once

#include <isolates/actors/core/notices.hpp>

#include <algorithm>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

namespace isolates::testing {

struct live_isolate {
    isolate_id id = 0;
    std::string name{};
    std::vector<std::string> held_by{};  ///< What keeps it alive, and what it is waiting for.
    /// Whether it has mail, a suspended handler or an unanswered request.
    bool has_work = false;
};

/// What a report equals if nothing was lost, nothing failed unheard, and no work is left. Isolates
/// that are merely idle don't count.
inline constexpr struct clean_t {
    friend std::ostream& operator<<(std::ostream& out, clean_t) { return out << "clean"; }
} clean;

/// The state of a simulation. Each text is a phrase for people.
struct report {
    std::vector<live_isolate> isolates{};
    /// Isolates that wait for each other's replies or exits, and deadlocks that the runtime has
    /// broken.
    std::vector<std::string> wait_cycles{};
    std::vector<std::string> dead_letters{};
    std::vector<std::string> uncaught_errors{};  ///< Those that no listener heard.
    /// Ends of supervised isolates, with their errors. Being handled, they don't count against
    /// `clean`.
    std::vector<std::string> restarts{};
    /// Links and members that were lost or refused while nobody listened. Nor do these count.
    std::vector<std::string> link_troubles{};
    /// Failures of stores. Nor do these.
    std::vector<std::string> external_troubles{};

    bool operator==(clean_t) const noexcept {
        auto const has_work = [](live_isolate const& each) { return each.has_work; };
        return wait_cycles.empty() && dead_letters.empty() && uncaught_errors.empty() &&
               std::none_of(isolates.begin(), isolates.end(), has_work);
    }

    friend std::ostream& operator<<(std::ostream& out, report const& shown) {
        std::vector<std::string> live;
        std::vector<std::string> idle;
        for (live_isolate const& each : shown.isolates) {
            std::string line = each.name;
            char const* separator = ": ";
            for (std::string const& reason : each.held_by) {
                line.append(std::exchange(separator, "; ")).append(reason);
            }
            (each.has_work ? live : idle).push_back(std::move(line));
        }
        live.insert(live.end(), idle.begin(), idle.end());
        print_list(out, "wait cycles", shown.wait_cycles);
        print_list(out, "uncaught errors", shown.uncaught_errors);
        print_list(out, "restarts", shown.restarts);
        print_list(out, "link troubles", shown.link_troubles);
        print_list(out, "external troubles", shown.external_troubles);
        print_list(out, "dead letters", shown.dead_letters);
        print_list(out, "live isolates", live);
        return live.empty() ? out << "  no isolate is alive\n" : out;
    }

private:
    static void print_list(std::ostream& out, char const* heading,
                           std::vector<std::string> const& lines) {
        constexpr std::size_t most_shown = 20;
        if (!lines.empty()) {
            out << "  " << heading << ":\n";
        }
        for (std::size_t i = 0; i < std::min(lines.size(), most_shown); ++i) {
            out << "    " << lines[i] << '\n';
        }
        if (lines.size() > most_shown) {
            out << "    and " << lines.size() - most_shown << " more\n";
        }
    }
};

}  // namespace isolates::testing
