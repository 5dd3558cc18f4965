// A child's side of supervision. It tells its supervisor when it has ended, started and exited, in
// ordinary events, and takes orders on its control lane.
#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/shutdown/detail/stop_roles.hpp>
#include <isolates/actors/spawn/detail/mail_buffer.hpp>
#include <isolates/actors/spawn/spawn_options.hpp>

#include <functional>
#include <optional>
#include <utility>

namespace isolates::detail {

/// The control by which a supervisor that has exited takes a child along.
struct final_kill final : event {
    void run() override {
        event_ptr const self(this);
        if (is_by_shutdown) {
            current_cell->is_ended_by_shutdown = true;
        }
        forbid_restart(*current_cell);
        current_cell->request_abrupt_exit(exit_reason::killed);
    }

    event_summary summary() noexcept override { return {"kill"}; }

    /// False if the program itself has ended the supervisor, so that no shutdown answers for it.
    bool is_by_shutdown = true;
};

/// What a supervisor has of a child.
struct child_handle {
    cell_ref cell;
    port_ref mailbox;  // So that a supervised actor is not forgotten.
    owner_ptr<final_kill>
        last_order;  // Ends it for good. Made in advance, so that giving it can't fail.

    void end_child(bool is_by_shutdown) noexcept {
        if (last_order) {
            last_order->is_by_shutdown = is_by_shutdown;
            cell->post_control(*last_order.release());
        }
    }
};

/// A supervisor, as its children see it. Each call is made inside the supervisor.
class supervisor_base : public parent_role {
public:
    static supervisor_base& current() noexcept {
        return *current_cell->features().find<supervisor_base>();
    }

    virtual bool has_children() const noexcept = 0;

    virtual void on_child_spawned(child_handle& child) = 0;
    virtual void on_child_ended(exit_notice const& cause, std::string const& details) = 0;
    virtual void on_child_started(isolate_id child) = 0;

    /// `unwillingly` says that it should have been restarted, but could not be.
    virtual void on_child_exited(isolate_id child, bool unwillingly) = 0;
};

class supervised_child final : public child_role, embedded_event {
public:
    using feature::operator new;
    using feature::operator delete;

    /// `entry` begins an incarnation, each time that it is called.
    supervised_child(cell_ref supervisor, restart policy, bool errors_are_fatal,
                     std::function<void()> entry)
        : supervisor_(std::move(supervisor)),
          entry_(std::move(entry)),
          policy_(policy),
          errors_are_fatal_(errors_are_fatal),
          spawned_(new spawn_event),
          exited_(new exit_event) {
        spawned_->child.last_order = make_owned<final_kill>();
    }

    static supervised_child& of(isolate_cell& cell) noexcept {
        return static_cast<supervised_child&>(*cell.features().find<restart_policy>());
    }

    /// The first incarnation's entry.
    event_ptr first_entry() {
        entry_is_queued_ = true;
        return make_entry_event([this] { run(); });
    }

    // Orders

    /// Has a child that is running end its incarnation, and wait.
    static event_ptr make_suspension() {
        return make_control("suspend", [](isolate_cell& cell) {
            supervised_child& own = of(cell);
            if (cell.is_live()) {
                own.is_suspended = true;
                cell.request_abrupt_exit(exit_reason::killed);
            } else if (cell.awaits_restart() && std::exchange(own.may_start_, false)) {
                // It never started, but the supervisor is waiting to hear of an end.
                own.tell(cell, [cause = exit_notice{cell.id(), exit_reason::killed}] {
                    supervisor_base::current().on_child_ended(cause, {});
                });
            }
        });
    }

    static event_ptr make_restart_order(bool reports_start) {
        return make_control("restart", [reports_start](isolate_cell& cell) {
            of(cell).may_start_ = true;
            of(cell).reports_start_ = reports_start;
        });
    }

    isolate_cell const& parent() const noexcept override { return *supervisor_; }

private:
    /// A child whose supervisor has exited before it heard of it goes too.
    struct spawn_event final : event {
        ~spawn_event() override {
            if (child.cell) {
                child.end_child(true);
            }
        }

        void run() override {
            event_ptr const self(this);
            supervisor_base::current().on_child_spawned(child);
        }

        event_kind kind() const noexcept override { return event_kind::duty; }

        child_handle child;
    };

    struct exit_event final : event {
        void run() override {
            event_ptr const self(this);
            supervisor_base::current().on_child_exited(child, unwillingly);
        }

        event_kind kind() const noexcept override { return event_kind::duty; }

        isolate_id child = 0;
        bool unwillingly = false;
    };

