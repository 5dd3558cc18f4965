#pragma once

#include <isolates/serialization/detail/fields.hpp>

#include <boost/pfr/core.hpp>
#include <boost/pfr/detail/core17_generated.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace isolates::detail::sending {

/// Boost.PFR is told the count. In 1.81 its own search starts from the size of `T` in bits, which
/// is too much for the compiler if `T` holds a large array.
template <class T, class Visit, std::size_t... Index>
decltype(auto) with_counted_fields(T& whole, Visit& visit, std::index_sequence<Index...>) {
    namespace pfr = boost::pfr::detail;
    auto fields = pfr::tie_as_tuple(whole, pfr::size_t_<sizeof...(Index)>{});
    return visit(pfr::sequence_tuple::get<Index>(fields)...);
}

/// Calls `visit` with all the fields of an aggregate that has no base and no C array.
template <class T, class Visit>
decltype(auto) with_fields(T& whole, Visit visit) {
    if constexpr (std::is_empty_v<T>) {
        return visit();
    } else {
        return sending::with_counted_fields(
            whole, visit, std::make_index_sequence<field_count<std::remove_const_t<T>>>());
    }
}

}  // namespace isolates::detail::sending
