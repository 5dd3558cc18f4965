#pragma once

#include <isolates/actors/core/detail/plug_ins.hpp>

#include <string>

namespace isolates::detail {

/// How a resident keeps its isolate alive; empty if it does not. `label(id)` names an isolate.
template <class Label>
std::string describe_resident(resident::role role, isolate_id awaited, Label label) {
    switch (role) {
    case resident::role::port:
        return "an open port";
    case resident::role::timer:
        return "a timer";
    case resident::role::sleep:
        return "async_sleep";
    case resident::role::receive:
    case resident::role::receiving_coroutine:
        return "waits in async_receive";
    case resident::role::request:
        return "waits for a reply from " + label(awaited);
    case resident::role::send:
        return "waits for room in " + label(awaited);
    case resident::role::join:
        return "waits for the exit of " + label(awaited);
    case resident::role::coroutine:
        return "a suspended coroutine";
    case resident::role::other:
        break;
    }
    return {};
}

}  // namespace isolates::detail
