#pragma once

#include <isolates/actors/entities/detail/set_keeper.hpp>
#include <isolates/actors/entities/detail/typed_entity.hpp>
#include <isolates/actors/entities/entity.hpp>
#include <isolates/actors/entities/entity_options.hpp>
#include <isolates/actors/entities/keyed.hpp>
#include <isolates/actors/placement/add_runner.hpp>
#include <isolates/actors/placement/group.hpp>
#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/fwd.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace isolates {

namespace detail::hosting {

/// The type that an argument is kept as. A string literal becomes a string.
template <class Arg>
using kept_as = std::conditional_t<std::is_array_v<std::remove_reference_t<Arg>> &&
                                       std::is_convertible_v<Arg, char const*>,
                                   std::string, std::decay_t<Arg>>;

template <class M>
inline constexpr bool replies_with_stream = false;

template <request_message M>
inline constexpr bool replies_with_stream<M> =
    requires(typename M::reply_type* reply) { []<class T>(stream<T>*) {}(reply); };

template <class A, class... Ms>
constexpr auto require_storable(std::type_identity<send_port<Ms...>>) {
    static_assert(wire_message<typename A::state_type>,
                  "isolates: an entity's state_type must be a wire_message; give it a wire_name, a "
                  "default constructor, and only fields that the wire format can carry");
    static_assert(
        returns_its_replies<A>,
        "isolates: a stored entity's reply leaves with its commit, so no handler can take "
        "iso::request<M>; take the message itself, and return the reply");
    static_assert(!(replies_with_stream<Ms> || ...),
                  "isolates: a stored entity can't reply with a stream, which would go on after "
                  "the commit; reply with a page of the items");
}

template <class A, class... Args>
constexpr auto require_entity() {
    static_assert((sendable<Args> && ...) && (std::is_copy_constructible_v<Args> && ...),
                  "isolates: each entity gets a copy of these arguments, so they must be sendable "
                  "and copyable; share large ones as iso::immutable");
    static_assert(std::is_constructible_v<A, entity<A>, Args...>,
                  "isolates: an entity is built from its iso::entity<A> and the further arguments "
                  "of its entities<A>; give it such a constructor");
    if constexpr (is_stored<A>) {
        require_storable<A>(std::type_identity<port_of<A>>{});
    }
}

inline void check_options(entity_options const& options, bool is_stored) {
    require_size(options.name, stored::max_name_size, "the name of entities");
    if (is_stored != (options.store != nullptr)) {
        throw usage_error(is_stored ? "entities that have a state_type need a .store"
                                    : "entities that have no state_type can't use a .store");
    }
    if (options.name.empty() && (is_stored || options.cluster.attach)) {
        throw usage_error("entities that are stored or in a cluster need a .name");
    }
    if (options.max_active == 0 || options.scan_interval.is_zero()) {
        throw usage_error("entities need a .max_active and a .scan_interval above zero");
    }
}

/// Has the members of `runtime` that a set needs, for the current isolate's.
struct current_runtime {
    template <class A>
    static auto spawn_actor(spawn_options options, set_owner owner) {
        return isolates::spawn_actor<A>(std::move(options), std::move(owner));
    }

    static runner add_runner(std::string name) { return this_isolate::add_runner(std::move(name)); }
};

template <class Router>
concept has_router_binding = requires { sizeof(router_binding<Router>); };

}  // namespace detail::hosting

/// An actor of the class `A` for each key. It is made by its first message and retired when idle,
/// and loses no message by either. Each sender's messages to one key keep their order, and in one
/// process a key's old object is destroyed before its next is built.
///
/// `A` is an actor's class, which need not be movable. If it has a `state_type`, it is stored: see
/// `entity`. An uncaught error is reported as a `restart`, and ends only that object. Its other
/// mail goes to the next.
///
/// The handle is sendable, may be used from any thread, and stays safe after its runtime is gone.
/// Dropping it ends nothing: the set runs until its own shutdown, or the runtime's. Its isolates,
/// and those that they spawn, form a group of their own. Using an empty handle throws
/// `usage_error`.
template <class A>
class entities {
public:
    entities() = default;

    /// Starts a set in the current isolate's runtime. Each `A` is built from its `entity<A>` and
    /// copies of `args`.
    ///
    /// A stored set resumes its tells and reminders, and calls its store on a thread that stays
    /// until the runtime ends. Throws `usage_error` for options that don't fit `A`, and what
    /// `options.cluster` throws.
    template <class... Args, class Actor = A,
              bool Bound = detail::hosting::has_router_binding<typename detail::hosting::typed_set<
                  detail::hosting::port_of<Actor>>::router_type>>
    explicit entities(entity_options options, Args&&... args) {
        detail::hosting::current_runtime current;
        start<Bound>(current, std::move(options), std::forward<Args>(args)...);
    }

    /// The same outside an isolate.
    template <class... Args, class Actor = A,
              bool Bound = detail::hosting::has_router_binding<typename detail::hosting::typed_set<
                  detail::hosting::port_of<Actor>>::router_type>>
    entities(runtime& rt, entity_options options, Args&&... args) {
        start<Bound>(rt, std::move(options), std::forward<Args>(args)...);
    }

