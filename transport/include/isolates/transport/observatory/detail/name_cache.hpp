#pragma once

#include <isolates/actors/inspection/detail/survey.hpp>
#include <isolates/transport/observatory/detail/json_forms.hpp>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

namespace isolates::detail::observing {

/// Finds the names of isolates of which only the id is known. That takes a pass over all of them,
/// so it keeps its latest answers: a name never changes, and an id is never used again.
class name_cache {
public:
    /// Has the name, or else the type, of each of `ids` that was alive when it was first asked for.
    json::object names_of(std::set<isolate_id> const& ids, survey& pass) {
        std::erase_if(known_, [&](auto const& each) { return !ids.contains(each.first); });
        if (known_.size() != ids.size()) {
            look_up(ids, pass);
        }

        json::object names;
        for (auto const& [id, name] : known_) {
            if (name) {
                names[std::to_string(id)] = *name;
            }
        }
        return names;
    }

private:
    void look_up(std::set<isolate_id> const& ids, survey& pass) {
        pass.for_each_cell([&](cell_ref const& cell) {
            if (ids.contains(cell->id())) {
                known_[cell->id()] = printable(pass.label_of(*cell), longest_name);
            }
        });
        for (isolate_id const id : ids) {
            known_.try_emplace(id);
        }
    }

    std::map<isolate_id, std::optional<std::string>> known_;
};

}  // namespace isolates::detail::observing
