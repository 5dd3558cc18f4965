// Runs the coroutines of Boost.Cobalt in an isolate. Link Boost::cobalt. Cobalt came with Boost
// 1.84, and with an older Boost this header is empty.
//
// A promise, a generator and a channel take their executor and their memory from thread-local
// variables. Isolates share threads and move between them, so those variables are set each time
// that a Cobalt coroutine is resumed, and restored when it is suspended.
#pragma once

#if __has_include(<boost/cobalt/spawn.hpp>)

#include <isolates/actors/async/executor.hpp>
#include <isolates/actors/async/moved.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/cobalt/spawn.hpp>
#include <boost/cobalt/task.hpp>
#include <boost/cobalt/this_thread.hpp>

#include <functional>
#include <type_traits>
#include <utility>

namespace isolates {
namespace detail {

/// Cobalt's executor can't be unset or empty, so this one takes the place of none.
struct no_cobalt_executor {
    void execute(auto&&) const {
        throw_usage_error("a Cobalt coroutine", "has no executor; start it with run_cobalt");
    }

    /// Cobalt asks for this whenever a context is destroyed, so it is never destroyed itself.
    boost::asio::execution_context& query(boost::asio::execution::context_t) const {
        static auto* const context = new boost::asio::execution_context;
        return *context;
    }

    no_cobalt_executor require(boost::asio::execution::blocking_t::never_t) const noexcept {
        return {};
    }

    bool operator==(no_cobalt_executor const&) const noexcept = default;
};

/// Sets Cobalt's thread-local variables while it exists.
class cobalt_scope {
public:
    explicit cobalt_scope(boost::cobalt::executor inner) {
        // `set_executor` takes a lock of the context, so a thread calls it only once.
        if (!boost::cobalt::this_thread::has_executor()) {
            boost::cobalt::this_thread::set_executor(no_cobalt_executor());
        }
        outer_ = std::exchange(boost::cobalt::this_thread::get_executor(), std::move(inner));
    }

    cobalt_scope(cobalt_scope const&) = delete;
    cobalt_scope& operator=(cobalt_scope const&) = delete;

    ~cobalt_scope() {
        boost::cobalt::this_thread::get_executor() = std::move(outer_);
#if !defined(BOOST_COBALT_NO_PMR)
        boost::cobalt::this_thread::set_default_resource(outer_resource_);
#endif
    }

private:
    boost::cobalt::executor outer_;

#if !defined(BOOST_COBALT_NO_PMR)
    // The thread of `co_main` has an unsynchronized pool, and another thread may free a frame.
    boost::cobalt::pmr::memory_resource* outer_resource_ =
        boost::cobalt::this_thread::set_default_resource(boost::cobalt::pmr::new_delete_resource());
#endif
};

/// An isolate's executor, whose handlers run in a `cobalt_scope`.
class cobalt_executor {
public:
    explicit cobalt_executor(isolate_executor inner) noexcept : inner_(std::move(inner)) {}

    template <class Function>
    void execute(Function&& function) const {
        // Tracked work would keep the isolate alive for as long as any promise has a copy.
        inner_.execute([plain = inner_.require(boost::asio::execution::outstanding_work.untracked)
                                    .require(boost::asio::execution::blocking.possibly),
                        function = std::forward<Function>(function)]() mutable {
            cobalt_scope const scope{cobalt_executor(plain)};
            std::move(function)();
        });
    }

    template <class Property>
    auto query(Property property) const noexcept
        -> decltype(std::declval<isolate_executor const&>().query(property)) {
        return inner_.query(property);
    }

    template <class Property>
        requires requires(isolate_executor const& inner, Property property) {
            inner.require(property);
        }
    cobalt_executor require(Property property) const noexcept {
        return cobalt_executor(inner_.require(property));
    }

    friend bool operator==(cobalt_executor const&, cobalt_executor const&) noexcept = default;

private:
    isolate_executor inner_;
};

/// What `co_await` gives for a promise or a task.
template <class Function, class... Args>
using cobalt_result = decltype(std::declval<std::invoke_result_t<Function&, Args...>>()
                                   .operator co_await()
                                   .await_resume());

// GCC takes the templated `operator new` of every Cobalt coroutine for a mismatch.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmismatched-new-delete"
#endif

template <class Function, class... Args>
boost::cobalt::task<cobalt_result<Function, Args...>> as_cobalt_task(Function function,
                                                                     Args... args) {
    co_return co_await std::invoke(function, std::move(args)...);
}

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

}  // namespace detail

namespace this_isolate {

/// The current isolate's executor for `cobalt::spawn`. The task, and every promise and channel that
/// it makes, runs in this isolate.
///
/// The end of the isolate does not cancel a task that is spawned with `asio::detached`, just as it
/// does not cancel such a `co_spawn`. Prefer `run_cobalt`.
inline boost::cobalt::executor cobalt_executor() {
    return detail::cobalt_executor(this_isolate::executor());
}

}  // namespace this_isolate

/// Calls `function(args...)` in the current isolate, and awaits the `cobalt::promise` or
/// `cobalt::task` that it returns.
///
/// The call is made when the result is awaited, and `function` and `args` are kept until it has
/// finished. Exceptions and cancellation pass through. If the isolate ends, the coroutines are
/// destroyed without being resumed. A result must be default-constructible.
template <class Function, class... Args>
[[nodiscard]] auto run_cobalt(Function&& function, Args&&... args) {
    using awaitable = boost::asio::awaitable<void>;
    static_assert(!detail::breaks_temporaries<awaitable> || std::is_reference_v<Function> ||
                      std::is_trivially_destructible_v<Function>,
                  "isolates: GCC 12 destroys a lambda's captures twice inside co_await; give the "
                  "lambda a name first, or use GCC 13 or Clang");
    (detail::require_safe_argument<awaitable, Args>(), ...);

    return boost::cobalt::spawn(this_isolate::cobalt_executor(),
                                detail::as_cobalt_task(std::forward<Function>(function),
                                                       detail::unwrap(std::forward<Args>(args))...),
                                boost::asio::use_awaitable);
}

}  // namespace isolates

#endif
