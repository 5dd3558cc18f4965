#pragma once

#include <isolates/actors/core/error.hpp>

namespace isolates {

/// Thrown when a `value` is not what the call needs: it is of another kind, or lacks the index or
/// key. The text says what was found.
class ISOLATES_VISIBLE value_error : public usage_error {
public:
    using usage_error::usage_error;
};

}  // namespace isolates
