#pragma once

#include <algorithm>
#include <isolates/actors/state/isolate_local.hpp>
#include <vector>

namespace isolates::detail {

/// An isolate's values, sorted by variable. A null value is being built.
class local_values final : public keyed_feature<"locals"> {
public:
    /// Returns the value of `variable`, which `make()` allocates the first time.
    template <class Make>
    local_value& get(isolate_cell& cell, std::uint64_t variable, Make make) {
        auto const found = place_of(variable);
        if (found == values_.end() || found->first != variable) {
            values_.emplace(found, variable, nullptr);
            return build(cell, variable, make);
        }
        if (found->second == nullptr) {
            throw_usage_error("an isolate_local", "was used by its own initializer");
        }
        return *found->second;
    }

    void forget(std::uint64_t variable) noexcept { values_.erase(place_of(variable)); }

private:
    using table = std::vector<std::pair<std::uint64_t, local_value*>>;

    table::iterator place_of(std::uint64_t variable) noexcept {
        return std::partition_point(values_.begin(), values_.end(),
                                    [&](auto const& each) { return each.first < variable; });
    }

    template <class Make>
    local_value& build(isolate_cell& cell, std::uint64_t variable, Make& make) {
        try {
            async_state& own = cell.make_async_state();
            local_value& value = *make();
            value.variable = variable;
            place_of(variable)->second = &value;
            own.resources.push_front(value);  // The last built is the first destroyed.
            return value;
        } catch (...) {
            forget(variable);
            throw;
        }
    }

    table values_;
};

/// It is forgotten last, or a destructor that uses its own variable would build copies for ever.
void local_value::on_state_destroyed() noexcept {
    std::uint64_t const own = variable;
    delete this;
    current_cell->features().find<local_values>()->forget(own);
}

local_value& local_value_of(std::uint64_t id, void const* variable, local_factory make) {
    isolate_cell& cell = require_isolate("isolate_local");
    return cell.features().find_or_make<local_values>().get(cell, id,
                                                            [&] { return make(variable); });
}

}  // namespace isolates::detail
