#pragma once

#include <isolates/actors/core/detail/resource.hpp>

#include <string>

namespace isolates::detail {

/// How a resource keeps its isolate alive; empty if it does not. `label(id)` names an isolate.
template <class Label>
std::string describe_resource(resource::role role, isolate_id awaited, Label label) {
    switch (role) {
    case resource::role::port:
        return "an open port";
    case resource::role::timer:
        return "a timer";
    case resource::role::sleep:
        return "async_sleep";
    case resource::role::receive:
    case resource::role::receiving_coroutine:
        return "waits in async_receive";
    case resource::role::request:
        return "waits for a reply from " + label(awaited);
    case resource::role::send:
        return "waits for room in " + label(awaited);
    case resource::role::join:
        return "waits for the exit of " + label(awaited);
    case resource::role::coroutine:
        return "a suspended coroutine";
    case resource::role::other:
        break;
    }
    return {};
}

}  // namespace isolates::detail
