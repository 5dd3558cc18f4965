#pragma once

#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/inspection/detail/message_profiler.hpp>

#include <chrono>
#include <map>

namespace isolates::detail::observing {

/// Has an isolate's messages profiled for as long as somebody keeps asking about it. A page can't
/// be relied on to say that it has left.
class profile_leases {
public:
    explicit profile_leases(message_profiler& profiler) noexcept : profiler_(profiler) {}

    /// Gives what has been measured since the first of an unbroken series of calls.
    /// @pre It is called inside the service isolate.
    message_profile renew(isolate_id id) {
        lease& held = leases_.try_emplace(id, profiler_, id).first->second;
        held.expiry.cancel();
        held.expiry = after(term, [this, id] { leases_.erase(id); });
        return profiler_.profile_of(id);
    }

private:
    /// Longer than the page's longest pause.
    static constexpr std::chrono::seconds term{15};

    struct lease {
        lease(message_profiler& given, isolate_id chosen) : profiler(given), id(chosen) {
            profiler.start(id);
        }

        lease(lease const&) = delete;
        lease& operator=(lease const&) = delete;
        ~lease() { profiler.stop(id); }

        message_profiler& profiler;
        isolate_id const id;
        timer expiry;
    };

    message_profiler& profiler_;
    std::map<isolate_id, lease> leases_;
};

}  // namespace isolates::detail::observing
