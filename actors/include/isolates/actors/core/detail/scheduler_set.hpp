#pragma once

#include <isolates/scheduler/scheduler.hpp>

#include <memory>
#include <mutex>
#include <vector>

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

    /// Lends the calling thread to each scheduler that needs one, for one pass or more. See
    /// `scheduler::help`.
    void run_ready_turns(bool overdue) noexcept {
        for (bool has_run = true; has_run;) {
            has_run = false;
            for (std::size_t i = 0; scheduler* const each = at(i); ++i) {
                has_run |= each->help(overdue);
            }
        }
    }

    bool need_this_thread() noexcept {
        bool is_needed = false;
        for (std::size_t i = 0; scheduler* const each = at(i); ++i) {
            is_needed |= each->needs_this_thread();
        }
        return is_needed;
    }

    template <class Visit>
    void for_each_meter(Visit visit) {
        for (std::size_t i = 0; scheduler const* const each = at(i); ++i) {
            for (std::size_t worker = 0; turn_meter const* meter = each->meter(worker); ++worker) {
                visit(*meter);
            }
        }
    }

    /// The main one closes last, for the others use its clock and its context.
    void close() noexcept {
        for (std::size_t i = 1; scheduler* const each = at(i); ++i) {
            each->close();
        }
        at(0)->close();
    }

private:
    template <class Make>
    scheduler& add_locked(Make& make) {
        all_.reserve(all_.size() + 1);
        return *all_.emplace_back(make());
    }

    scheduler* at(std::size_t index) noexcept {
        std::lock_guard const lock(mutex_);
        return index < all_.size() ? all_[index].get() : nullptr;
    }

    std::mutex mutex_;  // Guards all below.
    std::vector<std::shared_ptr<scheduler>> all_;
    scheduler* background_ = nullptr;
};

}  // namespace isolates::detail
