#pragma once

#include <isolates/actors/core/detail/event.hpp>
#include <isolates/actors/core/detail/event_tap.hpp>
#include <isolates/actors/core/detail/joiner_list.hpp>
#include <isolates/actors/core/detail/ref.hpp>
#include <isolates/actors/core/detail/reporter.hpp>
#include <isolates/actors/core/detail/scheduler_set.hpp>
#include <isolates/scheduler/scheduler.hpp>
#include <isolates/scheduler/thread_hooks.hpp>

#include <boost/intrusive/list.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

namespace isolates::detail {

/// An isolate as its runtime lists it.
class registry_entry : public boost::intrusive::list_base_hook<> {
public:
    gauge handled;  ///< Messages.
};

/// A part of a runtime's list of isolates. Each thread spawns into a part of its own, so that
/// spawning touches nothing that all threads share.
struct alignas(64) registry_shard {
    solo_atomic<std::size_t> cells{0};  // Live or not. Together they hold one runtime reference.
    brief_lock mutex;                   // Guards all below.
    boost::intrusive::list<registry_entry> live;
    std::uint64_t changes = 0;  // Of the list.
    std::uint64_t handled_by_retired = 0;
    boost::intrusive::list<registry_entry>::iterator bookmark = live.end();  // See survey.hpp.
};

ISOLATES_VISIBLE inline constinit std::atomic<unsigned> threads_numbered{0};
ISOLATES_VISIBLE inline constinit thread_local unsigned number_of_this_thread = 0;

/// Its address tells this library's state from that of a plug-in which has a copy of its own.
ISOLATES_VISIBLE inline constinit char library_mark = 0;

/// What a runtime's isolates share. Handles keep it beyond the `runtime` itself, by when its
/// scheduler and reporter are closed; it owns no piece of the context.
class runtime_state {
public:
    ISOLATES_COLD runtime_state(std::function<void(diagnostic const&)> on_diagnostic,
                                std::function<void(dead_letter const&)> on_dead_letter) noexcept
        : reports(schedules, std::move(on_diagnostic), std::move(on_dead_letter)) {}

    /// Two copies of the library's state would race, so a caller with another is refused.
    ISOLATES_INLINE void require_same_library() const {
        if (library_ != &library_mark) [[unlikely]] {
            throw_usage_error(
                "a shared library",
                "has its own copy of the state of isolates; link the program with "
                "-Wl,--export-dynamic-symbol='*8isolates*', and don't hide those symbols");
        }
    }

    void add_ref() noexcept { refs_.add(); }

    void release() noexcept {
        if (refs_.drop()) {
            delete this;
        }
    }

    /// Counts a new cell in the calling thread's shard, until `detach`. Returns the shard's index.
    std::uint8_t attach() noexcept {
        // Relaxed: any number will do.
        if (number_of_this_thread == 0) {
            number_of_this_thread = threads_numbered.fetch_add(1, std::memory_order_relaxed) + 1;
        }
        auto const index = static_cast<std::uint8_t>(number_of_this_thread % shard_count);
        if (shards_[index].cells.fetch_add(1) == 0) {
            add_ref();
        }
        return index;
    }

    void detach(std::size_t index) noexcept {
        if (shards_[index].cells.fetch_sub(1) == 1) {
            release();
        }
    }

    void enroll(std::size_t index, registry_entry& isolate) noexcept {
        registry_shard& shard = shards_[index];
        std::lock_guard const lock(shard.mutex);
        shard.live.push_back(isolate);
        ++shard.changes;
        if (shard.live.size() == 1) {
            std::lock_guard const occupancy_lock(occupancy_mutex_);
            if (occupied_shards_++ == 0) {
                schedules->hold();
            }
        }
    }

    void retire(std::size_t index, registry_entry& isolate) noexcept {
        registry_shard& shard = shards_[index];
        std::unique_lock lock(shard.mutex);
        auto const place = shard.live.iterator_to(isolate);
        if (shard.bookmark == place) {
            ++shard.bookmark;
        }
        shard.live.erase(place);
        shard.handled_by_retired += isolate.handled.get();
        ++shard.changes;
        if (!shard.live.empty()) {
            return;
        }
        std::unique_lock occupancy_lock(occupancy_mutex_);
        if (--occupied_shards_ != 0) {
            return;
        }
        job_queue<joiner> waiting = when_empty_.take();
        occupancy_lock.unlock();
        lock.unlock();

        // The waiters queue their completions before the context may run out of work.
        joiner_list::tell_all(std::move(waiting));
        schedules->release();
    }

