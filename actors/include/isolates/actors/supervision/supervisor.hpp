#pragma once

#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/actors/supervision/supervisor_options.hpp>

#include <functional>
#include <optional>
#include <tuple>
#include <utility>

namespace isolates {

struct process_options;

namespace detail {

/// Defined by <isolates/transport/process.hpp>.
template <class Void>
struct process_spawner;

/// The part of a supervisor that depends on no user's type. It is a template only so that a
/// header-only program without supervisors does not compile it.
template <class Void>
struct supervision {
    /// A supervisor's feature, and its entry.
    static owner_ptr<feature> make_state(supervisor_options options);
    static void start();

    /// Makes the isolate of `child` one of `supervisor`'s, and returns its first event. `entry`
    /// begins an incarnation, each time that it is called.
    static event_ptr adopt_child(cell_basics& child, isolate_cell& supervisor, restart policy,
                                 bool errors_are_fatal, std::function<void()> entry);

    static void shut_down(isolate_cell& supervisor, duration grace, completion_ptr waiting);
};

/// Sends a copy of each of the arguments that a supervisor keeps.
template <class... Args>
auto copy_arguments(std::tuple<Args...> const& kept) {
    return std::apply([](Args const&... each) { return send_arguments(each...); }, kept);
}

template <class... Args>
auto keep_arguments(Args&&... args) {
    static_assert((std::is_copy_constructible_v<sent_as<Args>> && ...),
                  "isolates: a supervised child gets a copy of its arguments at each start; pass "
                  "copyable ones, and send the others as messages");
    return send_arguments(std::forward<Args>(args)...);
}

}  // namespace detail

/// A handle to an isolate that restarts its children when they fail.
///
/// A restart builds the child anew from copies of its arguments, in the same isolate: its id, its
/// handles, its pauses and its listeners stay, and so does an actor's mailbox with all that is in
/// it. The message that it failed on is not handled again, and neither is one whose handler was
/// suspended in a sibling that is restarted with it. Exit listeners hear of its last end only.
///
/// A supervisor keeps its actors alive, and lives while it has children or a handle. Stopping it
/// stops them one by one, youngest first; if it ends in any other way, they are killed. The handle
/// is sendable and may be used from any thread. Using an empty one throws `usage_error`.
template <class Void = void>  // So that only programs with supervisors compile it.
class basic_supervisor {
public:
    basic_supervisor() = default;

    explicit operator bool() const noexcept { return work_.has_value(); }

    /// The supervisor's own isolate, with all rights.
    isolates::isolate const isolate() const {  // NOLINT(readability-const-return-type): moved.hpp.
        return detail::access::make<isolates::isolate>(cell());
    }

    /// As `iso::spawn`, for a child of this supervisor. Its ports close at each restart.
    template <class Entry, class... Args>
    isolates::isolate spawn(spawn_options options, Entry entry, Args&&... args) const {
        detail::require_spawnable<Entry, Args...>();
        auto begin = [entry, kept = detail::keep_arguments(std::forward<Args>(args)...)] {
            auto call = [entry, sent = detail::copy_arguments(kept)]() mutable {
                return detail::call_entry(entry, sent);
            };
            detail::call_once(call);
        };
        return spawn_child<detail::isolate_cell>(
            std::move(options), std::move(begin), nullptr,
            [](auto& spawned) { return detail::access::make<isolates::isolate>(spawned); });
    }

    template <class Entry, class... Args>
        requires(!detail::starts_with_options<Entry>)
    isolates::isolate spawn(Entry entry, Args&&... args) const {
        return spawn(spawn_options{}, entry, std::forward<Args>(args)...);
    }

    /// As `iso::spawn_actor`, for a child of this supervisor.
    template <class A, class... Args>
    actor_ref<A> spawn_actor(spawn_options options, Args&&... args) const {
        using cell_type = detail::actor_cell<A>;
        detail::require_actor<A, Args...>();
        auto begin = [kept = detail::keep_arguments(std::forward<Args>(args)...)] {
            auto sent = detail::copy_arguments(kept);
            static_cast<cell_type&>(*detail::current_cell).create(sent);
        };
        return spawn_child<cell_type>(
            std::move(options), std::move(begin), nullptr, [](cell_type& spawned) {
                return detail::access::make<actor_ref<A>>(detail::adopt<detail::port>(&spawned));
            });
    }

    template <class A, class... Args>
        requires(!detail::starts_with_options<Args...>)
    actor_ref<A> spawn_actor(Args&&... args) const {
        return spawn_actor<A>(spawn_options{}, std::forward<Args>(args)...);
    }

