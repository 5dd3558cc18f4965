// An actor is one allocation: its isolate, its mailbox and its state.
#pragma once

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/control/this_isolate.hpp>
#include <isolates/actors/core/detail/letter.hpp>
#include <isolates/actors/ports/detail/dispatch.hpp>

#include <memory>
#include <tuple>
#include <utility>

namespace isolates::detail {

/// An actor's port. It keeps the isolate alive for as long as anything refers to it.
class mailbox : public port {
public:
    /// A new reference, made inside the actor, which may have had none left.
    port_ref refer() noexcept {
        if (refs.add()) {
            owner().add_ref();
        }
        return adopt<port>(this);
    }

    event_kind kind_of_mail() const noexcept final { return event_kind::duty; }

protected:
    /// It starts with one reference.
    explicit mailbox(isolate_cell& owner) noexcept : port(owner) { owner.add_ref(); }
    ~mailbox() = default;

private:
    void on_unreferenced() noexcept final {
        isolate_cell& cell = owner();
        if (!cell.is_current()) {
            cell.nudge();
        }
        cell.release();
    }
};

/// Keeps an actor's messages waiting while one of its coroutines is suspended.
class one_at_a_time final : embedded_event {
public:
    /// Makes the actor busy for as long as it exists.
    class busy_scope {
    public:
        explicit busy_scope(one_at_a_time& turnstile) noexcept : turnstile_(&turnstile) {
            turnstile.begin_busy();
        }

        busy_scope(busy_scope&& other) noexcept
            : turnstile_(std::exchange(other.turnstile_, nullptr)) {}

        busy_scope& operator=(busy_scope&&) = delete;

        ~busy_scope() {
            if (turnstile_ != nullptr) {
                turnstile_->end_busy();
            }
        }

    private:
        one_at_a_time* turnstile_;
    };

    using handler = void (*)(letter_ptr mail);

    explicit one_at_a_time(handler handle) noexcept : handle_(handle) {}

    /// Keeps `mail` for later and returns true, unless it can be handled now.
    bool holds_back(letter_ptr& mail) noexcept {
        if (!busy_ && waiting_.empty()) {
            return false;
        }
        if (waiting_.empty()) {
            current_cell->owe(debt::unfinished);
        }
        waiting_.push_back(*mail.release());
        return true;
    }

    void give_up() noexcept { current_cell->add_to_backlog(std::move(waiting_)); }

private:
    void begin_busy() noexcept {
        busy_ = true;
        current_cell->owe(debt::unfinished);
    }

    void end_busy() noexcept {
        busy_ = false;
        current_cell->repay(debt::unfinished);
        continue_later();
    }

    void continue_later() noexcept {
        if (!busy_ && !waiting_.empty() && !std::exchange(is_queued_, true)) {
            current_cell->post_first(*this);
        }
    }

    /// Handles the oldest message that is waiting.
    void run() override {
        is_queued_ = false;
        letter_ptr mail(static_cast<letter*>(waiting_.pop()));
        if (waiting_.empty()) {
            current_cell->repay(debt::unfinished);
        }
        current_cell->guard([&] { handle_(std::move(mail)); });
        continue_later();
    }

    event_kind kind() const noexcept override { return event_kind::duty; }

    handler handle_;
    event_queue waiting_;
    bool busy_ = false;
    bool is_queued_ = false;
};

/// Takes the place of `one_at_a_time` in an actor that has no coroutines.
struct never_busy {
    explicit never_busy(one_at_a_time::handler) noexcept {}
    static bool holds_back(letter_ptr&) noexcept { return false; }
    static void give_up() noexcept {}
};

template <class A>
concept has_on_start = requires(A& actor) { actor.on_start(); };

template <class A>
concept has_on_stop = requires(A& actor) { actor.on_stop(); };

template <class A>
concept starts_slowly = has_on_start<A> && is_awaitable<decltype(std::declval<A&>().on_start())>;

template <class A, class... Ms>
constexpr bool has_coroutines(messages<Ms...>) {
    return starts_slowly<A> || (suspends_on<A, Ms> || ...);
}

template <class A>
class actor_cell final : public isolate_cell, public mailbox {
public:
    explicit actor_cell(cell_basics& basics) noexcept
        : isolate_cell(basics), mailbox(static_cast<isolate_cell&>(*this)) {}

    /// Builds the actor. It is the isolate's first event.
    template <class... Args>
    void create(std::tuple<Args...>& arguments) {
        try {
            std::apply(
                [this](Args&... args) { ::new (std::addressof(actor_)) A(std::move(args)...); },
                arguments);
        } catch (...) {
            set_errors_fatal(true);  // There is nothing to go on with.
            throw;
        }
        exists_ = true;

        if constexpr (has_on_stop<A>) {
            this_isolate::on_stop([this] { return actor_.on_stop(); });
        }
        if constexpr (starts_slowly<A>) {
            start_coroutine(*this,
                            [this, busy = busy_scope(turnstile_)] { return actor_.on_start(); });
        } else if constexpr (has_on_start<A>) {
            unwind_if_muted();
            actor_.on_start();
        }
    }

private:
    using busy_scope = one_at_a_time::busy_scope;

    ~actor_cell() override {}  // NOLINT(modernize-use-equals-default): the union would delete it.

    void deliver(letter_ptr mail) override {
        if (is_stopping()) {
            letter::reject(std::move(mail), *this, error::closed);
        } else if (!turnstile_.holds_back(mail)) {
            handle(std::move(mail));
        }
    }

    void handle(letter_ptr mail) {
        dispatch<typename A::messages>(actor_, std::move(mail), [this] {
            if constexpr (has_coroutines<A>(typename A::messages{})) {
                return busy_scope(turnstile_);
            } else {
                return this;
            }
        });
    }

    static void handle_in_current(letter_ptr mail) {
        static_cast<actor_cell&>(*current_cell).handle(std::move(mail));
    }

    bool is_referred_to() const noexcept override { return !refs.is(0); }

    void close_mailbox() noexcept override {
        mark_closed();
        turnstile_.give_up();
    }

    void destroy_state() noexcept override {
        if (exists_) {
            std::destroy_at(std::addressof(actor_));
        }
    }

    [[no_unique_address]] std::conditional_t<has_coroutines<A>(typename A::messages{}),
                                             one_at_a_time, never_busy> turnstile_{
        &handle_in_current};
    bool exists_ = false;
    union {
        A actor_;
    };
};

}  // namespace isolates::detail
