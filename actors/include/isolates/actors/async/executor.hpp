#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/io_context.hpp>

#include <type_traits>
#include <utility>

namespace isolates {

namespace detail {

/// Set while `co_spawn` sets up a coroutine of ours. That holds its isolate by itself, and only
/// while it has something to run, so Asio's work for it is not tracked.
ISOLATES_VISIBLE inline constinit thread_local bool is_spawning_coroutine = false;

}  // namespace detail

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
    explicit isolate_executor(detail::isolate_cell& cell, bool blocks_actor = false) noexcept
        : cell_(&cell),
          inside_{detail::incarnation_of(cell) & detail::incarnation_mask, blocks_actor} {}

    isolate_executor(isolate_executor const& other) noexcept
        : cell_(other.cell_),
          work_home_(other.work_home_),
          inside_(other.inside_),
          never_blocks_(other.never_blocks_),
          tracks_work_(other.tracks_work_) {
        if (cell_ && tracks_work_) {
            cell_->work_started();
        }
    }

    isolate_executor(isolate_executor&&) noexcept = default;

    isolate_executor& operator=(isolate_executor other) noexcept {
        std::swap(cell_, other.cell_);
        std::swap(work_home_, other.work_home_);
        std::swap(inside_, other.inside_);
        std::swap(never_blocks_, other.never_blocks_);
        std::swap(tracks_work_, other.tracks_work_);
        return *this;
    }

    ~isolate_executor() {
        if (cell_ && tracks_work_) {
            cell_->work_finished();
        }
    }

    template <class Function>
    void execute(Function&& function) const {
        detail::isolate_cell& cell = *cell_;
        auto home = tracks_work_ || !cell.is_current() ? detail::zone_binding::unpack(work_home_)
                                                       : detail::zone_binding();

        // Cancelling a coroutine needs `dispatch` to run inline, so that holds while interrupting
        // too.
        if (!never_blocks_ && cell.is_current() &&
            (cell.is_live() || cell.in(detail::cell_phase::interrupting)) &&
            inside_.incarnation == detail::incarnation_of(cell)) {
            detail::zone_scope const entered(std::move(home.zone));
            detail::context_scope const values(std::move(home.context));
            std::decay_t<Function> local(std::forward<Function>(function));
            local();
            return;
        }
        auto handler = [home = std::move(home), incarnation = std::uint32_t{inside_.incarnation},
                        function = std::forward<Function>(function)]() mutable {
            if (incarnation == detail::incarnation_of(*detail::current_cell)) {
                home.run(*detail::current_cell, function);
            }
        };
        try {
            queue(cell, detail::make_event<detail::event_kind::handler>(std::move(handler)));
        } catch (std::bad_alloc const&) {
            // An ending isolate would destroy it unrun anyway, and Asio posts from destructors.
            if (!cell.is_current() || cell.is_live()) {
                throw;
            }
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

    isolate_executor require(blocking_t::never_t) const noexcept { return blocking(false); }

    isolate_executor require(blocking_t::possibly_t) const noexcept { return blocking(true); }

    /// Asio asks for this when an operation begins, so it is where the handler's zone and context
    /// values are noted.
    isolate_executor require(work_t::tracked_t) const noexcept {
        isolate_executor tracked = require(work_t::untracked);
        if (!detail::is_spawning_coroutine) {
            tracked.work_home_ = cell_->is_current() && !tracks_work_
                                     ? detail::zone_binding::pack_current()
                                     : work_home_;
            tracked.tracks_work_ = true;
            cell_->work_started();
        }
        return tracked;
    }

    isolate_executor require(work_t::untracked_t) const noexcept {
        return {cell_, inside_, never_blocks_};
    }

    friend bool operator==(isolate_executor const& a, isolate_executor const& b) noexcept {
        return a.cell_ == b.cell_ && a.never_blocks_ == b.never_blocks_ &&
               a.tracks_work_ == b.tracks_work_;
    }

private:
    friend detail::access;

    // One type for both, or Windows would give each a word of its own.
    struct origin {
        std::uint32_t incarnation : 31;  // A restart destroys the old one's handlers unrun.
        std::uint32_t blocks_actor : 1;  // It runs an actor's handler.
    };

    isolate_executor(detail::cell_ref cell, origin from, bool never_blocks) noexcept
        : cell_(std::move(cell)), inside_(from), never_blocks_(never_blocks) {}

    void queue(detail::isolate_cell& cell, detail::event_ptr handler) const {
        if (cell.is_current() && (cell.handlers_go_first || !cell.is_live())) {
            detail::async_state& own = cell.make_async_state();
            own.microtasks.push_back(*handler.release());
            return;
        }
        // A completion is dispatched under its operation's work. After a post, the caller goes on.
        detail::is_completing_io = tracks_work_ && !never_blocks_;
        cell.post(*handler.release());
        detail::is_completing_io = false;
    }

    isolate_executor blocking(bool possibly) const noexcept {
        isolate_executor changed(*this);
        changed.never_blocks_ = !possibly;
        return changed;
    }

    detail::cell_ref cell_;
    detail::ref<detail::surroundings> work_home_;  // Null unless it tracks work.
    origin inside_;
    bool never_blocks_ = false;
    bool tracks_work_ = false;
};

static_assert(sizeof(isolate_executor) <= 24, "Asio would store a larger executor on the heap");

template <>
inline constexpr bool detail::is_isolate_bound<isolate_executor> = true;

namespace this_isolate {

/// The current isolate's executor: give it to the sockets and timers that the isolate makes.
inline isolate_executor executor() {
    return isolate_executor(detail::require_isolate("this_isolate::executor"));
}

}  // namespace this_isolate

}  // namespace isolates
