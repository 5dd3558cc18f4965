#pragma once

#include <isolates/actors/compute/options.hpp>
#include <isolates/actors/core/detail/core.hpp>

#include <boost/assert.hpp>

#include <atomic>
#include <cstddef>
#include <utility>

namespace isolates::detail {

/// Carries a map's count of finished items to the isolate that began it. One report at most is
/// queued there, so a slow or paused caller is not flooded.
class progress final : public ref_counted<progress> {
public:
    progress(isolate_cell& caller, map_options options, std::size_t total)
        : caller_(&caller), handler_(new handler(std::move(options))), total_(total) {}

    /// Called under the pool's mutex, so that counts arrive in order.
    /// @pre `done != 0`, since zero in `unreported_` means that `report_` is not queued.
    void report(std::size_t done) noexcept {
        BOOST_ASSERT(done != 0);
        if (caller_->has_exited()) {
            return;
        }
        // Acquire sees the event leave the caller's queue, from the release in `deliver`.
        if (unreported_.exchange(done, std::memory_order_acquire) == 0) {
            add_ref();
            caller_->post(report_);
        }
    }

    /// Ends the reports, and has the handler destroyed in its isolate. Called once, on any thread.
    void close() noexcept {
        // Relaxed: the post orders this store ahead of the handler's destruction.
        is_closed_.store(true, std::memory_order_relaxed);
        caller_->post(*handler_);
    }

private:
    struct handler final : event {
        explicit handler(map_options&& given) noexcept : options(std::move(given)) {}

        void run() override { delete this; }

        map_options options;
        zone_binding zone;
    };

    struct report_event final : embedded_event {
        explicit report_event(progress& of) noexcept : owner(of) {}

        void run() override { adopt(&owner)->deliver(); }
        void discard() noexcept override { owner.release(); }

        progress& owner;
    };

    void deliver() noexcept {
        std::size_t const done = unreported_.exchange(0, std::memory_order_release);
        if (!is_closed_.load(std::memory_order_relaxed)) {
            handler_->zone.run(*caller_, [&] { handler_->options.on_progress(done, total_); });
        }
    }

    cell_ref const caller_;
    handler* const handler_;  // Deletes itself after `close`.
    std::size_t const total_;
    report_event report_{*this};
    std::atomic<std::size_t> unreported_{0};  // Nonzero while report_ is queued.
    std::atomic<bool> is_closed_{false};
};

}  // namespace isolates::detail
