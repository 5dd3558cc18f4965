#pragma once

#include <algorithm>
#include <functional>
#include <isolates/actors/spawn/spawn_actor.hpp>

namespace isolates::detail {

mailbox& mailbox_of_derived(isolate_cell& cell, void const* base,
                            std::span<std::type_info const* const> expected) {
    auto* const box = dynamic_cast<mailbox*>(&cell);
    std::less<void const*> const is_before;
    if (box == nullptr || is_before(base, box->storage().data()) ||
        !is_before(base, box->storage().data() + box->storage().size())) {
        throw_usage_error("self", "was not given the current actor's `this`");
    }
    auto const taken = box->arrival_types();
    if (taken.size() < expected.size() ||
        !std::equal(expected.begin(), expected.end(), taken.begin(),
                    [](auto const* a, auto const* b) { return *a == *b; })) {
        throw_usage_error("self", "was called in a base class of the actor; list that class's "
                                  "messages first among the actor's, in the same order");
    }
    return *box;
}

}  // namespace isolates::detail
