#pragma once

#include <isolates/actors/placement/runner.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace isolates::detail {

/// A template only so that a header-only program without runners does not compile it.
template <class Void>
struct runners {
    static runner on_own_thread(runtime_state& runtime, std::string name);

    /// `post` queues a task on the loop. See `runner_state` for `make_work`.
    static runner on_loop(runtime_state& runtime, std::string name,
                          std::function<void(std::function<void()>)> post,
                          std::function<std::shared_ptr<void>()> make_work = nullptr);
};

template <class Loop, class Void = void>
runner make_runner(runtime_state& runtime, std::string name, Loop loop) {
    if constexpr (std::is_invocable_v<Loop&, std::function<void()>>) {
        return runners<Void>::on_loop(runtime, std::move(name), std::move(loop));
    } else {
        static_assert(boost::asio::execution::is_executor<Loop>::value ||
                          boost::asio::is_executor<Loop>::value,
                      "isolates: a runner needs an Asio executor, or a function that takes a "
                      "std::function<void()> and queues it on a loop");

        // Only the scheduler has the executor, and gives it up when the runtime closes it.
        auto executor = std::make_shared<Loop const>(std::move(loop));
        auto make_work = [borrowed = std::weak_ptr(executor)] {
            auto const open = borrowed.lock();
            return open ? std::make_shared<boost::asio::executor_work_guard<Loop>>(*open) : nullptr;
        };
        auto post = [executor](std::function<void()> task) {
            boost::asio::post(*executor, std::move(task));
        };
        return runners<Void>::on_loop(runtime, std::move(name), std::move(post),
                                      std::move(make_work));
    }
}

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/placement/detail/make_runner.ipp>
#endif
