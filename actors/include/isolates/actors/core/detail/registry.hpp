// A runtime's list of isolates. Each thread spawns into a shard of its own, and a spawn or an exit
// writes nothing that all threads share, unless it is that of the only isolate.
//
// The registry counts as outstanding work of its scheduler while any shard is occupied. A shard
// that becomes empty shows that, and then looks for another that is not; one that becomes occupied
// shows that, and then reads `has_work_`. All of this is sequential, so the last to become empty
// finds no other. That one clears `has_work_` and looks again under the mutex, where a spawn that
// it misses waits for it.
#pragma once

#include <isolates/actors/core/detail/joiner_list.hpp>
#include <isolates/scheduler/detail/spin.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <boost/intrusive/list.hpp>

#include <atomic>
#include <bit>
#include <mutex>
#include <span>

namespace isolates::detail {

/// An isolate as its runtime lists it.
class registry_entry : public runnable, public boost::intrusive::list_base_hook<> {
public:
    std::size_t shard = 0;

protected:
    ~registry_entry() = default;
};

struct alignas(64) registry_shard {
    /// Live or not, and one more until the runtime is closed. See `runtime_state::attach`.
    std::atomic<std::size_t> cells{1};

    brief_lock mutex;  // Guards the five below.
    boost::intrusive::list<registry_entry> live;
    std::uint64_t changes = 0;  // Of the list.
    std::uint64_t handled_by_retired = 0;
    boost::intrusive::list<registry_entry>::iterator bookmark = live.end();  // See survey.hpp.
    std::size_t last_found_occupied = 0;  // Another shard, which is likely to be occupied still.

    alignas(64) std::atomic<bool> is_occupied{false};  // On a line of its own, for others read it.
};

ISOLATES_VISIBLE inline constinit std::atomic<unsigned> threads_numbered{0};
ISOLATES_VISIBLE inline constinit thread_local unsigned number_of_this_thread = 0;

class registry {
public:
    registry() = default;
    registry(registry const&) = delete;
    registry& operator=(registry const&) = delete;
    ~registry() { delete[] shards_.data(); }

    /// Makes a shard for each thread of `main`, and as many again for other threads. Called once.
    ISOLATES_COMPILED_COLD void open(scheduler& main);

    std::span<registry_shard> shards() noexcept { return shards_; }

    std::size_t shard_of_this_thread() const noexcept {
        // Relaxed: any number will do.
        if (number_of_this_thread == 0) {
            number_of_this_thread = threads_numbered.fetch_add(1, std::memory_order_relaxed) + 1;
        }
        return number_of_this_thread & (shards_.size() - 1);
    }

    ISOLATES_COMPILED void add(registry_entry& isolate) noexcept;

    ISOLATES_COMPILED void remove(registry_entry& isolate, std::uint64_t messages_handled) noexcept;

    /// Tells `waiter` as soon as no isolate is left.
    ISOLATES_COMPILED void when_empty(owner_ptr<joiner> waiter) noexcept;

    /// Calls `visit` for each live isolate, which can't retire meanwhile.
    template <class Visit>
    void for_each(Visit visit) {
        for (registry_shard& shard : shards_) {
            std::lock_guard const lock(shard.mutex);
            for (registry_entry& isolate : shard.live) {
                visit(isolate);
            }
        }
    }

    bool is_empty() noexcept {
        std::lock_guard const lock(mutex_);
        return !has_work_.load();
    }

    ISOLATES_COMPILED std::uint64_t size() noexcept;

    /// Grows with every spawn and every retirement.
    ISOLATES_COMPILED std::uint64_t change_count() noexcept;

private:
    /// Begins at `index`, and leaves that at the shard that it finds.
    bool find_occupied(std::size_t& index) const noexcept {
        for (std::size_t left = shards_.size(); left > 0; --left) {
            if (shards_[index].is_occupied.load()) {
                return true;
            }
            index = (index + 1) & (shards_.size() - 1);
        }
        return false;
    }

    ISOLATES_COMPILED_OUT_OF_LINE void work_started() noexcept;

    ISOLATES_COMPILED_OUT_OF_LINE void
    finish_work_if_empty(std::unique_lock<brief_lock>& shard_lock) noexcept;

    template <class Figure>
    ISOLATES_COLD std::uint64_t sum(Figure figure_of) noexcept {
        std::uint64_t total = 0;
        for (registry_shard& shard : shards_) {
            std::lock_guard const lock(shard.mutex);
            total += figure_of(shard);
        }
        return total;
    }

    scheduler* main_ = nullptr;
    std::span<registry_shard> shards_;  // Owned. Their number is a power of two.

    std::mutex mutex_;  // Guards the two below against change. Taken after a shard's.
    std::atomic<bool> has_work_{false};
    joiner_list when_empty_;
};

}  // namespace isolates::detail
