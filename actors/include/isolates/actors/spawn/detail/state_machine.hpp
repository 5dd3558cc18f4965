// Runs an actor that has states: gives each message to the current state's handler, and makes the
// change that this has asked for once it has ended.
#pragma once

#include <isolates/actors/spawn/detail/actor_cell.hpp>
#include <isolates/actors/spawn/detail/message_timer.hpp>
#include <isolates/actors/spawn/detail/state_rules.hpp>
#include <isolates/actors/spawn/detail/state_storage.hpp>

#include <optional>
#include <type_traits>
#include <utility>

namespace isolates::detail {

/// A feature of the actor's isolate, so it outlasts a restart. Its states don't.
template <class A>
class state_machine final : public state_storage<typename A::states> {
public:
    /// Builds the first state, for an actor that is about to be built at `actor`.
    static void prepare(mailbox& box, A* actor) {
        auto& machine = box.owner().features().template find_or_make<state_machine>(box);
        machine.actor_ = actor;
        machine.has_started_ = false;
        machine.is_in_handler_ = true;  // What the constructor asks for waits for `on_start`.
        machine.drop_next();
        machine.make_first();
    }

    /// @pre `prepare` has been called.
    ISOLATES_INLINE static state_machine& of(isolate_cell& cell) noexcept {
        return *cell.features().find<state_machine>();
    }

    static void clear(isolate_cell& cell) noexcept {
        if (auto* const machine = cell.features().find<state_machine>()) {
            machine->timer_ = nullptr;
            machine->is_in_handler_ = true;  // A destructor's `become` leads to nothing.
            machine->destroy_states();
        }
    }

    explicit state_machine(mailbox& box) noexcept : box_(box) {}

    /// Calls the actor's `on_start`, and then enters the first state.
    void on_start()
        requires(!starts_slowly<A>)
    {
        handler_scope scope(*this);
        if constexpr (has_on_start<A>) {
            actor_->on_start();
        }
        scope.finish_start();
    }

    boost::asio::awaitable<void> on_start()
        requires starts_slowly<A>
    {
        handler_scope scope(*this);
        co_await actor_->on_start();
        scope.finish_start();
    }

    ISOLATES_INLINE void handle(envelope_ptr mail) {
        this->visit_current([&]<class S>(S&) {
            visit_message(typename A::messages{}, mail->index, [&]<class Entry>(Entry) {
                handle_as<S, typename Entry::type>(std::move(mail));
            });
        });
    }

private:
    /// Lives for as long as a handler runs. If that does not finish, its `become` is forgotten.
    class handler_scope {
    public:
        explicit handler_scope(state_machine& machine) noexcept : machine_(machine) {
            machine_.is_in_handler_ = true;
        }

        handler_scope(handler_scope const&) = delete;
        handler_scope& operator=(handler_scope const&) = delete;

        ISOLATES_INLINE ~handler_scope() {
            machine_.is_in_handler_ = false;
            if (!is_finished_) [[unlikely]] {
                machine_.on_handler_failed();
            }
        }

        ISOLATES_INLINE void finish() {
            if (machine_.has_next()) {
                machine_.change();
            }
            is_finished_ = true;
        }

        /// The same, where the first state may still have to be entered.
        void finish_start() {
            if (!std::exchange(machine_.has_started_, true) && machine_.is_live()) {
                machine_.enter();
            }
            finish();
        }

    private:
        state_machine& machine_;
        bool is_finished_ = false;
    };

    /// What `dispatch_as` calls for an `M` in the state `S`, if the actor's function is plain.
    template <class S, class M>
    struct plain_handler;

    /// The same for a coroutine.
    template <class S, class M>
    struct coroutine_handler;

    class state_timer;

    /// What the two handlers give: the reply that the actor's function returns, or nothing.
    template <class S, class M>
    static auto reply_identity() {
        if constexpr (returns_reply<signature_of<route<A, S, M>>, M>) {
            return std::type_identity<typename M::reply_type>{};
        } else {
            return std::type_identity<void>{};
        }
    }

    template <class S, class M>
    using reply_to = typename decltype(reply_identity<S, M>())::type;

    template <class S, class M>
    ISOLATES_INLINE void handle_as(envelope_ptr mail) {
        auto keep = [this](auto& taken) { return mail_buffer::busy_scope(box_, taken); };
        if constexpr (is_awaitable<typename route<A, S, M>::result>) {
            static constexpr coroutine_handler<S, M> handler;  // It must outlive the coroutine.
            dispatch_as<M>(handler, std::move(mail), keep);
        } else {
            plain_handler<S, M> handler{*this};
            dispatch_as<M>(handler, std::move(mail), keep);
        }
    }

    bool is_live() const noexcept { return box_.owner().is_live(); }

    // A hook that throws is reported as any error is. If the actor survives that, the change goes
    // on.
    void change() {
        while (this->has_next() && is_live()) {
            leave();
            if (!this->has_next() || !is_live()) [[unlikely]] {
                break;
            }
            if (timer_) {
                timer_->cancel();
            }
            this->advance();
            enter();
        }
        if (box_.buffer() != nullptr) {
            mail_buffer::of(box_).unstash();
        }
    }

    ISOLATES_INLINE void leave() noexcept {
        this->visit_current([this](auto& state) { this->leave(state); });
    }