    void on_spawn(isolate_cell& cell) noexcept override {
        spawned_->child.cell = &cell;
        spawned_->child.mailbox = dynamic_cast<mailbox*>(&cell);
        supervisor_->post(*spawned_.release());
    }

    bool wants_restart(isolate_cell& cell, exit_reason reason) const noexcept override {
        if (policy_ == restart::never) {
            return false;
        }
        bool const was_cut_short = is_suspended || reason == exit_reason::error;
        return restarts_after_kill() ||
               (was_cut_short && (!cell.is_stopping() || is_draining(cell)));
    }

    /// Whether it is stopping, and still has mail or children to see to.
    static bool is_draining(isolate_cell& cell) noexcept {
        auto const* const buffer = cell.features().find<mail_buffer>();
        auto const* const supervisor = cell.features().find<supervisor_base>();
        return cell.is_stopping() &&
               (!cell.is_winding_up() || (buffer != nullptr && !buffer->waiting().empty()) ||
                (supervisor != nullptr && supervisor->has_children()));
    }

    bool restarts_after_stop() const noexcept override { return policy_ == restart::always; }

    bool restarts_after_kill() const noexcept override {
        return policy_ == restart::always && !is_retiring;
    }

    /// The supervisor reports the error, with the restart.
    bool on_error(uncaught_error const& uncaught) noexcept override {
        if (!uncaught.is_fatal || !current_cell->is_live() ||
            !would_restart(*current_cell, exit_reason::error)) {
            return false;
        }
        try {
            std::string const& stack = uncaught.notice.stack;
            details_ = describe_handling(uncaught.notice) + (stack.empty() ? "" : "\n") + stack;
        } catch (std::bad_alloc const&) {  // It is reported without them.
        }
        return true;
    }

    void report_end(isolate_cell& cell) noexcept {
        if (!std::exchange(has_reported_end_, true)) {
            tell(cell, [cause = exit_notice_of(cell), details = std::move(details_)] {
                supervisor_base::current().on_child_ended(cause, details);
            });
        }
    }

    /// Its siblings need not wait for its start.
    void on_delayed(isolate_cell& cell) noexcept override {
        report_end(cell);
        if (may_start_) {
            report_start(cell);
        }
    }

    bool may_restart_now(isolate_cell& cell) noexcept override {
        report_end(cell);
        resumes_stop_ = is_draining(cell) && !restarts_after_kill();
        return std::exchange(may_start_, false);
    }

    void queue_entry(isolate_cell& cell) noexcept override {
        restarts.add(1);
        has_reported_end_ = is_suspended = false;
        details_.clear();
        cell.errors_are_fatal = errors_are_fatal_;
        if (resumes_stop_) {
            cell.begin_stopping();
        }
        // An entry that is queued has never run, so nothing else has: it is still the first.
        if (!std::exchange(entry_is_queued_, true)) {
            cell.post_first(*this);
        }
        if (cell.is_paused) {
            report_start(cell);
        }
    }

    void run() override {
        isolate_cell& cell = *current_cell;
        entry_is_queued_ = false;
        run_guarded(cell, entry_);
        report_start(cell);
    }

    event_kind kind() const noexcept override { return event_kind::duty; }

    void report_start(isolate_cell& cell) noexcept {
        if (std::exchange(reports_start_, false)) {
            tell(cell, [id = cell.id()] { supervisor_base::current().on_child_started(id); });
        }
    }

    /// A child that can't reach its supervisor for lack of memory exits, which it can always say.
    template <class News>
    void tell(isolate_cell& cell, News news) noexcept {
        try {
            supervisor_->post(*make_event<event_kind::duty>(std::move(news)).release());
        } catch (std::bad_alloc const&) {
            has_failed_ = true;
            forbid_restart(cell);
            cell.request_exit(exit_reason::error);
        }
    }

    void on_exit(exit_notice const& notice) noexcept override {
        entry_ = nullptr;
        exited_->child = notice.id;
        exited_->unwillingly = has_failed_;
        supervisor_->post(*exited_.release());
    }

    cell_ref const supervisor_;
    std::function<void()> entry_;
    restart const policy_;
    bool errors_are_fatal_;
    owner_ptr<spawn_event> spawned_;
    owner_ptr<exit_event> exited_;
    std::string details_;  // The message and the stack of the error that ended this incarnation.
    bool entry_is_queued_ = false;
    bool has_reported_end_ = false;
    bool has_failed_ = false;  // It should have been restarted, but could not be.
    bool may_start_ = false;
    bool resumes_stop_ = false;
    bool reports_start_ = false;
};

}  // namespace isolates::detail
