#pragma once

#include <isolates/actors/zones/detail/zone_state.hpp>

#include <memory>
#include <utility>

namespace isolates {

/// A key and its value, for `zone_options::values`.
using zone_value = detail::zone_entry;

/// Names a value that a zone gives to all that runs in it, and in the zones forked from it.
///
/// A key is its address: make it a global or a static, which any number of isolates may use.
template <class T>
class zone_key {
public:
    constexpr zone_key() noexcept = default;
    zone_key(zone_key const&) = delete;
    zone_key& operator=(zone_key const&) = delete;

    zone_value with(T value) const { return {this, std::make_shared<T const>(std::move(value))}; }

    /// The value in the current zone, or null. It lives as long as the zone that has it.
    T const* get() const noexcept {
        auto const* const zone = detail::zone_state::current();
        return zone != nullptr ? static_cast<T const*>(zone->find(this)) : nullptr;
    }

private:
    // A member that may change, so that no linker gives two keys one address.
    [[maybe_unused]] mutable char identity_ = 0;
};

}  // namespace isolates
