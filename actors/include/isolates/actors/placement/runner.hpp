#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/core/detail/runtime_state.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace isolates {

namespace detail {

struct runner_state {
    ref<runtime_state> runtime;  // Owns the scheduler.
    scheduler* schedules = nullptr;
    std::string name;
    /// Makes what keeps the runner's loop running for as long as it exists. May be null.
    std::function<std::shared_ptr<void>()> make_work;
};

/// Keeps a runner's loop running while an isolate lives on it.
class runner_work final : public keyed_feature<"runner"> {
public:
    explicit runner_work(std::shared_ptr<void> work) noexcept : work_(std::move(work)) {}

    void on_exit(exit_notice const&) noexcept override { work_.reset(); }

private:
    std::shared_ptr<void> work_;
};

}  // namespace detail

/// A place other than the pool for isolates to run: see `runtime::add_runner` and
/// `spawn_options::runner`. It is sendable, and may be used from any thread.
class runner {
public:
    /// Stands for the pool.
    runner() = default;

    explicit operator bool() const noexcept { return inside_ != nullptr; }

    std::string name() const { return inside_ ? inside_->name : std::string(); }

    friend bool operator==(runner const&, runner const&) = default;

private:
    friend detail::access;

    explicit runner(std::shared_ptr<detail::runner_state const> state) noexcept
        : inside_(std::move(state)) {}

    std::shared_ptr<detail::runner_state const> inside_;
};

template <>
struct is_sendable<runner> : std::true_type {};

}  // namespace isolates
