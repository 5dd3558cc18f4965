#pragma once

#include <isolates/actors/placement/detail/make_runner.hpp>
#include <isolates/scheduler/runner/serial_scheduler.hpp>
#include <isolates/scheduler/runner/thread_scheduler.hpp>

namespace isolates::detail {

/// `make(base, name)` gives the runner's scheduler, except in a simulation, which runs every loop.
template <class Make>
runner add_runner(runtime_state& runtime, std::string name, Make make,
                  std::function<std::shared_ptr<void>()> make_work) {
    auto state = std::make_shared<runner_state>();
    state->runtime = &runtime;
    state->name = std::move(name);
    state->schedules = runtime.schedules;
    if (!runtime.is_simulated()) {
        state->make_work = std::move(make_work);
        state->schedules =
            &runtime.all_schedulers.add([&] { return make(*runtime.schedules, state->name); });
    }
    return access::make<runner>(std::move(state));
}

template <class Void>
runner runners<Void>::on_own_thread(runtime_state& runtime, std::string name) {
    auto const make = [&](scheduler& base, std::string const& given) {
        return std::make_shared<thread_scheduler>(base, given, runtime.hooks);
    };
    return add_runner(runtime, std::move(name), make, nullptr);
}

template <class Void>
runner runners<Void>::on_loop(runtime_state& runtime, std::string name,
                              std::function<void(std::function<void()>)> post,
                              std::function<std::shared_ptr<void>()> make_work) {
    auto const make = [&](scheduler& base, std::string const&) {
        return std::make_shared<serial_scheduler>(base, std::move(post), runtime.hooks.on_error);
    };
    return add_runner(runtime, std::move(name), make, std::move(make_work));
}

}  // namespace isolates::detail
