#pragma once

#include <isolates/actors/testing/print.hpp>
#include <isolates/scheduler/time.hpp>

#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

namespace isolates::testing {

/// One arrival, or with an empty `from`, something that happened to `to` by itself.
struct trace_entry {
    duration at{};  ///< Virtual time since the simulation began.
    std::string from{};
    std::string to{};
    std::string what{};
    bool is_fault = false;  ///< Whether the test or the search made this go wrong.

    bool operator==(trace_entry const&) const = default;
};

/// What arrived where, in order. An isolate handles its messages in the order that they arrived.
struct trace {
    std::vector<trace_entry> entries{};
    std::size_t omitted = 0;  ///< How many later entries were not kept.

    bool operator==(trace const&) const = default;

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
            arrows += entry.from.empty() ? "    Note over " : "    " + key_of(entry.from) + "->>";
            arrows += key_of(entry.to) + ": " + as_mermaid_text(entry.what) + '\n';
        }
        return heading + arrows;
    }

    friend std::ostream& operator<<(std::ostream& out, trace const& shown) {
        duration last;
        for (trace_entry const& entry : shown.entries) {
            if (std::exchange(last, entry.at) != entry.at) {
                out << "  at " << detail::printing::time_text(entry.at) << '\n';
            }
            out << "    " << entry.from << (entry.from.empty() ? "" : " -> ") << entry.to
                << (entry.is_fault ? ": FAULT: " : ": ") << entry.what << '\n';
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
