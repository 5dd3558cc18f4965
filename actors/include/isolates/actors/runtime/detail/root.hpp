#pragma once

#include <isolates/actors/ports/detail/dispatch.hpp>
#include <isolates/actors/spawn/spawn.hpp>

#include <optional>
#include <tuple>

namespace isolates::detail {

/// Runs `first` in a new isolate and blocks until that has exited. Throws if it did so abnormally.
ISOLATES_COMPILED_COLD void run_root_event(runtime_state& runtime, event_ptr first);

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

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/runtime/detail/root.ipp>
#endif
