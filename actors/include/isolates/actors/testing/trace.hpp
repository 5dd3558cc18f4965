#pragma once

#include <isolates/actors/testing/print.hpp>
#include <isolates/scheduler/config.hpp>
#include <isolates/scheduler/time.hpp>

#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

namespace isolates::testing {

/// One arrival, or with an empty `from`, something that happened to `to` by itself. In an abridged
/// trace, one with an empty `to` stands for several.
struct trace_entry {
    duration at{};  ///< Virtual time since the simulation began.
    std::string from{};
    std::string to{};
    std::string what{};
    bool is_fault = false;  ///< Whether the test or the search made this go wrong.

    /// What stands between `to` and `what` in a listing.
    char const* separator() const noexcept {
        return is_fault ? ": FAULT: " : to.empty() ? "" : ": ";
    }

    bool operator==(trace_entry const&) const = default;
};

/// What arrived where, in order. An isolate handles its messages in the order that they arrived.
struct trace {
    std::vector<trace_entry> entries{};
    std::size_t omitted = 0;         ///< How many later entries were not kept.
    std::size_t omitted_before = 0;  ///< How many earlier ones were not. Faults always are.

    bool operator==(trace const&) const = default;

    /// The last `most` entries and all faults, after folding heartbeats: whatever keeps repeating
    /// as time passes is shown only the first time, around a fault, and at the end.
    ISOLATES_COMPILED trace abridged(std::size_t most = 200) const;

    /// The same as a Mermaid sequence diagram.
    std::string mermaid() const {
        std::vector<std::string> names;
        std::string heading = "sequenceDiagram\n";
        auto const key_of = [&](std::string const& name) {
            auto const index = std::find(names.begin(), names.end(), name) - names.begin();
            std::string key = 'p' + std::to_string(index);
            if (static_cast<std::size_t>(index) == names.size()) {
                names.push_back(name);
                heading += "    participant " + key + " as " + as_mermaid_text(name) + '\n';
            }
            return key;
        };

        std::string arrows;
        for (trace_entry const& entry : entries) {
            if (entry.to.empty()) {
                arrows += "    %% " + as_mermaid_text(entry.what) + '\n';
                continue;
            }
            arrows += entry.from.empty() ? "    Note over " : "    " + key_of(entry.from) + "->>";
            arrows += key_of(entry.to) + entry.separator() + as_mermaid_text(entry.what) + '\n';
        }
        return heading + arrows;
    }

    friend std::ostream& operator<<(std::ostream& out, trace const& shown) {
        if (shown.omitted_before != 0) {
            out << "    (" << shown.omitted_before << " earlier ones are left out, but no fault)\n";
        }
        duration last;
        for (trace_entry const& entry : shown.entries) {
            if (std::exchange(last, entry.at) != entry.at) {
                out << "  at " << detail::printing::time_text(entry.at) << '\n';
            }
            out << "    " << entry.from << (entry.from.empty() ? "" : " -> ") << entry.to
                << entry.separator() << entry.what << '\n';
        }
        if (shown.omitted != 0) {
            out << "    and " << shown.omitted << " more\n";
        }
        return out;
    }

private:
    /// Whatever Mermaid could read as syntax or markup becomes an entity.
    static std::string as_mermaid_text(std::string const& text) {
        std::string escaped;
        for (char const character : detail::printable(text)) {
            if (std::string_view("#;<>&%:$`").find(character) == std::string_view::npos) {
                escaped += character;
            } else {
                escaped.append("#").append(std::to_string(int{character})).append(";");
            }
        }
        return escaped;
    }
};

}  // namespace isolates::testing

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/testing/detail/trace.ipp>
#endif
