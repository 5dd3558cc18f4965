#pragma once

#include <isolates/actors/core/detail/current.hpp>
#include <isolates/actors/core/detail/observer.hpp>
#include <isolates/actors/core/detail/text.hpp>
#include <isolates/actors/core/diagnostics.hpp>
#include <isolates/scheduler/detail/owner_ptr.hpp>
#include <isolates/scheduler/detail/platform.hpp>
#include <isolates/scheduler/time.hpp>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <mutex>

namespace isolates::detail {

/// A count of rare events. Relaxed throughout: it is read for people, and publishes nothing.
class tally {
public:
    void add() noexcept { count_.fetch_add(1, std::memory_order_relaxed); }
    std::uint64_t get() const noexcept { return count_.load(std::memory_order_relaxed); }

private:
    std::atomic<std::uint64_t> count_{0};
};

inline void print_diagnostic(diagnostic const& said) noexcept {
    std::fprintf(stderr, "isolates: %s\n", said.text.c_str());
}

/// Passes a runtime's diagnostics and dead letters to its handlers: one call at a time, outside any
/// isolate, and never after `close`.
class reporter {
public:
    reporter(std::function<void(diagnostic const&)> on_diagnostic,
             std::function<void(dead_letter const&)> on_dead_letter) noexcept
        : on_diagnostic_(std::move(on_diagnostic)), on_dead_letter_(std::move(on_dead_letter)) {}

    ~reporter() { delete watcher(); }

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
        call_handler([&] { emit({kind, id, compose()}); });
    }

    void report(dead_letter const& letter) noexcept {
        dead_letters.add();
        if (observer* const watching = watcher()) {
            watching->on_dead_letter(letter);
        }
        // Relaxed: a stale value only moves a summary.
        if (soon() >= just_count_until_.load(std::memory_order_relaxed)) {
            call_handler([&] { on_dead_letter_ ? on_dead_letter_(letter) : note(letter); });
        }
    }

    ISOLATES_COLD void close() noexcept {
        call_handler([&] { summarize(); });
        std::lock_guard const lock(mutex_);
        closed_ = true;
        on_diagnostic_ = nullptr;
        on_dead_letter_ = nullptr;
    }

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
        current_scope const outside(nullptr);
        try {
            call();
        } catch (...) {
            std::fputs("isolates: a diagnostic was lost to an exception\n", stderr);
        }
        in_handler_ = false;
    }

    ISOLATES_COLD void emit(diagnostic const& said) const {
        if (observer* const watching = watcher()) {
            watching->on_diagnostic(said);
        }
        on_diagnostic_ ? on_diagnostic_(said) : print_diagnostic(said);
    }

    /// Summarizes if a second has passed. Otherwise the rest of that second is only counted.
    ISOLATES_COLD void note(dead_letter const& letter) {
        example_ = letter;
        if (soon() >= next_summary_) {
            summarize();
        } else {
            just_count_until_.store(next_summary_, std::memory_order_relaxed);
        }
    }

    ISOLATES_COLD void summarize() {
        std::uint64_t const total = dead_letters.get();
        std::uint64_t const count = total - std::exchange(summarized_, total);
        if (count == 0 || on_dead_letter_) {
            return;
        }
        next_summary_ = soon() + std::chrono::seconds(1);
        std::string text = std::to_string(count);
        text.append(count == 1 ? " undelivered message or reply, of type "
                               : " undelivered messages or replies, such as one of type ");
        text.append(example_.type_name());
        text.append(example_.sender.empty() ? "" : " from ").append(example_.sender);
        text.append(" for ").append(describe_isolate(example_.target, {}));
        text.append(": ").append(make_error_code(example_.reason).message());
        emit({diagnostic_kind::dead_letters, example_.target, std::move(text)});
    }

    std::atomic<observer*> watcher_{nullptr};  // Owned.
    std::atomic<time_point> just_count_until_{time_point::min()};

    std::recursive_mutex mutex_;  // Guards all below.
    std::function<void(diagnostic const&)> on_diagnostic_;
    std::function<void(dead_letter const&)> on_dead_letter_;
    dead_letter example_;
    std::uint64_t summarized_ = 0;
    time_point next_summary_ = time_point::min();
    bool in_handler_ = false;
    bool closed_ = false;
};

}  // namespace isolates::detail
