#pragma once

#include <isolates/actors/core/detail/feature.hpp>
#include <isolates/scheduler/detail/turn_meter.hpp>

#include <cstddef>
#include <new>

namespace isolates::detail {

/// How long an isolate's events have taken, in clock ticks. It is made when one is first timed.
struct time_spent final : keyed_feature<"time spent"> {
    // Not a recycled block: it is as big as a small message, and would take the place of the one
    // that was freed last, and keep that one's slab for the isolate's life.
    static void* operator new(std::size_t size) { return ::operator new(size); }
    static void operator delete(void* memory) noexcept { ::operator delete(memory); }

    /// Adds the reading of the event that has just ended.
    BOOST_NOINLINE static void charge(feature_list& features, turn_meter::reading taken) noexcept {
        if (taken.busy == 0) {
            return;
        }
        try {
            auto& spent = features.find_or_make<time_spent>();
            spent.busy.add(taken.busy);
            if (taken.measured > spent.longest.get()) {
                spent.longest.set(taken.measured);
            }
        } catch (std::bad_alloc const&) {  // The sample is lost.
        }
    }

    gauge busy;
    gauge longest;
};

}  // namespace isolates::detail