    /// As `iso::async_spawn_process`, for a child of this supervisor. Each restart starts a new
    /// process. It needs <isolates/transport/process.hpp>.
    template <class Options = process_options, class... Args>
    [[nodiscard]] auto async_spawn_process(Options&& options, Args&&... args) const {
        return detail::process_spawner<Void>::start(*this, std::forward<Options>(options),
                                                    std::forward<Args>(args)...);
    }

    /// A supervisor that is a child of this one. When it is restarted, so are all its children.
    basic_supervisor spawn_supervisor(supervisor_options options = {},
                                      spawn_options as = {}) const {
        return spawn_child<detail::isolate_cell>(
            std::move(as), &supervision::start, supervision::make_state(options),
            [](auto& spawned) { return basic_supervisor(spawned); });
    }

    /// Stops the children, youngest first, each after it has finished its mail, and then the
    /// supervisor. If they won't fit into `grace` at the pace so far, it stops them in growing
    /// batches, with the oldest still last. Kills those that are left after `grace`. A child that
    /// calls it is stopped too, and a paused supervisor is resumed.
    ///
    /// Completes with `(error_code, shutdown_report)`; `died` if the supervisor fails or is killed
    /// meanwhile. Cancelling abandons the wait, not the shutdown.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_shutdown(duration grace, Token&& token = {}) const {
        auto begin = [own = detail::cell_ref(&cell()), grace](detail::completion_ptr waiting) {
            supervision::shut_down(*own, grace, std::move(waiting));
        };
        return detail::async_operation<detail::result_of_envelope<shutdown_report>>(
            std::move(begin), std::forward<Token>(token));
    }

private:
    friend detail::access;
    friend detail::process_spawner<Void>;

    using supervision = detail::supervision<Void>;

    explicit basic_supervisor(detail::isolate_cell& spawned) noexcept
        : cell_(&spawned),
          work_(
              isolate_executor(spawned).require(boost::asio::execution::outstanding_work.tracked)) {
    }

    /// A supervisor that has none of its own.
    basic_supervisor(detail::runtime_state& runtime, supervisor_options options, spawn_options as) {
        detail::event_ptr first = detail::make_event<detail::event_kind::duty>(&supervision::start);
        detail::spawn_setup setup(runtime, std::move(as));
        setup.basics.add_async_state();
        setup.basics.features.find_or(supervision::make_state(options));
        *this = basic_supervisor(*new detail::isolate_cell(setup.basics));
        setup.start(*cell_, std::move(first));
    }

    detail::isolate_cell& cell() const {
        if (!cell_) {
            detail::throw_usage_error("a supervisor handle", "was used while empty");
        }
        return *cell_;
    }

    /// `refer(cell)` makes the result, and must not throw.
    template <class Cell, class Refer>
    auto spawn_child(spawn_options options, std::function<void()> begin,
                     detail::owner_ptr<detail::feature> extra, Refer refer) const {
        if (cell().has_exited()) {
            throw boost::system::system_error(error::died, "the supervisor");
        }
        restart const policy = std::exchange(options.restart, restart::on_error);
        bool const errors_are_fatal = options.errors_are_fatal;
        detail::spawn_setup setup(cell_->runtime(), std::move(options));
        detail::event_ptr first = supervision::adopt_child(setup.basics, *cell_, policy,
                                                           errors_are_fatal, std::move(begin));
        if (extra) {
            setup.basics.features.find_or(std::move(extra));
        }
        Cell& spawned = *new Cell(setup.basics);
        auto handle = refer(spawned);
        setup.start(spawned, std::move(first));
        return handle;
    }

    detail::cell_ref cell_;
    std::optional<isolate_executor> work_;  // Outstanding work, which keeps the isolate alive.
};

using supervisor = basic_supervisor<>;

template <class Void>
struct is_sendable<basic_supervisor<Void>> : std::true_type {};

/// Starts a supervisor in the current isolate's runtime. `as` can name it, and listen for its end.
template <class Void = void>
basic_supervisor<Void> spawn_supervisor(supervisor_options options = {}, spawn_options as = {}) {
    return detail::access::make<basic_supervisor<Void>>(
        detail::require_isolate("spawn_supervisor").runtime(), options, std::move(as));
}

/// The same from outside an isolate.
template <class Void = void>
basic_supervisor<Void> spawn_supervisor(runtime& rt, supervisor_options options = {},
                                        spawn_options as = {}) {
    return detail::access::make<basic_supervisor<Void>>(*detail::access::inside(rt), options,
                                                        std::move(as));
}

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/supervision/detail/supervisor.ipp>
#endif
