// Makes `runtime::inspect` usable.
#pragma once

#include <isolates/actors/inspection/detail/survey.hpp>
#include <isolates/actors/inspection/inspection.hpp>
#include <isolates/actors/runtime/runtime.hpp>

namespace isolates {

namespace detail {

inline inspection take_inspection(runtime_state& runtime, inspect_options const& options) {
    selection chosen(options);
    survey pass(runtime, options.stuck_after, options.patience);
    inspection seen = pass.run({&chosen, 1});
    seen.matching = chosen.matching();
    seen.isolates = pass.list(chosen);
    return seen;
}

}  // namespace detail

/// As `runtime::inspect`, for the current isolate's runtime.
inline inspection inspect(inspect_options const& options = {}) {
    return detail::take_inspection(detail::require_isolate("inspect").runtime(), options);
}

}  // namespace isolates
