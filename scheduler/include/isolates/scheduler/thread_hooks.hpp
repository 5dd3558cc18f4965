#pragma once

#include <isolates/scheduler/detail/platform.hpp>

#include <exception>
#include <functional>
#include <string>

namespace isolates {

/// What a scheduler calls on each thread that it starts to run strands on.
struct thread_hooks {
    std::function<void(std::string const& name)> on_start{};
    std::function<void(std::string const& name)> on_exit{};

    /// Given what escapes from those two, or from a handler that is no strand's. It must be set.
    std::function<void(std::exception_ptr const&)> on_error{};
};

namespace detail {

/// The whole life of such a thread: it is named, and runs `body` between the hooks.
template <class Body>
void run_thread(std::string const& name, thread_hooks const& hooks, Body body) noexcept {
    auto const call = [&](auto const& hook) {
        try {
            if (hook) {
                hook(name);
            }
        } catch (...) {
            hooks.on_error(std::current_exception());
        }
    };
    name_this_thread(name.c_str());
    call(hooks.on_start);
    body();
    call(hooks.on_exit);
}

}  // namespace detail

}  // namespace isolates
