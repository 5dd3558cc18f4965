#pragma once

#include <isolates/actors/async/detail/blocking.hpp>

namespace isolates::detail {

completion_ptr blocking_wait::make_completion() {
    return completion_ptr(pending_ = new wake_up(*this));
}

bool blocking_wait::wait_for(std::chrono::milliseconds longest) {
    std::unique_lock<std::mutex> lock(mutex_);
    return finished_.wait_for(lock, longest, [this] { return is_done(); });
}

envelope_ptr blocking_wait::get(runtime_state const& runtime, char const* caller, lending lends) {
    auto const is_over = [this] { return is_done(); };
    runtime.simulation->drive_until(is_over, caller);
    spin_until(is_over, lends);
    mutex_.lock();  // The thread that has set the flag is about to unlock.
    std::unique_lock<std::mutex> lock(mutex_, std::adopt_lock);
    finished_.wait(lock, is_over);
    if (error_) {
        throw boost::system::system_error(error_, caller);
    }
    return std::move(result_);
}

}  // namespace isolates::detail
