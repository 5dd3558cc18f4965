#pragma once

#include <isolates/serialization/wire/detail/category_registry.hpp>

#include <boost/system/error_code.hpp>

#include <system_error>

namespace isolates::wire {

/// Makes error codes that arrive with the name of `category` belong to it, and so compare equal to
/// its own. The generic, system and wire categories are known from the start. A code of any other
/// keeps its category's name, its value and its message, but equals no local code.
///
/// Any thread may call it, and more than once. `category` must last as long as the program.
inline void add_error_category(boost::system::error_category const& category) {
    detail::encoding::category_registry::add(category.name(), {1, category});
}

inline void add_error_category(std::error_category const& category) {
    detail::encoding::category_registry::add(category.name(), std::error_code(1, category));
}

}  // namespace isolates::wire
