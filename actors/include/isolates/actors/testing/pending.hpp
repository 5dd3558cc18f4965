#pragma once

#include <isolates/actors/testing/detail/world/world.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/system/system_error.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <variant>

namespace isolates::detail {

template <class T>
struct pending_state {
    bool is_ready = false;
    boost::system::error_code error;
    std::exception_ptr thrown;
    std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> value;

    void set_status(boost::system::error_code outcome) noexcept { error = outcome; }

    void set_status(std::exception_ptr const& outcome) noexcept {
        thrown = outcome;
        if (thrown) {
            error = isolates::error::handler_threw;
        }
    }
};

}  // namespace isolates::detail

namespace isolates::testing {

/// The completion token that `simulation::use_pending` gives.
struct use_pending_t {
    detail::world* world;
};

/// The result of an operation that a test has begun. It must not be used after its simulation.
template <class T>
class pending {
public:
    pending(detail::world& world, std::shared_ptr<detail::pending_state<T>> state) noexcept
        : world_(&world), state_(std::move(state)) {}

    /// Whether the operation has completed. This does not drive the simulation.
    bool ready() const noexcept { return state_->is_ready; }

    /// Drives the simulation until the operation completes, and returns its error: `handler_threw`
    /// for an exception. Throws `failure` if it never does.
    boost::system::error_code error(std::source_location place = std::source_location::current()) {
        if (!world_->drive([this] { return ready(); }, time_point::max(), place)) {
            world_->throw_failure("the operation can't complete: nothing more can happen", place);
        }
        return state_->error;
    }

    /// The same, but moves the result out. If the operation failed, it rethrows its exception, or
    /// throws a `failure` that names its error.
    T get(std::source_location place = std::source_location::current()) {
        if (auto const failed = error(place)) {
            if (state_->thrown) {
                std::rethrow_exception(state_->thrown);
            }
            world_->throw_failure("the operation failed: " + failed.message(), place);
        }
        if constexpr (!std::is_void_v<T>) {
            if (!state_->value) {
                detail::throw_usage_error("pending::get", "has given its result away already");
            }
            return *std::exchange(state_->value, std::nullopt);
        }
    }

private:
    detail::world* world_;
    std::shared_ptr<detail::pending_state<T>> state_;
};

}  // namespace isolates::testing

template <class Status, class... Result>
class boost::asio::async_result<isolates::testing::use_pending_t, void(Status, Result...)> {
    static_assert(sizeof...(Result) <= 1, "isolates: use_pending takes one result at most");

    using value_type = std::tuple_element_t<0, std::tuple<std::decay_t<Result>..., void>>;

public:
    using return_type = isolates::testing::pending<value_type>;

    template <class Initiation, class... Args>
    static return_type initiate(Initiation&& initiation, isolates::testing::use_pending_t token,
                                Args&&... args) {
        auto state = std::make_shared<isolates::detail::pending_state<value_type>>();
        std::forward<Initiation>(initiation)(
            [state](Status status, Result... result) {
                state->set_status(status);
                state->value.emplace(std::move(result)...);
                state->is_ready = true;
            },
            std::forward<Args>(args)...);
        return {*token.world, std::move(state)};
    }
};
