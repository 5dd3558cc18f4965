#pragma once

#include <isolates/actors/async/detail/deadlines.hpp>
#include <isolates/actors/context/context_key.hpp>
#include <isolates/actors/spawn/actor_ref.hpp>
#include <isolates/actors/spawn/detail/mail_buffer.hpp>
#include <isolates/actors/spawn/detail/mail_marker.hpp>
#include <isolates/actors/spawn/held_reply.hpp>
#include <isolates/actors/spawn/managed_mail.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace isolates {

template <class Manager>
class managed_ref;

namespace detail {

template <class A, class Manager>
class managed_cell;

class manager_policy;

}  // namespace detail

/// Decides when an actor's object exists, and sees each of its messages first. Entities are built
/// on it. See `spawn_managed`.
///
/// A managed actor starts without an object, and the first message that the manager lets through
/// builds one. However the object ends, by a stop, a kill or any uncaught error, the isolate
/// restarts without one, and keeps its mailbox and its manager. A message whose object fails to
/// start becomes a dead letter. The isolate exits once `try_end` agrees, or at `end`.
///
/// All members are for use inside the isolate, and not in the manager's constructor. What a hook
/// throws is an uncaught error.
class actor_manager {
public:
    /// A derived class that sets this is told when each handler begins and ends, and gets its reply
    /// in place of the caller. The actor must then satisfy `returns_its_replies`.
    static constexpr bool holds_replies = false;

    actor_manager() = default;
    actor_manager(actor_manager const&) = delete;
    actor_manager& operator=(actor_manager const&) = delete;

    /// The isolate's name. Any thread may ask.
    std::string_view name() const noexcept { return cell().name(); }

    /// Whether the calling code runs in this manager's isolate. Any thread may ask.
    bool is_inside() const noexcept { return cell().is_current(); }

    // The object

    bool has_object() const noexcept { return box_->has_object(); }

    /// Whether a coroutine handler, or `on_start`, is suspended.
    bool is_busy() const noexcept { return buffer() != nullptr && buffer()->is_busy(); }

    /// Whether the object has been asked to stop.
    bool is_stopping() const noexcept { return cell().is_stopping(); }

    /// Whether the object has failed or been killed in the current event, and is about to go.
    bool is_ending() const noexcept { return !cell().is_live(); }

    /// Builds the object and calls its `on_start`.
    /// @pre `!has_object()`
    void start_object() { build(); }

    /// Ends the object as `isolate::stop` does. Mail that has not reached it yet is for the next.
    void stop_object() noexcept { cell().begin_winding_up(); }

    /// Ends the object as `isolate::kill` does, when the current event returns.
    void kill_object() noexcept { cell().request_abrupt_exit(exit_reason::killed); }

    /// Has the object handle `message` now, past `on_mail` and any hold.
    /// @pre `has_object() && !is_busy()`, and `Messages` are the actor's own.
    template <class Messages, class M>
    void handle(M message) {
        detail::envelope_ptr mail;
        if constexpr (request_message<M>) {
            mail = detail::make_envelope<request<M>>(std::in_place, std::move(message));
        } else {
            mail = detail::make_envelope<M>(std::move(message));
        }
        mail->index = static_cast<std::uint8_t>(detail::index_in<M>(Messages{}));
        dispatch(std::move(mail));
    }

    // The mail

    /// Whether any is queued or waiting. The stash does not count.
    bool has_mail() const noexcept {
        auto const is_duty = [](detail::event const& queued) {
            return queued.kind() == detail::event_kind::duty;
        };
        return (buffer() != nullptr && !buffer()->waiting().empty()) ||
               box_->load() > (buffer() != nullptr ? buffer()->stashed_weight() : 0) ||
               (cell().has_async_state() && cell().async_state().backlog.any_of(is_duty)) ||
               cell().has_queued(is_duty);
    }

    bool has_stash() const noexcept { return buffer() != nullptr && !buffer()->stashed().empty(); }

    /// Makes `stash` throw, or work again. It is for a message that comes from a store, and that
    /// would be lost if it were only in memory when its handler ended.
    void allow_stash(bool allow) {
        if (!allow || buffer() != nullptr) {
            detail::mail_buffer::of(*box_).set_allows_stash(allow);
        }
    }

    /// While mail is held, it waits as it does for a suspended handler, also across a restart.
    void hold_mail(bool hold) {
        if (hold || buffer() != nullptr) {
            detail::mail_buffer::of(*box_).set_held(hold);
        }
    }

    /// Has `function()` called in a later event, once the mail that has arrived so far has gone to
    /// the object, or has been taken or rejected. That outlasts a restart, and counts as mail.
    template <class Function>
    void after_mail(Function function) {
        detail::mail_buffer::of(*box_);
        detail::envelope_ptr marker(new detail::mail_marker(
            cell(), detail::make_event<detail::event_kind::mail>(std::move(function))));
        detail::queue_message(*box_->refer(), std::move(marker));
    }

