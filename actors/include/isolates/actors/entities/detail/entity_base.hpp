// The manager of one key: whether its entity is active, and whether it belongs here.
#pragma once

#include <isolates/actors/entities/detail/entity_set.hpp>
#include <isolates/actors/spawn/actor_manager.hpp>
#include <isolates/actors/spawn/stash.hpp>

#include <atomic>
#include <cstdint>
#include <forward_list>
#include <memory>
#include <string_view>
#include <utility>

namespace isolates::detail::hosting {

/// As it stands, this is an entity in memory: it is active for as long as it has an object.
class entity_base : public actor_manager {
public:
    explicit entity_base(std::shared_ptr<entity_set> home) noexcept
        : key_offset_(static_cast<std::uint8_t>(home->name().size() + 1)), set_(std::move(home)) {}

    // Any thread. The atomics are relaxed: they only choose whom the keeper posts to.

    /// The isolate's name holds it.
    std::string_view key() const noexcept { return name().substr(key_offset_); }

    std::uint64_t last_use() const noexcept { return last_use_.load(std::memory_order_relaxed); }

    bool is_counted() const noexcept { return is_counted_.load(std::memory_order_relaxed); }

    /// Takes it out of `entity_set::active`, and returns whether it was in.
    bool uncount(entity_set& home) noexcept {
        bool const was_counted = is_counted_.exchange(false, std::memory_order_relaxed);
        home.active.fetch_sub(was_counted ? 1 : 0, std::memory_order_relaxed);
        return was_counted;
    }

    /// Returns false if the drain's last visit is still to be served.
    bool begin_visit() noexcept { return !is_visited_.exchange(true, std::memory_order_relaxed); }

    // Inside its isolate

    entity_set& set() const {
        if (!set_) {
            throw usage_error("an entity was used after its end");
        }
        return *set_;
    }

    /// The entity finishes the mail that has reached it, and becomes inactive.
    virtual void retire() { stop_object(); }

    /// Has it look for tells and due reminders.
    virtual void wake() {}

    /// For an entity that the keeper has uncounted, when its last use was `seen`.
    void retire_if_unused(std::uint64_t seen) {
        if (!is_active_) {
            return;
        }
        if (last_use() == seen && is_quiet() && !has_stash()) {
            retire();
        } else if (count() == 1) {
            set_->ask_for_review();
        }
    }

    /// A visit of the drain, while mail is still welcome.
    void settle() {
        is_visited_.store(false, std::memory_order_relaxed);
        if (is_active_ || has_mail()) {
            set_->advance_epoch();
        }
        if (is_active_ && is_quiet() && !has_stash()) {
            retire();
        }
    }

    /// A visit of the drain, once the set is closed.
    void close() {
        is_visited_.store(false, std::memory_order_relaxed);
        refuse_mail();
        if (has_mail()) {
            return;
        }
        if (has_stash()) {
            unstash();
            reject_waiting_mail(error::died);
        }
        if (is_active_) {
            retire();
        } else if (!is_forwarding_) {
            end();
        }
    }

    /// The placement has changed. `refresh` is kept until nothing is on its way to a former host.
    void relocate(std::shared_ptr<void> refresh) {
        using kind = entity_location::kind;
        kind const where = set_->locate(key()).where;
        if (is_forwarding_) {
            if (where != kind::elsewhere) {
                waiters_.push_front(std::move(refresh));
            }
            return;
        }
        if (!is_active_) {
            hold_mail(false);
            keep_alive(false);
        }
        if (is_active_ ? where != kind::here : where == kind::departing && has_mail()) {
            depart();
        }
    }

protected:
    ~entity_base() = default;

    bool is_active() const noexcept { return is_active_; }

    bool is_here() const { return set_->locate(key()).where == entity_location::kind::here; }

    /// Whether retiring would interrupt nothing.
    virtual bool is_quiet() const { return !is_busy() && !has_mail(); }

    /// Passes `mail` on to another host, whose router the `std::any` holds.
    virtual void forward(managed_mail& mail, std::any const& router) = 0;

    /// While a message waits for room on a link, the later ones wait here.
    void set_forwarding(bool is_waiting) {
        is_forwarding_ = is_waiting;
        hold_mail(is_waiting);
        keep_alive(is_waiting);
        release_waiters();
    }

