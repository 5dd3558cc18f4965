#pragma once

#include <utility>

namespace isolates::detail {

/// A first-in first-out queue of jobs, linked through their `next` member. It owns nothing and
/// never allocates.
///
/// The links form a ring and the queue points at the newest job, so that it takes one word: every
/// isolate has several of these.
template <class Job>
class job_queue {
public:
    job_queue() = default;
    explicit job_queue(Job& only) noexcept { push_back(only); }
    job_queue(job_queue&& other) noexcept : back_(std::exchange(other.back_, nullptr)) {}
    job_queue& operator=(job_queue&&) = delete;

    /// Takes over a null-terminated list that is linked from the newest job to the oldest.
    static job_queue from_stack(Job* newest) noexcept {
        job_queue queue;
        if (newest != nullptr) {
            Job* oldest = nullptr;
            for (Job* job = newest; job != nullptr;) {
                Job* const older = std::exchange(job->next, oldest);
                oldest = std::exchange(job, older);
            }
            newest->next = oldest;
            queue.back_ = newest;
        }
        return queue;
    }

    bool empty() const noexcept { return back_ == nullptr; }

    /// The oldest job; null if there is none.
    Job* front() const noexcept { return empty() ? nullptr : back_->next; }

    /// The newest job; null if there is none.
    Job* back() const noexcept { return back_; }

    void push_front(Job& job) noexcept {
        if (empty()) {
            job.next = &job;
            back_ = &job;
        } else {
            job.next = std::exchange(back_->next, &job);
        }
    }

    void push_back(Job& job) noexcept {
        push_front(job);
        back_ = &job;
    }

    /// Removes the oldest job; null if there is none.
    Job* pop() noexcept {
        if (empty()) {
            return nullptr;
        }
        Job* const front = back_->next;
        if (front == back_) {
            back_ = nullptr;
        } else {
            back_->next = front->next;
        }
        return front;
    }

    /// Moves all of `later` behind this queue's jobs, in constant time.
    void append(job_queue later) noexcept {
        if (later.empty()) {
            return;
        }
        if (!empty()) {
            std::swap(back_->next, later.back_->next);
        }
        back_ = later.back_;
    }

    /// Moves all of `earlier` ahead of this queue's jobs, in constant time.
    void prepend(job_queue earlier) noexcept {
        earlier.append(std::move(*this));
        back_ = earlier.back_;
    }

    /// Moves all of `inserted` behind `place`, which is in this queue, or to the front if it is
    /// null.
    void insert_after(Job* place, job_queue inserted) noexcept {
        if (place == nullptr) {
            prepend(std::move(inserted));
        } else if (place == back_) {
            append(std::move(inserted));
        } else if (!inserted.empty()) {
            std::swap(place->next, inserted.back_->next);
        }
    }

    template <class Predicate>
    bool any_of(Predicate matches) const {
        if (empty()) {
            return false;
        }
        Job const* job = back_;
        do {
            job = job->next;
            if (matches(*job)) {
                return true;
            }
        } while (job != back_);
        return false;
    }

private:
    Job* back_ = nullptr;
};

}  // namespace isolates::detail
