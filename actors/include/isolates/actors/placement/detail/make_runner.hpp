#pragma once

#include <isolates/actors/placement/runner.hpp>
#include <isolates/scheduler/runner/serial_scheduler.hpp>
#include <isolates/scheduler/runner/thread_scheduler.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <memory>
#include <string>
#include <utility>

namespace isolates::detail {

/// Stands for a loop on a new thread.
struct own_thread {};

template <class Loop>
runner make_runner(runtime_state& runtime, std::string name, Loop loop) {
    auto state = std::make_shared<runner_state>();
    state->runtime = &runtime;
    state->name = std::move(name);
    scheduler& base = *runtime.schedules;
    if (runtime.is_simulated()) {
        state->schedules = &base;  // A simulation stands in for every loop.
        return access::make<runner>(std::move(state));
    }

    state->schedules = &runtime.all_schedulers.add([&] {
        if constexpr (std::is_same_v<Loop, own_thread>) {
            return std::make_shared<thread_scheduler>(base, state->name, runtime.hooks);
        } else if constexpr (std::is_invocable_v<Loop&, std::function<void()>>) {
            return std::make_shared<serial_scheduler>(base, std::move(loop),
                                                      runtime.hooks.on_error);
        } else {
            static_assert(boost::asio::execution::is_executor<Loop>::value ||
                              boost::asio::is_executor<Loop>::value,
                          "isolates: a runner needs an Asio executor, or a function that takes a "
                          "std::function<void()> and queues it on a loop");
            // Only the scheduler has the executor, and gives it up when the runtime closes it.
            auto executor = std::make_shared<Loop const>(std::move(loop));
            state->make_work = [borrowed = std::weak_ptr(executor)] {
                auto const open = borrowed.lock();
                return open ? std::make_shared<boost::asio::executor_work_guard<Loop>>(*open)
                            : nullptr;
            };
            return std::make_shared<serial_scheduler>(
                base,
                [executor](std::function<void()> task) {
                    boost::asio::post(*executor, std::move(task));
                },
                runtime.hooks.on_error);
        }
    });
    return access::make<runner>(std::move(state));
}

}  // namespace isolates::detail
