#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/io_context.hpp>

#include <type_traits>
#include <utility>

namespace isolates {

/// An Asio executor whose handlers are events of one isolate.
///
/// They queue with its messages, wait while it is paused, and are destroyed unrun once it has
/// ended. `dispatch` runs inline only inside that isolate's turn. Outstanding work keeps the
/// isolate alive. It may be copied and used on any thread, but I/O objects must not outlive the
/// runtime.
class ISOLATES_VISIBLE isolate_executor {
    using blocking_t = boost::asio::execution::blocking_t;
    using work_t = boost::asio::execution::outstanding_work_t;

public:
    explicit isolate_executor(detail::isolate_cell& cell) noexcept : cell_(&cell) {}

    isolate_executor(isolate_executor const& other) noexcept
        : isolate_executor(other.cell_, other.never_blocks_, other.tracks_work_) {}

    isolate_executor(isolate_executor&&) noexcept = default;

    isolate_executor& operator=(isolate_executor other) noexcept {
        std::swap(cell_, other.cell_);
        std::swap(never_blocks_, other.never_blocks_);
        std::swap(tracks_work_, other.tracks_work_);
        return *this;
    }

    ~isolate_executor() {
        if (cell_ && tracks_work_) {
            cell_->release_hold();
        }
    }

    template <class Function>
    void execute(Function&& function) const {
        detail::isolate_cell& cell = *cell_;
        if (!never_blocks_ && cell.is_current() && cell.runs_inline()) {
            std::decay_t<Function> local(std::forward<Function>(function));
            local();
            return;
        }
        auto handler =
            detail::make_event<detail::event_kind::handler>(std::forward<Function>(function));
        if (cell.is_current() && !cell.is_live()) {
            cell.post_microtask(*handler.release());
        } else {
            cell.post(*handler.release());
        }
    }

    /// Whether the calling code is inside this executor's isolate.
    bool running_in_this_thread() const noexcept { return cell_->is_current(); }

    boost::asio::io_context& query(boost::asio::execution::context_t) const noexcept {
        return cell_->schedules().context();
    }

    blocking_t query(blocking_t) const noexcept {
        return never_blocks_ ? blocking_t(blocking_t::never) : blocking_t(blocking_t::possibly);
    }

    work_t query(work_t) const noexcept {
        return tracks_work_ ? work_t(work_t::tracked) : work_t(work_t::untracked);
    }

    isolate_executor require(blocking_t::never_t) const noexcept {
        return {cell_, true, tracks_work_};
    }

    isolate_executor require(blocking_t::possibly_t) const noexcept {
        return {cell_, false, tracks_work_};
    }

    isolate_executor require(work_t::tracked_t) const noexcept {
        return {cell_, never_blocks_, true};
    }

    isolate_executor require(work_t::untracked_t) const noexcept {
        return {cell_, never_blocks_, false};
    }

    friend bool operator==(isolate_executor const&, isolate_executor const&) noexcept = default;

private:
    isolate_executor(detail::cell_ref cell, bool never_blocks, bool tracks_work) noexcept
        : cell_(std::move(cell)), never_blocks_(never_blocks), tracks_work_(tracks_work) {
        if (tracks_work_) {
            cell_->hold();
        }
    }

    detail::cell_ref cell_;
    bool never_blocks_ = false;
    bool tracks_work_ = false;
};

template <>
inline constexpr bool detail::is_isolate_bound<isolate_executor> = true;

namespace this_isolate {

/// The current isolate's executor: give it to the sockets and timers that the isolate makes.
inline isolate_executor executor() {
    return isolate_executor(detail::require_isolate("this_isolate::executor"));
}

}  // namespace this_isolate

}  // namespace isolates
