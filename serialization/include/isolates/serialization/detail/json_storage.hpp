#pragma once

// A Boost.JSON value keeps its memory resource when it is moved or copied. Only the default
// resource may be used from two isolates, so a value on any other is copied to the default one.

#include <isolates/serialization/detail/inspect.hpp>
#include <isolates/serialization/detail/parts.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace isolates::detail::sending {

/// Moves each JSON value in `whole` to the default resource. No value changes, so this may be done
/// to the `const` parts of a new message, such as the keys of a map.
template <class T>
void use_default_storage([[maybe_unused]] T const& whole) {
    if constexpr (!holds_boost_json<T>) {
        return;
    } else if constexpr (boost_json<T>) {
        std::remove_cvref_t<decltype(whole.storage())> const default_storage;
        if (whole.storage().get() != default_storage.get()) {
            // An assignment would keep the old resource.
            T copy(whole, default_storage);
            std::destroy_at(&whole);
            std::construct_at(const_cast<T*>(&whole), std::move(copy));
        }
    } else if constexpr (fixed_array<T> || shape::container<T>) {
        for (auto const& item : whole)
            sending::use_default_storage(item);
    } else if constexpr (plain_unique_ptr<T>) {
        if (whole)
            sending::use_default_storage(*whole);
    } else {
        sending::visit_parts(
            whole, [](auto const&... parts) { (sending::use_default_storage(parts), ...); });
    }
}

}  // namespace isolates::detail::sending
