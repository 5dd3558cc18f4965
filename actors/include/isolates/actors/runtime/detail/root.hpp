#pragma once

#include <isolates/actors/async/detail/blocking.hpp>
#include <isolates/actors/control/detail/listeners.hpp>
#include <isolates/actors/ports/detail/dispatch.hpp>
#include <isolates/actors/spawn/spawn.hpp>

#include <exception>
#include <optional>
#include <tuple>

namespace isolates::detail {

/// Keeps the error that ends a root isolate, and wakes the thread that waits for it.
class root_outcome final : public feature {
public:
    static constexpr feature_key key = feature_key::outcome;

    /// Both arguments are on the stack of that thread.
    root_outcome(std::exception_ptr& fatal_error, completion_ptr waiting) noexcept
        : feature(key), fatal_error_(fatal_error), waiting_(std::move(waiting)) {}

    bool on_error(uncaught_error const& uncaught) noexcept override {
        if (!waiting_ || !uncaught.is_fatal || fatal_error_) {
            return false;
        }
        fatal_error_ = uncaught.exception;
        return true;
    }

    void on_exit(exit_notice const& notice) noexcept override {
        if (notice.reason == exit_reason::killed) {
            waiting_->error = error::died;
        }
        waiting_.release()->run();
    }

private:
    std::exception_ptr& fatal_error_;
    completion_ptr waiting_;
};

/// Runs `first` in a new isolate and blocks until that has exited. Throws if it did so abnormally.
ISOLATES_COLD void run_root_event(runtime_state& runtime, event_ptr first) {
    std::exception_ptr fatal_error;
    block_on(runtime, "the root isolate", [&](completion_ptr waiting) {
        cell_basics basics{runtime};
        basics.name = make_owned<std::string const>("root");
        basics.features.find_or(make_owned<root_outcome>(fatal_error, std::move(waiting)));
        (new isolate_cell(basics))->start(std::move(first));
    });
    if (fatal_error) {
        std::rethrow_exception(fatal_error);
    }
}

template <class Result, class Call>
boost::asio::awaitable<void> await_into(std::optional<Result>& result, Call& call) {
    result.emplace(co_await call());
}

template <class Entry, class... Args>
auto run_root(runtime_state& runtime, Entry entry, Args&&... args) {
    auto sent = send_arguments(std::forward<Args>(args)...);
    require_callable_entry<Entry, Args...>();
    auto call = [entry = std::move(entry), sent = std::move(sent)]() mutable {
        return call_entry(entry, sent);
    };
    using returned = decltype(call());
    using result_type = typename awaited<returned>::type;

    if constexpr (std::is_void_v<result_type>) {
        run_root_event(runtime, make_entry(std::move(call)));
    } else {
        std::optional<result_type> result;
        run_root_event(runtime, make_entry([&result, call = std::move(call)]() mutable {
                           if constexpr (is_awaitable<returned>) {
                               return await_into(result, call);
                           } else {
                               result.emplace(call());
                           }
                       }));
        if (!result) {
            throw boost::system::system_error(error::died, "the root isolate gave no result");
        }
        return result_type(std::move(*result));
    }
}

}  // namespace isolates::detail
