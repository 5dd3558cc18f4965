#pragma once

#include <isolates/scheduler/detail/owner_ptr.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <memory>
#include <mutex>

namespace isolates::detail {

/// A runtime's schedulers: its main one first, then those of its runners. They are never removed.
class scheduler_set {
public:
    /// `make` returns a `shared_ptr` to an open scheduler.
    template <class Make>
    scheduler& add(Make make) {
        std::lock_guard const lock(mutex_);
        return add_locked(make);
    }

    /// Where work goes that must stay off a borrowed context's threads. `make` is called once.
    template <class Make>
    scheduler& background(Make make) {
        std::lock_guard const lock(mutex_);
        if (background_ == nullptr) {
            background_ = &add_locked(make);
        }
        return *background_;
    }

    /// Lends the calling thread to the schedulers until none has a turn for it. See
    /// `scheduler::help`.
    void run_ready_turns(bool overdue) noexcept {
        for (bool has_run = true; has_run;) {
            has_run = false;
            for_each(first_, [&](scheduler& each) { has_run |= each.help(overdue); });
        }
    }

    bool need_this_thread() noexcept {
        bool is_needed = false;
        for_each(first_, [&](scheduler& each) { is_needed |= each.needs_this_thread(); });
        return is_needed;
    }

    template <class Visit>
    void for_each_meter(Visit visit) {
        for_each(first_, [&](scheduler const& each) {
            for (std::size_t worker = 0; turn_meter const* meter = each.meter(worker); ++worker) {
                visit(*meter);
            }
        });
    }

    /// The main one closes last, for the others use its clock and its context.
    void close() noexcept {
        for_each(first_->next, [](scheduler& each) { each.close(); });
        first_->schedules->close();
    }

private:
    struct entry {
        std::shared_ptr<scheduler> schedules;
        owner_ptr<entry> next;
    };

    /// The entry comes first, since a scheduler that has started must not be dropped unclosed.
    template <class Make>
    scheduler& add_locked(Make& make) {
        auto added = make_owned<entry>();
        added->schedules = make();
        entry& last = *(*end_ = std::move(added));
        end_ = &last.next;
        return *last.schedules;
    }

    entry const* follow(owner_ptr<entry> const& link) noexcept {
        std::lock_guard const lock(mutex_);
        return link.get();
    }

    /// `visit` is called without the lock.
    template <class Visit>
    void for_each(owner_ptr<entry> const& first, Visit visit) {
        for (entry const* each = follow(first); each != nullptr; each = follow(each->next)) {
            visit(*each->schedules);
        }
    }

    std::mutex mutex_;  // Guards all below.
    owner_ptr<entry> first_;
    owner_ptr<entry>* end_ = &first_;
    scheduler* background_ = nullptr;
};

}  // namespace isolates::detail
