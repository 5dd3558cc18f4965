// An actor whose manager lives in the same allocation, and outlasts its objects.
#pragma once

#include <isolates/actors/shutdown/detail/stop_roles.hpp>
#include <isolates/actors/spawn/actor_manager.hpp>
#include <isolates/actors/spawn/detail/actor_cell.hpp>

#include <new>
#include <string>
#include <utility>

namespace isolates::detail {

/// Restarts a managed actor at once, whenever it ends, until its manager lets it go.
class manager_policy final : public child_role {
public:
    explicit manager_policy(cell_ref parent) noexcept : parent_(std::move(parent)) {}

    isolate_cell const& parent() const noexcept override { return *parent_; }

    actor_manager* manager = nullptr;

private:
    bool wants_restart(isolate_cell& cell, exit_reason) const noexcept override {
        // The manager's answer is final, and this may be asked twice.
        if (manager->is_forgotten() && manager->try_end()) {
            forbid_restart(cell);
            return false;
        }
        try {
            cell.make_async_state();  // Only now, so that an actor that never restarts has none.
            return true;
        } catch (std::bad_alloc const&) {
            return false;
        }
    }

    bool restarts_after_stop() const noexcept override { return true; }
    bool restarts_after_kill() const noexcept override { return true; }
    bool may_restart_now(isolate_cell&) noexcept override { return true; }
    void on_delayed(isolate_cell&) noexcept override {}

    void queue_entry(isolate_cell& cell) noexcept override {
        exit_reason const why = cell.reason();
        restarts.add(why != exit_reason::normal ? 1 : 0);
        cell.errors_are_fatal = true;
        run_guarded(cell, [&] { manager->after_restart(why); });
    }

    bool on_error(uncaught_error const& uncaught) noexcept override {
        isolate_cell& cell = manager->cell();
        cell.request_exit(exit_reason::error);
        if (is_forbidden) {
            return false;
        }
        cell.runtime().reports.report(diagnostic_kind::restart, cell.id(), [&] {
            error_notice const& notice = uncaught.notice;
            return cell.describe() + " failed" + describe_handling(notice) + ": " +
                   printable(notice.what) + (notice.stack.empty() ? "" : "\n") + notice.stack;
        });
        return true;
    }

    void on_exit(exit_notice const&) noexcept override {
        manager->on_exit();
        manager->keep_alive(false);
    }

    cell_ref const parent_;
};

template <class A, class Manager>
class managed_cell final : public actor_cell<A> {
public:
    /// `Manager`'s constructor must not throw.
    template <class... Args>
    explicit managed_cell(cell_basics& basics, Args&&... args) noexcept
        : actor_cell<A>(basics), manager_(std::forward<Args>(args)...) {
        hooks().box_ = this;
    }

    Manager& manager() noexcept { return manager_; }

private:
    class bound_manager final : public Manager {
    public:
        using Manager::Manager;

    private:
        void build() override {
            auto given = this->arguments();
            of(*this).create(given);
        }

        void dispatch(envelope_ptr mail) override { of(*this).run(std::move(mail)); }
    };

    ~managed_cell() override = default;

    static managed_cell& of(actor_manager& manager) noexcept {
        return static_cast<managed_cell&>(*manager.box_);
    }

    actor_manager& hooks() noexcept { return manager_; }

    bool can_deliver() const noexcept override { return true; }

    void deliver(envelope& arrived) override {
        if (this->is_winding_up() && !this->is_closed()) [[unlikely]] {
            // Unlike another actor's, its mailbox may be draining and still have a next object.
            this->make_async_state().backlog.push_back(arrived);
        } else {
            this->deliver_to(arrived, [this](envelope_ptr& mail) { handle(std::move(mail)); });
        }
    }

    ISOLATES_INLINE void handle(envelope_ptr mail) override {
        auto offered = access::make<managed_mail>(mail, static_cast<mailbox&>(*this));
        hooks().on_mail(offered);
        if (mail && (this->has_object() || hooks().start_for(mail))) [[likely]] {
            run(std::move(mail));
        }
    }

    ISOLATES_INLINE void run(envelope_ptr mail) {
        if constexpr (!Manager::holds_replies) {
            actor_cell<A>::handle(std::move(mail));
        } else if (hooks().begin_handler(mail, true)) {
            actor_cell<A>::handle(std::move(mail));
            hooks().end_handler();
        }
    }

    void handle_unlisted(envelope_ptr mail, void (*call)(mailbox&, envelope_ptr)) override {
        if constexpr (!Manager::holds_replies) {
            call(*this, std::move(mail));
        } else if (hooks().begin_handler(mail, false)) {
            call(*this, std::move(mail));
            hooks().end_handler();
        }
    }

    void on_coroutine_ended() noexcept override {
        run_guarded(*this, [this] { hooks().after_coroutine(); });
    }

    bound_manager manager_;
};

}  // namespace isolates::detail
