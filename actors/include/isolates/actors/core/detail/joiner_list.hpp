#pragma once

#include <isolates/scheduler/detail/block_cache.hpp>
#include <isolates/scheduler/detail/job_queue.hpp>
#include <isolates/scheduler/detail/owner_ptr.hpp>

#include <cstddef>
#include <utility>

namespace isolates::detail {

/// Somebody who waits for a runtime or a group to have no isolates left.
class joiner : public recycled {
public:
    virtual ~joiner() = default;
    virtual void tell() noexcept = 0;
    virtual bool has_given_up() const noexcept = 0;

    joiner* next = nullptr;
};

/// Its owner guards it, and tells what it has taken from it without the lock.
class joiner_list {
public:
    void add(owner_ptr<joiner> added) noexcept {
        waiting_.push_back(*added.release());
        if (++size_ >= prune_at_) {
            prune();
        }
    }

    job_queue<joiner> take() noexcept {
        size_ = 0;
        return std::move(waiting_);
    }

    static void tell_all(job_queue<joiner> taken) noexcept {
        while (owner_ptr<joiner> const each{taken.pop()}) {
            each->tell();
        }
    }

private:
    /// Cancelled joins don't pile up.
    void prune() noexcept {
        job_queue<joiner> all = take();
        while (owner_ptr<joiner> each{all.pop()}) {
            if (!each->has_given_up()) {
                waiting_.push_back(*each.release());
                ++size_;
            }
        }
        prune_at_ = 2 * size_ + 16;
    }

    job_queue<joiner> waiting_;
    std::size_t size_ = 0;
    std::size_t prune_at_ = 16;
};

}  // namespace isolates::detail
