#pragma once

#include <isolates/actors/core/detail/core.hpp>

#include <atomic>

namespace isolates::detail {

/// The event in which a link's isolate does whatever there is to do.
class pump : public embedded_event {
public:
    /// Has `turn` called soon, once for all requests until then. Any thread.
    void request() noexcept {
        // Release shows the cause to the turn. Acquire sees that the event has left the queue.
        if (!is_queued_.exchange(true, std::memory_order_acq_rel)) {
            home_.post(*this);
        }
    }

protected:
    explicit pump(isolate_cell& home) noexcept : home_(home) {}

    virtual void turn() = 0;

private:
    void run() final {
        is_queued_.exchange(false, std::memory_order_acq_rel);
        turn();
    }

    isolate_cell& home_;
    std::atomic<bool> is_queued_{false};
};

}  // namespace isolates::detail