    void note_use() noexcept {
        last_use_.store(set_->epoch.load(std::memory_order_relaxed), std::memory_order_relaxed);
    }

    /// Returns whether `mail` is for this copy of the entity, which is then active.
    bool accept(managed_mail& mail) {
        if (!is_active_) [[unlikely]] {
            return activate_for(mail);
        }
        note_use();
        return true;
    }

    void activate() {
        is_active_ = true;
        keep_alive(true);
        last_use_.store(set_->advance_epoch() - 1, std::memory_order_relaxed);
        if (std::size_t const total = count(); total == 1 || total > set_->max_active) {
            set_->ask_for_review();
        }
    }

    void deactivate() noexcept {
        is_active_ = false;
        uncount(*set_);
        keep_alive(false);
        release_waiters();
    }

    void on_mail(managed_mail& mail) override { accept(mail); }

    void on_restart(exit_reason) override {
        deactivate();
        set_forwarding(false);
    }

    void on_exit() noexcept override {
        deactivate();
        waiters_.clear();
        set_->table.remove_if(*this, [] { return true; });
        set_.reset();
    }

private:
    bool try_end() noexcept final {
        return set_->table.remove_if(*this, [this] { return is_forgotten(); });
    }

    /// Returns the new total.
    std::size_t count() noexcept {
        // The total goes first, so that the keeper's `uncount` can't take it below zero.
        std::size_t const total = set_->active.fetch_add(1, std::memory_order_relaxed) + 1;
        if (is_counted_.exchange(true, std::memory_order_relaxed)) {
            set_->active.fetch_sub(1, std::memory_order_relaxed);
        }
        return total;
    }

    /// Retiring alone would leave mail behind if the object failed, or was still being loaded.
    void depart() {
        if (waiters_.empty()) {
            waiters_.push_front(set_->placement()->note_departure(key()));
        }
        if (has_mail()) {
            ++unfinished_departures_;
            after_mail([this] {
                --unfinished_departures_;
                is_active_ ? retire() : release_waiters();
            });
        } else {
            retire();
        }
    }

    void release_waiters() noexcept {
        if (!is_active_ && !is_forwarding_ && unfinished_departures_ == 0) {
            waiters_.clear();
        }
    }

    BOOST_NOINLINE bool activate_for(managed_mail& mail) {
        entity_location const found =
            unfinished_departures_ != 0 ? entity_location{} : set_->locate(key());
        if (found.where == entity_location::kind::here) {
            activate();
        } else if (found.where == entity_location::kind::elsewhere) {
            forward(mail, found.router);
        } else {
            keep_alive(true);
            mail.put_back();
        }
        return is_active_;
    }

    std::uint8_t const key_offset_;
    bool is_active_ : 1 = false;
    bool is_forwarding_ : 1 = false;
    std::atomic<bool> is_counted_{false};
    std::atomic<bool> is_visited_{false};
    std::uint32_t unfinished_departures_ = 0;  // While it has any, mail is handled here.
    std::atomic<std::uint64_t> last_use_{0};
    std::shared_ptr<entity_set> set_;  // Null after the exit, since the set may refer to this.
    std::forward_list<std::shared_ptr<void>> waiters_;
};

void entity_set::refresh(std::function<void()> done) {
    std::shared_ptr<void> const waiter(nullptr, [done = std::move(done)](void*) { done(); });

    // It goes on behind the router's mail, or at once if the router has ended.
    std::shared_ptr<void> next(
        nullptr, [self = shared_from_this(), waiter](void*) { self->relocate_all(waiter); });
    router_manager.post([next = std::move(next)](actor_manager&) {});
}

void entity_set::relocate_all(std::shared_ptr<void> const& waiter) {
    table.for_each([](entity_base const&) { return true; },
                   [&](managed_ref<entity_base> const& row) {
                       if (!row->is_counted() ||
                           locate(row->key()).where != entity_location::kind::here) {
                           row.post([waiter](entity_base& entity) { entity.relocate(waiter); });
                       }
                   });
    if (driver) {
        driver.post([](store_driver& self) { self.scan_now(); });
    }
}

}  // namespace isolates::detail::hosting
