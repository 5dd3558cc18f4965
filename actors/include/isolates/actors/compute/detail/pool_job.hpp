#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/compute/detail/chunks.hpp>
#include <isolates/actors/compute/detail/progress.hpp>

#include <boost/intrusive/list.hpp>

#include <atomic>
#include <exception>

namespace isolates::detail {

/// What a job sees of the worker that runs a chunk of it. Only that worker may use it.
class worker_context {
public:
    /// Notes that `items.first` is done. Returns whether to go on with the next.
    bool advance() noexcept {
        // Relaxed: `should_yield_` is a hint, and the pool's mutex orders what follows from it.
        return ++items.first != items.last && !should_yield_.load(std::memory_order_relaxed) &&
               current_cell->is_live();
    }

    virtual void finish(std::exception_ptr thrown) noexcept = 0;

    chunk items;

protected:
    worker_context() = default;
    ~worker_context() = default;

    std::atomic<bool> should_yield_{false};
};

class pool_job : public boost::intrusive::list_base_hook<>,
                 public ref_counted<pool_job>,
                 public recycled {
public:
    explicit pool_job(std::size_t items) noexcept : plan(items) {}
    pool_job(pool_job const&) = delete;
    pool_job& operator=(pool_job const&) = delete;
    virtual ~pool_job() = default;

    /// Does one or more of `worker.items` and then calls `worker.finish`, perhaps in a later event.
    virtual void run(worker_context& worker) = 0;

    /// @pre `plan.is_done()`
    virtual envelope_ptr take_result() = 0;

    context_ref const context = current_context;  ///< The caller's values.

    // Guarded by the pool's mutex.
    chunk_plan plan;
    responder reply;
    ref<progress> reports;
    bool has_ended = false;
};

}  // namespace isolates::detail
