#pragma once

#include <isolates/actors/ports/detail/footprint.hpp>

#include <cstddef>

namespace isolates {

/// About how many bytes `message` takes, with all that it owns, as a port counts them.
///
/// It takes a time that does not depend on the size, and errs on the low side. Shared data counts
/// as nothing. So does what an opaque class owns, unless that has a `std::size_t footprint()
/// const`.
template <class T>
std::size_t footprint(T const& message) noexcept {
    return detail::footprint_of(message);
}

}  // namespace isolates