    /// Tells `waiter` as soon as no isolate is left.
    void when_empty(owner_ptr<joiner> waiter) noexcept {
        std::unique_lock lock(occupancy_mutex_);
        if (occupied_shards_ != 0) {
            when_empty_.add(std::move(waiter));
        } else {
            lock.unlock();
            waiter->tell();
        }
    }

    /// Calls `visit` for each live isolate, which can't retire meanwhile.
    template <class Visit>
    void for_each_isolate(Visit visit) {
        for (registry_shard& shard : shards_) {
            std::lock_guard const lock(shard.mutex);
            for (registry_entry& isolate : shard.live) {
                visit(isolate);
            }
        }
    }

    static constexpr int shard_bits = 4;
    static constexpr std::size_t shard_count = 1 << shard_bits;

    std::array<registry_shard, shard_count>& shards() noexcept { return shards_; }

    bool has_isolates() noexcept {
        std::lock_guard const lock(occupancy_mutex_);
        return occupied_shards_ != 0;
    }

    std::uint64_t isolate_count() noexcept {
        return sum([](registry_shard const& shard) { return shard.live.size(); });
    }

    /// Grows with every spawn and every retirement.
    std::uint64_t change_count() noexcept {
        return sum([](registry_shard const& shard) { return shard.changes; });
    }

    /// The table of names, which `make` gives the first time.
    template <class Make>
    std::shared_ptr<void> names(Make make) {
        std::lock_guard const lock(names_mutex_);
        return names_ ? names_ : names_ = make();
    }

    /// Lets go of all that could refer back to this, or to the application.
    ISOLATES_COLD void close() noexcept {
        is_closed_.store(true, std::memory_order_relaxed);
        all_schedulers.close();
        hooks = {};
        names_.reset();
        simulated_network.reset();
        reports.close();
    }

    /// Whether the `runtime` is gone. Relaxed: no caller may race with its destruction.
    bool is_closed() const noexcept { return is_closed_.load(std::memory_order_relaxed); }

    /// For an isolate's error that had no listener, or whose listener did not take the notice.
    ISOLATES_COLD void report_unheard(error_notice const& error, std::string_view name) noexcept {
        reports.report(diagnostic_kind::uncaught_error, error.id, [&] {
            return "uncaught error in " + describe_isolate(error.id, name) +
                   describe_handling(error) + ": " + printable(error.what) +
                   (error.stack.empty() ? "" : "\n") + error.stack;
        });
    }

    /// For a handler that ran on the runtime's threads, but in no isolate.
    ISOLATES_COLD void report_stray_exception(std::exception_ptr const& thrown) noexcept {
        reports.uncaught_errors.add();
        reports.report(diagnostic_kind::uncaught_error, 0, [&] {
            return "uncaught error outside any isolate: " + printable(describe_exception(thrown));
        });
    }

    /// Tells a simulation of a change that takes effect at once, and not through its queues.
    void note_direct_effect() const noexcept {
        if (tap != nullptr) {
            tap->on_direct_effect(nullptr);
        }
    }

    // These four are set once, before the first isolate.
    scheduler* schedules = nullptr;  ///< The main one.
    bool borrows_threads = false;
    event_tap* tap = nullptr;  ///< A simulation's.
    thread_hooks hooks;

    scheduler_set all_schedulers;
    reporter reports;

    /// Connections to other processes. Relaxed: they are read for people.
    struct {
        std::atomic<std::uint64_t> open{0};
        std::atomic<std::uint64_t> lost{0};
    } links;

    /// What a simulation's nodes talk over, in place of sockets.
    std::shared_ptr<void> simulated_network;

    /// How long an ending isolate waits for its cancelled coroutines. Relaxed: any value will do.
    std::atomic<duration> patience{std::chrono::seconds(1)};

private:
    ISOLATES_COLD ~runtime_state() = default;

    template <class Figure>
    ISOLATES_COLD std::uint64_t sum(Figure figure_of) noexcept {
        std::uint64_t total = 0;
        for (registry_shard& shard : shards_) {
            std::lock_guard const lock(shard.mutex);
            total += figure_of(shard);
        }
        return total;
    }

    char const* const library_ = &library_mark;
    ref_count refs_;
    std::atomic<bool> is_closed_{false};
    std::array<registry_shard, shard_count> shards_;

    std::mutex occupancy_mutex_;  // Guards the two below. Taken after a shard's.
    std::size_t occupied_shards_ = 0;
    joiner_list when_empty_;

    std::mutex names_mutex_;
    std::shared_ptr<void> names_;  // Guarded by names_mutex_.
};

}  // namespace isolates::detail
