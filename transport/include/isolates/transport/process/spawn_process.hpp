#pragma once

#include <isolates/actors/compute/detail/arguments.hpp>
#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/actors/supervision/supervisor.hpp>
#include <isolates/transport/process/detail/launch.hpp>
#include <isolates/transport/process/process_options.hpp>

#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates {

namespace detail {

/// Arguments that can't be copied are good for one start.
template <class... Args>
class plan_with final : public process_plan {
public:
    explicit plan_with(std::tuple<Args...> given) : arguments_(std::move(given)) {}

    envelope_ptr write_launch(foreign_port& to) override {
        using message = launch_request<Args...>;
        to.learn(codecs_of<message>());
        message launched{{options.name, options.memory_limit, argument_names<Args...>()}};
        if constexpr (std::is_copy_assignable_v<std::tuple<Args...>>) {
            is_kept ? launched.arguments = arguments_ : launched.arguments = std::move(arguments_);
        } else {
            launched.arguments = std::move(arguments_);
        }
        return make_envelope<request<message>>(std::in_place, std::move(launched));
    }

    bool is_kept = false;

private:
    std::tuple<Args...> arguments_;
};

template <>
struct process_spawner<void> {
    /// `parent` is a runtime's state or a supervisor. The last argument is the token if it is one.
    template <class Parent, class Options, class... Args>
    static auto start(Parent parent, Options&& options, Args&&... args) {
        using types = std::tuple<Args..., boost::asio::deferred_t>;
        using last = std::tuple_element_t<sizeof...(Args), std::tuple<int, Args...>>;
        constexpr bool ends_in_token =
            !wire::encodable<arriving<last>> &&
            boost::asio::completion_token_for<last, void(error_code, isolate)>;
        constexpr std::size_t count = sizeof...(Args) - (ends_in_token ? 1 : 0);

        boost::asio::deferred_t deferred;
        auto all = std::forward_as_tuple(std::forward<Args>(args)..., std::move(deferred));
        return [&]<std::size_t... I>(std::index_sequence<I...>) {
            return start_with(
                std::move(parent), std::forward<Options>(options),
                std::forward<std::tuple_element_t<count, types>>(std::get<count>(all)),
                std::forward<std::tuple_element_t<I, types>>(std::get<I>(all))...);
        }(std::make_index_sequence<count>());
    }

private:
    template <class Parent, class Options, class Token, class... Args>
    static auto start_with(Parent parent, Options&& options, Token&& token, Args&&... args) {
        constexpr bool is_supervised = std::is_same_v<Parent, supervisor>;
        static_assert(
            ((wire::encodable<arriving<Args>> && std::is_default_constructible_v<arriving<Args>>) &&
             ...),
            "isolates: an argument of a process is encoded, as a message to it is; pass "
            "values, ports and handles");
        static_assert(!is_supervised || (std::is_copy_constructible_v<arriving<Args>> && ...),
                      "isolates: a supervised child gets a copy of its arguments at each start; "
                      "pass copyable ones, and send the others as messages");
        require_real_parent(runtime_of(parent));

        auto plan = std::make_unique<plan_with<arriving<Args>...>>(
            std::tuple<arriving<Args>...>(unwrap(std::forward<Args>(args))...));
        plan->options = unwrap(std::forward<Options>(options));
        plan->is_kept = is_supervised;
        require_workable(plan->options);

        auto begin = [parent = std::move(parent),
                      plan = std::move(plan)](completion_ptr waiting) mutable {
            plan->spawner = open_reply(runtime_of(parent), std::move(waiting));
            spawn_under(parent, std::move(plan));
        };
        using unpack = result_of_envelope<isolate>;
        using operation =
            decltype(async_operation<unpack>(std::move(begin), std::forward<Token>(token)));
        require_safe_argument<operation, Options>();
        (require_safe_argument<operation, Args>(), ...);
        return async_operation<unpack>(std::move(begin), std::forward<Token>(token));
    }

    static runtime_state& runtime_of(ref<runtime_state> const& parent) noexcept { return *parent; }
    static runtime_state& runtime_of(supervisor const& parent) { return parent.cell().runtime(); }

    static void require_real_parent(runtime_state const& runtime);
    static void require_workable(process_options const& options);
    static void spawn_under(ref<runtime_state> const& parent, std::unique_ptr<process_plan> plan);
    static void spawn_under(supervisor const& parent, std::unique_ptr<process_plan> plan);
};

}  // namespace detail

/// Starts a process that runs `options.entry` with `args`, which are encoded as messages are. The
/// last argument is the completion token if it is one.
///
/// Completes with `(error_code, isolate)` once the child has found its entry and decoded the
/// arguments. A failure, such as a missing program or a `transport_error`, leaves no process and
/// sends no notice. The handle is an ordinary one; see docs/processes.md for what each call does.
///
/// The child ignores the signals that its parent ignores, except `SIGPIPE` and `SIGCHLD`. A kill
/// also ends all its descendants, even daemons that have left its session. The child adopts
/// descendants that lose their parent; one that exits is a zombie until the child waits or ends.
///
/// A child whose entry has failed gets five seconds to exit. If a child runs out of isolates after
/// an uncaught error that had no listener there, that error becomes its exit notice.
template <class Options = process_options, class... Args>
    requires(!std::is_base_of_v<runtime, std::remove_cvref_t<Options>>)
[[nodiscard]] auto async_spawn_process(Options&& options, Args&&... args) {
    detail::ref<detail::runtime_state> parent(
        &detail::require_isolate("async_spawn_process").runtime());
    return detail::process_spawner<void>::start(std::move(parent), std::forward<Options>(options),
                                                std::forward<Args>(args)...);
}

/// The same in `rt`, from any thread.
template <class Options = process_options, class... Args>
[[nodiscard]] auto async_spawn_process(runtime& rt, Options&& options, Args&&... args) {
    return detail::process_spawner<void>::start(
        detail::access::inside(rt), std::forward<Options>(options), std::forward<Args>(args)...);
}

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/process/detail/spawn_process.ipp>
#endif