    explicit operator bool() const noexcept { return set_ != nullptr; }

    friend bool operator==(entities const& a, entities const& b) noexcept {
        return a.set_ == b.set_;
    }

    /// The `send_port` of the entity `key`, for all of `A::messages`. It keeps nothing active,
    /// though holding it keeps the key's mailbox, which takes some 500 bytes. The ports of one key
    /// are equal.
    ///
    /// A key is any bytes, and throws `usage_error` if they are more than 1,024.
    ///
    /// Beyond an actor's errors, a request to a stored entity may fail with `not_committed`,
    /// `outcome_unknown` or `load_failed`. One in memory refuses a request that has an id, unless
    /// its handler takes `request<M>`.
    auto operator[](std::string_view key) const { return typed().port(key); }

    /// A `send_port` that takes `keyed<M>` for each of `A::messages`, and passes the message on to
    /// its key. Publish it to serve other processes.
    ///
    /// It does not wait for a full entity: a request fails with `full`, and any other message
    /// becomes a dead letter.
    auto router() const {
        using router_type = typename std::remove_reference_t<decltype(typed())>::router_type;
        return std::any_cast<router_type>(typed().router());
    }

    /// How many entities are active here, but for those that have been asked to retire.
    std::size_t active() const { return typed().active.load(std::memory_order_relaxed); }

    /// Drains the set: in a cluster it hands its keys over, its entities handle their mail, commit,
    /// and run their `on_stop`, and then every key's port is closed and the store is let go. What
    /// is left after `grace` is killed. Tells and reminders that are still stored wait for the next
    /// start.
    ///
    /// Completes with `(error_code, shutdown_report)`. Cancelling abandons the wait, not the
    /// shutdown. A runtime's shutdown drains its sets in the same way.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_shutdown(duration grace, Token&& token = {}) const {
        typed();
        return group_.async_shutdown(grace, std::forward<Token>(token));
    }

    /// Ends the set at once, as a crash would. Only what has been committed stays.
    void kill() const {
        typed();
        group_.kill(priority::immediate);
    }

private:
    auto& typed() const {
        if (!set_) {
            throw usage_error("an entities handle was used while empty");
        }
        return static_cast<detail::hosting::typed_set<detail::hosting::port_of<A>>&>(*set_);
    }

    template <bool Bound, class Runtime, class... Args>
    void start(Runtime& rt, entity_options options, Args&&... args) {
        namespace hosting = detail::hosting;
        hosting::require_entity<A, hosting::kept_as<Args>...>();
        hosting::check_options(options, hosting::is_stored<A>);

        auto const made = std::make_shared<hosting::set_of<A, hosting::kept_as<Args>...>>(
            options, std::forward<Args>(args)...);
        set_ = made;
        group_ = group(group_options{.name = options.name});
        auto const keeper = rt.template spawn_actor<hosting::set_keeper>(
            spawn_options{.name = options.name, .group = group_}, hosting::set_owner(made));
        keeper_ = keeper;
        try {
            std::unique_lock lock(made->setup);
            made->keeper = keeper.isolate();
            made->reviews = keeper;
            made->is_placed = options.cluster.attach != nullptr;
            made->make_closed_port();
            start_router<Bound>();
            if (options.store) {
                start_driver(rt.add_runner("iso-store"), options);
            }
            if (made->is_closed()) {
                kill();  // The keeper has ended before it had these to kill.
                return;
            }
            if (made->is_placed) {
                made->set_placement(options.cluster.attach(set_));
                made->refresh([] {});
            }
            if (options.store) {
                hosting::set_registry::instance().add(made);
                made->driver.post([](hosting::store_driver& driver) { driver.scan_now(); });
            }
        } catch (...) {
            kill();
            throw;
        }
    }

    template <bool Bound>
    void start_router() {
        using set_type = std::remove_reference_t<decltype(typed())>;
        using actor = detail::hosting::router<typename set_type::port_type>;
        auto const spawned = spawn_managed<actor, detail::hosting::router_manager<set_type>>(
            set_->keeper, {.name = set_->name() + " router"},
            std::static_pointer_cast<set_type>(set_));
        set_->router_manager = spawned.handle;
        set_->any_router = spawned.port;
        if constexpr (Bound) {
            set_->any_binding = router_binding<typename set_type::router_type>::bind(spawned.port);
        }
    }

    void start_driver(runner thread, entity_options const& options) {
        using driver = detail::hosting::store_driver;
        driver::settings given{options.store, options.name, options.scan_interval, set_->clock,
                               [set = set_](std::string_view key) { set->wake(key); }};
        auto spawned = spawn_managed<detail::hosting::no_actor, driver>(
            set_->keeper, {.name = options.name + " store", .runner = std::move(thread)},
            std::move(given));
        set_->driver = std::move(spawned.handle);
        set_->driver_port = spawned.port;
    }

    std::shared_ptr<detail::hosting::entity_set> set_;
    group group_;

    // By this address, a shutdown sees that an actor which holds the handle has to stop first.
    send_port<detail::hosting::review> keeper_;
};

template <class A>
struct is_sendable<entities<A>> : std::true_type {};

}  // namespace isolates
