#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/spawn/spawn_options.hpp>
#include <isolates/actors/state/detail/memory_limit.hpp>
#include <isolates/serialization/sendable.hpp>

#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates::detail {

/// The type that an argument of a spawn is sent as. A string literal becomes a string.
template <class Arg>
using sent_as = std::conditional_t<std::is_array_v<std::remove_reference_t<Arg>> &&
                                       std::is_convertible_v<Arg, char const*>,
                                   std::string, std::decay_t<Arg>>;

template <class... Args>
auto send_arguments(Args&&... args) {
    (require_sendable<sent_as<Args>>(), ...);
    return std::tuple<sent_as<Args>...>(to_send<sent_as<Args>>(std::forward<Args>(args))...);
}

template <class... Args>
inline constexpr bool starts_with_options = false;

template <class First, class... Rest>
inline constexpr bool starts_with_options<First, Rest...> =
    std::is_same_v<std::remove_cvref_t<First>, spawn_options>;

/// Stands for default options, so that a spawn without any pays for none.
struct no_options {};

/// Whatever a new isolate needs is allocated here before it exists, so a spawn that throws leaves
/// no trace.
class spawn_setup {
public:
    spawn_setup(runtime_state& runtime, no_options) : basics{runtime} { inherit(current_cell); }

    ISOLATES_COMPILED spawn_setup(runtime_state& runtime, spawn_options options);

    /// For a child of `parent`, which need not be the current isolate.
    ISOLATES_COMPILED spawn_setup(isolate_cell const& parent, spawn_options options);

    ISOLATES_COMPILED void start(isolate_cell& cell, event_ptr entry) noexcept;

    /// The same, whatever has become of the current isolate.
    ISOLATES_COMPILED void start_for_parent(isolate_cell& cell, event_ptr entry) noexcept;

    cell_basics basics;

private:
    /// The control requests that the options stand for, until they are posted.
    struct request_list {
        ~request_list() {
            while (event* const unsent = queue.pop()) {
                unsent->discard();
            }
        }

        void add(event_ptr request) noexcept { queue.push_back(*request.release()); }

        event_queue queue;
    };

    ISOLATES_COMPILED void apply(spawn_options& options);
    ISOLATES_COMPILED void prepare_control(spawn_options& options);
    ISOLATES_COMPILED void place_on(runner_state const& runner);

    ISOLATES_COMPILED void inherit(isolate_cell const* spawner);

    ISOLATES_COMPILED void post_requests(isolate_cell& cell) noexcept;

    request_list requests_;
    bool errors_are_fatal_ = true;
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/spawn/detail/spawn_setup.ipp>
#endif