    /// Calls `function(request_id const&)` for each waiting request that has an id, oldest first,
    /// until that returns false.
    template <class Function>
    void for_each_waiting_id(Function function) const {
        if (buffer() == nullptr) {
            return;
        }
        buffer()->waiting().any_of([&](detail::event const& waiting) {
            auto& mail = static_cast<detail::envelope&>(const_cast<detail::event&>(waiting));
            detail::responder const* const caller = mail.caller();
            return caller != nullptr && caller->id() != nullptr && !function(*caller->id());
        });
    }

    /// Makes dead letters of the waiting mail. Its requests fail with `why`.
    void reject_waiting_mail(error why) {
        detail::mail_buffer::of(*box_).reject_waiting(why, false);
    }

    /// The same for only the requests that have a caller.
    void reject_waiting_requests(error why) {
        detail::mail_buffer::of(*box_).reject_waiting(why, true);
    }

    /// Closes the mailbox to senders, for good. What it has accepted still arrives.
    void refuse_mail() noexcept { cell().begin_draining(); }

    // Handlers, if it `holds_replies`

    /// Whether the calling code is the handler that is under way, or a task which that has
    /// launched. Any thread may ask.
    bool is_in_handler() const noexcept {
        if (!is_inside() || !is_handling_ || !cell().is_live()) {
            return false;
        }
        auto const* const timers = cell().features().find<detail::deadlines>();
        handler_mark const* const mark = current_handler().get();
        return mark != nullptr && mark->isolate == cell().id() && mark->number == handlers_ &&
               (timers == nullptr || !timers->is_calling_timer);
    }

    /// The answer of the last handler, or its error if it did not finish.
    held_reply take_reply() noexcept {
        auto* const catcher = cell().features().find<detail::reply_catcher>();
        return catcher != nullptr ? catcher->take() : held_reply();
    }

    // The isolate

    /// While this is set, the isolate goes on although nothing refers to it.
    void keep_alive(bool keep) noexcept {
        if (keep != std::exchange(is_kept_, keep)) {
            keep ? static_cast<void>(box_->refer().detach()) : box_->release();
        }
    }

    /// While this is set, a shutdown waits for the isolate, and reports a loss if it has to kill
    /// it.
    void set_has_work(bool has_work) {
        cell().make_async_state().set_pending(detail::pending_work::in_progress, has_work_,
                                              has_work);
    }

    /// Whether it has no object and no mail, and nothing refers to it or keeps it alive. From then
    /// on, only a `managed_ref` can reach it.
    bool is_forgotten() const noexcept {
        return !has_object() && !cell().is_kept_alive() && !cell().has_queued_events() &&
               !has_mail() && !has_stash();
    }

    /// Makes the isolate exit for good when the current event returns, without `on_stop`.
    void end() noexcept {
        detail::forbid_restart(cell());
        cell().request_exit(exit_reason::normal);
    }

    /// Gives `text` to the runtime's `on_diagnostic`, after the isolate's id and name.
    void report(diagnostic_kind kind, std::string_view text) const noexcept {
        cell().runtime().reports.report(
            kind, cell().id(), [&] { return cell().describe() + ' ' + detail::printable(text); });
    }

protected:
    ~actor_manager() = default;

    /// A reference to `self`, which must be this manager.
    template <class Manager>
    managed_ref<Manager> ref_to(Manager& self) const noexcept {
        return detail::access::make<managed_ref<Manager>>(cell(), self);
    }

    /// `mail` goes to the object, unless this puts it back, rejects it or takes it.
    virtual void on_mail(managed_mail& /*mail*/) {}

    /// `mail` is null for a state's timeout. It may only be looked at.
    virtual void on_handler_begin(managed_mail const* /*mail*/) {}

    /// The handler has finished. One that does not finish is followed by `on_restart` instead.
    virtual void on_handler_end() {}

    /// `is_busy()` has become false.
    virtual void on_resumed() {}

    /// The object, if there was one, has been destroyed, and so have the isolate's timers and
    /// tasks.
    virtual void on_restart(exit_reason /*why*/) {}

    /// Asked when it `is_forgotten()`. Returns whether the isolate exits. A manager that others can
    /// find asks `is_forgotten()` again under the lock that they find it by.
    virtual bool try_end() noexcept { return true; }

    /// The isolate has ended for good. The manager itself stays until its last handle has gone,
    /// so it must drop those that it has to its own isolate here, and its `timer`s.
    virtual void on_exit() noexcept {}

private:
    template <class, class>
    friend class detail::managed_cell;
    template <class>
    friend class managed_ref;
    friend detail::manager_policy;