    ISOLATES_INLINE void enter() {
        this->visit_current([this](auto& state) { this->enter(state); });
    }

    template <class S>
    ISOLATES_INLINE void leave([[maybe_unused]] S& state) noexcept {
        if constexpr (has_on_leave<A, S>) {
            run_guarded(box_.owner(), [&] { actor_->on_leave(state); });
        }
    }

    template <class S>
    ISOLATES_INLINE void enter([[maybe_unused]] S& state) {
        isolate_cell& cell = box_.owner();
        this->show(&typeid(S));
        if (cell.is_simulated()) [[unlikely]] {
            cell.runtime().simulation->trace(cell, "enters", typeid(S));
        }
        if constexpr (has_on_enter<A, S>) {
            run_guarded(cell, [&] { actor_->on_enter(state); });
        }
        if constexpr (has_timeout<S>) {
            start_timeout(state.timeout);
        }
    }

    void start_timeout(duration length) {
        if (length == duration::max()) {
            return;
        }
        if (!timer_) {
            timer_ = adopt<message_timer>(new state_timer(*this));
        }
        static_cast<state_timer&>(*timer_).start_for_state(length);
    }

    BOOST_NOINLINE void on_handler_failed() noexcept {
        this->drop_next();
        if (!has_started_ && is_live()) {
            run_guarded(box_.owner(), [this] { change_after_event(); });
        }
    }

    void change_after_event() override {
        isolate_cell& cell = box_.owner();
        auto change = [this, home = zone_binding()] {
            home.run(box_.owner(), [this] {
                if (!this->is_in_handler_) {
                    handler_scope(*this).finish_start();
                }
            });
        };
        async_state& own = cell.make_async_state();
        own.microtasks.push_back(*make_event(std::move(change)).release());
    }

    mailbox& box_;
    A* actor_ = nullptr;
    ref<message_timer> timer_;  // Null until a state has had a timeout.
    bool has_started_ = false;  // The first state has been entered.
};

// Each handler takes its reply in the expression that calls the actor, for that may refer to a
// converted message. It also does so before the change, which destroys the state.

template <class A>
template <class S, class M>
struct state_machine<A>::plain_handler {
    using path = route<A, S, M>;
    using reply = reply_to<S, M>;

    ISOLATES_INLINE reply operator()(typename path::argument&& message) const {
        handler_scope scope(machine);
        if constexpr (std::is_void_v<reply>) {
            call(std::move(message));
            scope.finish();
        } else {
            reply given = call(std::move(message));
            scope.finish();
            return given;
        }
    }

    ISOLATES_INLINE reply call([[maybe_unused]] typename path::argument&& message) const {
        A& actor = *machine.actor_;
        [[maybe_unused]] S& state = machine.template current<S>();
        if constexpr (std::is_same_v<M, timeout_of<S>>) {
            actor.on_timeout(state);
        } else if constexpr (path::takes_state) {
            return static_cast<reply>(actor(state, std::move(message)));
        } else {
            return static_cast<reply>(actor(std::move(message)));
        }
    }

    state_machine& machine;
};

template <class A>
template <class S, class M>
struct state_machine<A>::coroutine_handler {
    using path = route<A, S, M>;
    using reply = reply_to<S, M>;

    boost::asio::awaitable<reply> operator()([[maybe_unused]]
                                             typename path::argument&& message) const {
        state_machine& machine = of(*current_cell);
        A& actor = *machine.actor_;
        [[maybe_unused]] S& state = machine.template current<S>();

        handler_scope scope(machine);
        if constexpr (!std::is_void_v<reply>) {
            std::optional<reply> given;
            if constexpr (path::takes_state) {
                given.emplace(co_await actor(state, std::move(message)));
            } else {
                given.emplace(co_await actor(std::move(message)));
            }
            scope.finish();
            co_return std::move(*given);
        } else {
            if constexpr (std::is_same_v<M, timeout_of<S>>) {
                co_await actor.on_timeout(state);
            } else if constexpr (path::takes_state) {
                co_await actor(state, std::move(message));
            } else {
                co_await actor(std::move(message));
            }
            scope.finish();
        }
    }
};

/// One timer serves all states. Leaving a state cancels it, so its message is for the current one.
template <class A>
class state_machine<A>::state_timer final : public message_timer {
public:
    explicit state_timer(state_machine& machine)
        : message_timer(machine.box_, false), machine_(machine) {}

    void start_for_state(duration length) {
        rebind();
        restart(length);
    }

private:
    envelope_ptr make_message() override {
        envelope_ptr mail;
        machine_.visit_current([&]<class S>(S&) {
            if constexpr (has_timeout<S>) {
                mail = make_envelope<timeout_of<S>>();
            }
        });
        return mail;
    }

    void handle(envelope_ptr mail) override {
        machine_.box_.handle_unlisted(std::move(mail), &handle_timeout);
    }

    static void handle_timeout(mailbox& box, envelope_ptr mail) {
        state_machine& machine = state_machine::of(box.owner());
        machine.visit_current([&]<class S>(S&) {
            if constexpr (has_timeout<S>) {
                machine.template handle_as<S, timeout_of<S>>(std::move(mail));
            }
        });
    }

    state_machine& machine_;
};

}  // namespace isolates::detail
