#pragma once

#include <isolates/actors/core/detail/current.hpp>
#include <isolates/actors/core/detail/loss_watchers.hpp>
#include <isolates/actors/core/detail/observer.hpp>
#include <isolates/actors/core/detail/text.hpp>
#include <isolates/actors/core/diagnostics.hpp>
#include <isolates/scheduler/detail/owner_ptr.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <mutex>

namespace isolates::detail {

/// A count of rare events. Sequential for the sake of `reporter::report`.
class tally {
public:
    void add() noexcept { count_.fetch_add(1); }
    std::uint64_t get() const noexcept { return count_.load(); }

private:
    std::atomic<std::uint64_t> count_{0};
};

inline void print_diagnostic(diagnostic const& said) noexcept {
    std::fprintf(stderr, "isolates: %s\n", said.text.c_str());
}

/// Passes a runtime's diagnostics and dead letters to its handlers: one call at a time, outside any
/// isolate, and never after `close`.
///
/// Without a handler for dead letters, the first is told at once. Those that follow are counted,
/// and told at the end of each second, until a second passes without any.
class reporter final : alarm, runnable {
public:
    /// `clock` is set before the first report, and closed before this is.
    ISOLATES_COMPILED reporter(scheduler* const& clock,
                               std::function<void(diagnostic const&)> on_diagnostic,
                               std::function<void(dead_letter const&)> on_dead_letter) noexcept;

    ISOLATES_COMPILED ~reporter();

    /// Null until somebody looks at the runtime. Acquire pairs with `watcher_or`.
    observer* watcher() const noexcept { return watcher_.load(std::memory_order_acquire); }

    /// The watcher that is there, or else `spare`.
    observer& watcher_or(owner_ptr<observer> spare) noexcept {
        observer* present = nullptr;
        // Release publishes ours, and acquire sees another thread's.
        return watcher_.compare_exchange_strong(present, spare.get(), std::memory_order_acq_rel)
                   ? *spare.release()
                   : *present;
    }

    /// `compose` returns the text. It runs in here, where running out of memory does no harm.
    template <class Compose>
    ISOLATES_COLD void report(diagnostic_kind kind, isolate_id id, Compose compose) noexcept {
        call_handler([&] { pass_on({kind, id, compose()}); });
    }

    ISOLATES_COMPILED void report(dead_letter const& envelope) noexcept;

    ISOLATES_COMPILED_COLD void close() noexcept;

    loss_watchers losses;
    tally dead_letters;
    tally refused_control;
    tally uncaught_errors;

private:
    template <class Call>
    void call_handler(Call call) noexcept {
        std::lock_guard const lock(mutex_);
        // What a handler causes itself is only counted, or it could go on for ever.
        if (closed_ || std::exchange(in_handler_, true)) {
            return;
        }
        context_ref cause = current_context;  // For the handler's log.
        current_scope const outside(nullptr);
        exchange_context(std::move(cause));
        try {
            call();
        } catch (...) {
            std::fputs("isolates: a diagnostic was lost to an exception\n", stderr);
        }
        in_handler_ = false;
    }

    ISOLATES_COMPILED_COLD void pass_on(diagnostic const& said) const;

    ISOLATES_COMPILED_COLD void note(dead_letter const& envelope);

    ISOLATES_COMPILED void summarize_and_count_on();

    // The handler may be slow, which an alarm must not be.
    ISOLATES_COMPILED void ring() noexcept override;

    ISOLATES_COMPILED turn_result run_turn(time_slice&) noexcept override;

    ISOLATES_COMPILED_COLD void summarize();

    scheduler* const& clock_;
    std::atomic<observer*> watcher_{nullptr};  // Owned.
    std::atomic<bool> has_example_{false};     // For the next summary. Set under the mutex.

    std::recursive_mutex mutex_;  // Guards all below.
    std::function<void(diagnostic const&)> on_diagnostic_;
    std::function<void(dead_letter const&)> on_dead_letter_;
    dead_letter example_;
    std::uint64_t summarized_ = 0;
    bool is_counting_ = false;  // The alarm is armed, or its turn is to come.
    bool in_handler_ = false;
    bool closed_ = false;
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/core/detail/reporter.ipp>
#endif
