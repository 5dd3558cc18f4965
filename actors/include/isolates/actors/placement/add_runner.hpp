#pragma once

#include <isolates/actors/placement/detail/make_runner.hpp>

#include <string>
#include <utility>

namespace isolates::this_isolate {

/// As `runtime::add_runner(name)`, for the current isolate's runtime.
template <class Void = void>
runner add_runner(std::string name) {
    return detail::runners<Void>::on_own_thread(
        detail::require_isolate("this_isolate::add_runner").runtime(), std::move(name));
}

}  // namespace isolates::this_isolate