    /// A context value, which tells a handler's continuations from the isolate's other events.
    struct handler_mark {
        isolate_id isolate = 0;
        std::uint32_t number = 0;
    };

    static context_key<handler_mark> const& current_handler() noexcept {
        static context_key<handler_mark> const key;
        return key;
    }

    virtual void build() = 0;
    virtual void dispatch(detail::envelope_ptr mail) = 0;

    detail::isolate_cell& cell() const noexcept { return box_->owner(); }

    detail::mail_buffer const* buffer() const noexcept {
        return static_cast<detail::mail_buffer const*>(box_->buffer());
    }

    /// Builds the object for `mail`, and returns whether that can be handled now.
    bool start_for(detail::envelope_ptr& mail) {
        // Trying again for the same message could go on for ever.
        if (std::exchange(has_failed_start_, false)) {
            detail::envelope::reject(std::move(mail), cell(), error::died);
            return false;
        }
        try {
            build();
        } catch (...) {
            detail::envelope::reject(std::move(mail), cell(), error::died);
            throw;
        }
        if (is_busy() || !cell().is_live()) {
            awaits_start_ = true;
            detail::mail_buffer::of(*box_).put_back(std::move(mail));
            return false;
        }
        return mail != nullptr;
    }

    /// Returns false if `mail` is not to be handled after all.
    bool begin_handler(detail::envelope_ptr& mail, bool is_message) {
        detail::responder* const caller = mail->caller();
        if (caller != nullptr && *caller && !caller->channel()->try_start()) {
            detail::envelope::reject(std::move(mail), cell(), error::timed_out);
            return false;
        }
        auto const shown = detail::access::make<managed_mail>(mail, *box_);
        on_handler_begin(is_message ? &shown : nullptr);
        if (caller != nullptr) {
            cell().features().find_or_make<detail::reply_catcher>().intercept(*caller);
        }

        detail::context_scope const values(std::move(mail->context));
        auto const marked = current_handler().scoped(handler_mark{cell().id(), ++handlers_});
        mail->context = detail::current_context;
        is_handling_ = true;
        return true;
    }

    void end_handler() {
        if (cell().is_live() && !is_busy() && std::exchange(is_handling_, false)) {
            on_handler_end();
        }
    }

    void after_coroutine() {
        if (cell().is_live()) {
            awaits_start_ = false;
            end_handler();
            on_resumed();
        }
    }

    void after_restart(exit_reason why) {
        has_failed_start_ = std::exchange(awaits_start_, false) && has_mail();
        is_handling_ = false;
        on_restart(why);
    }

    detail::mailbox* box_ = nullptr;
    std::uint32_t handlers_ = 0;
    bool is_kept_ = false;
    bool has_work_ = false;
    bool is_handling_ = false;
    bool awaits_start_ = false;  // The first waiting message has made a slow `on_start` begin.
    bool has_failed_start_ = false;
};

/// A handle to a managed actor, for its owner. It does not keep the isolate alive, may be used from
/// any thread, and stays safe after the isolate and its runtime are gone.
template <class Manager>
class managed_ref {
public:
    managed_ref() = default;

    template <class Derived>
        requires std::is_base_of_v<Manager, Derived>
    managed_ref(managed_ref<Derived> other) noexcept
        : cell_(std::move(other.cell_)), manager_(other.manager_) {}

    explicit operator bool() const noexcept { return cell_ != nullptr; }

    /// The manager. Outside its isolate, use only what is constant or atomic.
    Manager* operator->() const noexcept { return manager_; }

    /// The actor's port. `Messages` must be the actor's own.
    template <class Messages>
    auto port() const noexcept {
        return detail::port_for(Messages{}, box().refer());
    }

    isolates::isolate isolate() const { return detail::access::make<isolates::isolate>(*cell_); }

    /// Has `function(manager)` called inside the isolate, unless that exits first. The call queues
    /// with the mail, but needs no room, waits for no handler or hold, and outlasts a restart.
    template <class Function>
    void post(Function function) const {
        auto call = [manager = manager_, function = std::move(function)]() mutable {
            function(*manager);
        };
        cell_->post(*detail::make_event<detail::event_kind::mail>(std::move(call)).release());
    }

    /// Kills the isolate for good.
    void kill() const {
        cell_->post_control(*detail::make_kill(priority::immediate, true).release());
    }

private:
    template <class>
    friend class managed_ref;
    friend detail::access;

    managed_ref(detail::isolate_cell& cell, Manager& manager) noexcept
        : cell_(&cell), manager_(&manager) {}

    detail::mailbox& box() const noexcept { return *static_cast<actor_manager*>(manager_)->box_; }

    detail::cell_ref cell_;
    Manager* manager_ = nullptr;
};

}  // namespace isolates
