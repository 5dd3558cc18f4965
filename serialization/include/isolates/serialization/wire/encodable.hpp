#pragma once

#include <isolates/serialization/wire/detail/choose_format.hpp>

#include <type_traits>

namespace isolates::wire {

/// `T` and all that it holds can be written and read. `T` needs no name.
///
/// A class with a `serialize` function counts as encodable. Its fields are checked where it is
/// written or read.
template <class T>
concept encodable = detail::encoding::can_encode<std::remove_cv_t<T>>();

}  // namespace isolates::wire
