#pragma once

#include <isolates/actors/compute/detail/arguments.hpp>
#include <isolates/actors/compute/detail/braced_options.hpp>
#include <isolates/actors/compute/detail/jobs.hpp>
#include <isolates/actors/compute/detail/pool_state.hpp>
#include <isolates/actors/compute/options.hpp>
#include <isolates/actors/compute/remote_error.hpp>
#include <isolates/actors/runtime/runtime.hpp>

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace isolates {

namespace detail {

template <class T>
concept named_map_options = std::same_as<std::remove_cvref_t<unwrapped<T>>, map_options>;

/// See `worker_pool`. A template only so that programs without a pool don't compile it.
template <class State>
class basic_worker_pool {
public:
    /// In the current isolate's runtime and group.
    explicit basic_worker_pool(worker_pool_options options = {})
        : inside_(open(require_isolate("worker_pool").runtime(), options, group::current())) {}

    /// In `rt` and in no group, from any thread.
    explicit basic_worker_pool(runtime& rt, worker_pool_options options = {})
        : inside_(open(*access::inside(rt), options, group())) {}

    /// Leaves `other` closed.
    basic_worker_pool(basic_worker_pool&& other) noexcept = default;

    basic_worker_pool& operator=(basic_worker_pool&& other) noexcept {
        basic_worker_pool replaced(std::move(other));
        inside_.swap(replaced.inside_);
        return *this;
    }

    /// Fails what is pending with `operation_aborted`, kills the busy workers and stops the idle
    /// ones. It does not wait for them.
    ~basic_worker_pool() {
        if (inside_) {
            inside_->close();
        }
    }

    /// The most workers that it has at once.
    std::size_t size() const noexcept { return inside_ ? inside_->size() : 0; }

    /// As `iso::async_compute`, on the next free worker. That lives on, with whatever the function
    /// has left behind.
    template <class Function, class... Args>
    [[nodiscard]] auto async_compute(Function function, Args&&... args) const {
        auto launch = [pool = state()]<class Call>(Call call, completion_ptr waiting) {
            pool->submit(adopt<pool_job>(new single_job<Call>(std::move(call))), {},
                         std::move(waiting));
        };
        return compute_operation(std::move(launch), function, std::forward<Args>(args)...);
    }

    /// Calls `function(item)` for each of `items`, a range, on as many workers as are free.
    ///
    /// The items are sent during this call. Completes with `(exception_ptr, std::vector<R>)` in
    /// their order, or `(exception_ptr)` for `void`. The first exception, the death of a worker or
    /// cancellation completes it at once: no further item starts, and workers that are still on one
    /// are killed. `on_progress` needs an isolate.
    template <class Function, class Range, named_map_options Options,
              class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_map(Function function, Range&& items, Options&& options,
                                 Token&& token = {}) const {
        return map<Range, Options>(function, unwrap(std::forward<Range>(items)),
                                   unwrap(std::forward<Options>(options)),
                                   std::forward<Token>(token));
    }

    template <class Function, class Range, class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_map(Function function, Range&& items, braced_map_options options = {},
                                 Token&& token = {}) const {
        return map<Range>(function, unwrap(std::forward<Range>(items)),
                          static_cast<map_options>(std::move(options)), std::forward<Token>(token));
    }

    template <class Function, class Range, class Token>
        requires(!named_map_options<Token>)
    [[nodiscard]] auto async_map(Function function, Range&& items, Token&& token) const {
        return map<Range>(function, unwrap(std::forward<Range>(items)), {},
                          std::forward<Token>(token));
    }

private:
    static ref<State> open(runtime_state& home, worker_pool_options options, group workers_group) {
        return adopt(new State(home, options.size, std::move(workers_group)));
    }

    ref<State> const& state() const {
        if (!inside_) {
            throw_usage_error("a worker_pool", "was used after it was moved from");
        }
        return inside_;
    }

    /// `Written` are the arguments as the caller wrote them.
    template <class... Written, class Function, class Range, class Token>
    auto map(Function function, Range&& items, map_options options, Token&& token) const {
        require_computable<Function, item_of<Range>>();
        using job = map_job<Function, item_of<Range>>;
        using unpack = outcome_of_envelope<typename job::table::type>;

        auto start = [pool = state(), function, sent = send_items(std::forward<Range>(items)),
                      options = std::move(options)](completion_ptr waiting) mutable {
            pool->submit(adopt<pool_job>(new job(function, std::move(sent))), std::move(options),
                         std::move(waiting));
        };

        using operation =
            decltype(async_operation<unpack>(std::move(start), std::forward<Token>(token)));
        (require_safe_argument<operation, Written>(), ...);
        return async_operation<unpack>(std::move(start), std::forward<Token>(token));
    }

    ref<State> inside_;
};

}  // namespace detail

/// Owns isolates that run one function after another, so that what they keep in an `isolate_local`
/// is built once.
///
/// Workers are spawned as work needs them, also in place of those that have died, and never run on
/// the threads of a borrowed context. Each runs one function at a time, and concurrent operations
/// take turns. Idle workers don't hold up a shutdown, but `runtime::join` waits for the pool's end.
///
/// Operations may be begun from any thread while the runtime exists. The pool may be destroyed
/// after the runtime. `basic_worker_pool`, above, has the members.
using worker_pool = detail::basic_worker_pool<detail::basic_pool_state<>>;

}  // namespace isolates
