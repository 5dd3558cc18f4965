#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/spawn/detail/current_state.hpp>

#include <boost/core/demangle.hpp>

#include <string>
#include <string_view>
#include <typeinfo>
#include <unordered_map>

namespace isolates::detail {

/// Caches the demangled names of types. The views that it returns last as long as the cache.
class type_names {
public:
    std::string_view of(std::type_info const& type) {
        std::string& name = known_[&type];
        if (name.empty()) {
            constexpr std::string_view noise = "(anonymous namespace)::";
            name = boost::core::demangle(type.name());
            for (std::size_t at = 0; (at = name.find(noise, at)) != std::string::npos;) {
                name.erase(at, noise.size());
            }
        }
        return name;
    }

    /// An actor's class, `link` for a `link_cell` and so on, and nothing for a plain isolate.
    std::string_view of_isolate(isolate_cell const& cell) {
        if (typeid(cell) == typeid(isolate_cell)) {
            return {};
        }
        constexpr std::string_view scope = "isolates::detail::";
        constexpr std::string_view wrapper = "actor_cell<";
        std::string_view name = of(typeid(cell));
        name.remove_prefix(name.starts_with(scope) ? scope.size() : 0);
        if (name.starts_with("managed_cell<")) {
            return first_argument(name.substr(name.find('<') + 1));
        }
        if (!name.starts_with(wrapper)) {
            return name.substr(0, name.rfind("_cell"));
        }
        std::size_t const last = name.find_last_not_of(' ', name.size() - 2);
        return name.substr(wrapper.size(), last + 1 - wrapper.size());
    }

    /// The class of an actor's current state, if it has one.
    std::string_view of_state(isolate_cell const& cell) {
        std::type_info const* const state = current_state::of(cell);
        return state != nullptr ? of(*state) : std::string_view{};
    }

private:
    static std::string_view first_argument(std::string_view list) noexcept {
        std::size_t end = 0;
        for (int depth = 0; end < list.size() && (depth != 0 || list[end] != ','); ++end) {
            depth += (list[end] == '<' ? 1 : 0) - (list[end] == '>' ? 1 : 0);
        }
        return list.substr(0, end);
    }

    std::unordered_map<std::type_info const*, std::string> known_;
};

}  // namespace isolates::detail
