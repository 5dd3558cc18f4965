// An actor is one allocation: its isolate, its mailbox and its state.
#pragma once

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/control/this_isolate.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/ports/detail/dispatch.hpp>
#include <isolates/actors/spawn/detail/hooks.hpp>
#include <isolates/actors/spawn/detail/mail_buffer.hpp>
#include <isolates/actors/spawn/detail/mailbox.hpp>

#include <array>
#include <memory>
#include <span>
#include <tuple>
#include <utility>

namespace isolates::detail {

template <class... Ms>
std::span<std::type_info const* const> arrival_types_of(flat_list<Ms...>) noexcept {
    static constexpr std::array<std::type_info const*, sizeof...(Ms)> types{
        &typeid(arrival<Ms>)...};
    return types;
}

// These three come with states.hpp, which an actor that has states needs anyway.

template <class A>
struct state_rules;

template <class A>
class state_machine;

template <class List>
inline constexpr bool is_state_list = false;

template <class A>
concept has_states = is_state_list<typename A::states>;

template <class A>
class actor_cell : public isolate_cell, public mailbox {
public:
    explicit actor_cell(cell_basics& basics) noexcept
        : isolate_cell(basics), mailbox(static_cast<isolate_cell&>(*this)) {}

    /// Builds the actor. It is the isolate's first event.
    template <class... Args>
    void create(std::tuple<Args...>& arguments) {
        try {
            if constexpr (has_states<A>) {
                state_machine<A>::prepare(*this, std::addressof(actor_));
            }
            std::apply(
                [this](Args&... args) { ::new (std::addressof(actor_)) A(std::move(args)...); },
                arguments);
        } catch (...) {
            errors_are_fatal = true;  // There is nothing to go on with.
            throw;
        }
        has_actor = true;

        if constexpr (has_on_start<A>) {
            require_discardable<decltype(actor_.on_start())>();
        }
        if constexpr (has_on_stop<A>) {
            context_scope const not_the_spawns(nullptr);
            this_isolate::on_stop([this] { return actor_.on_stop(); });
        }
        if constexpr (has_states<A>) {
            run_on_start(state_machine<A>::of(*this));
        } else {
            run_on_start(actor_);
        }
    }

protected:
    using busy_scope = mail_buffer::busy_scope;

    ~actor_cell() override {}  // NOLINT(modernize-use-equals-default): the union would delete it.

    template <class Started>
    void run_on_start([[maybe_unused]] Started& started) {
        if constexpr (starts_slowly<Started>) {
            start_coroutine(
                *this, [&started, busy = busy_scope(*this)] { return started.on_start(); },
                static_cast<coroutine_host*>(&mail_buffer::of(*this)));
        } else if constexpr (has_on_start<Started>) {
            unwind_if_muted(*this);
            started.on_start();
        }
    }

    void deliver(envelope& arrived) override {
        deliver_to(arrived, [this](envelope_ptr& mail) { actor_cell::handle(std::move(mail)); });
    }

    /// Calls `take(mail)` unless the message has to wait, or comes too late.
    template <class Take>
    ISOLATES_INLINE void deliver_to(envelope& arrived, Take take) {
        envelope_ptr mail(&arrived);
        if (is_winding_up()) [[unlikely]] {
            turn_away(std::move(mail));
        } else if (mail_buffer_base* const keeper = buffer();
                   keeper == nullptr || !keeper->holds_back(mail)) {
            vacate(mail->weight);
            take(mail);
        }
    }

    ISOLATES_INLINE void handle(envelope_ptr mail) override {
        handled.add(1);
        if constexpr (has_states<A>) {
            state_machine<A>::of(*this).handle(std::move(mail));
        } else {
            dispatch<typename A::messages>(
                actor_, std::move(mail), [this](auto& taken) { return busy_scope(*this, taken); });
        }
    }

    std::span<std::type_info const* const> arrival_types() const noexcept override {
        return arrival_types_of(typename A::messages{});
    }

    std::span<std::byte const> storage() const noexcept override {
        return {reinterpret_cast<std::byte const*>(std::addressof(actor_)), sizeof(A)};
    }

    bool is_referred_to() const noexcept override { return !refs.is(0); }

    void begin_draining() noexcept override { mailbox::begin_draining(); }

    bool expects_mail() const noexcept override {
        mail_buffer_base const* const keeper = buffer();
        return load() > (keeper != nullptr ? keeper->stashed_weight() : 0);
    }

    void close_mailbox() noexcept override {
        mark_closed();
        if (mail_buffer_base* const keeper = buffer()) {
            keeper->give_up();
        }
    }

    void destroy_state() noexcept override {
        if constexpr (has_states<A>) {
            state_machine<A>::clear(*this);
        }
        if (has_actor) {
            has_actor = false;
            std::destroy_at(std::addressof(actor_));
        }
    }

    union {
        A actor_;
    };
};

}  // namespace isolates::detail
