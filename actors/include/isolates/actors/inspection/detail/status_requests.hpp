#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/inspection/detail/keep_alive_reasons.hpp>
#include <isolates/actors/inspection/detail/mail_count.hpp>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

namespace isolates::detail {

/// Asks busy isolates, on their control lanes, for what only the owner of a strand may read.
///
/// An isolate is not asked again before it has replied, or else requests would pile up in one that
/// is stuck. Each survey is one round, and a reply that comes too late for its round serves the
/// next. One thread at a time may ask.
class status_requests {
public:
    struct reply {
        mail_count mail;
        keep_alive_reasons reasons;
        bool is_fresh = true;  ///< The reply arrived in this round.
    };

    /// Forgets the replies of the isolates that the last round did not ask.
    void begin_round() noexcept {
        std::lock_guard const lock(mutex_);
        std::erase_if(entries_, [](auto const& each) {
            return !each.second.is_wanted && !each.second.is_in_flight;
        });
        for (auto& [id, each] : entries_) {
            each.is_wanted = each.is_awaited = false;
            if (each.latest) {
                each.latest->is_fresh = false;
            }
        }
        awaited_ = 0;
    }

    void ask(isolate_cell& cell, bool is_awaited) {
        // `this` can't dangle: the cell keeps its runtime alive, which owns this object.
        event_ptr request = make_control("inspect", [this](isolate_cell& asked) { serve(asked); });

        std::unique_lock lock(mutex_);
        entry& made = entries_[cell.id()];
        made.is_wanted = true;
        made.is_awaited = is_awaited;
        awaited_ += is_awaited ? 1U : 0U;
        if (!std::exchange(made.is_in_flight, true)) {
            lock.unlock();
            cell.post_control(*request.release());
        }
    }

    /// Waits for the replies to those requests of this round that `is_awaited`.
    void wait(duration timeout) {
        std::unique_lock lock(mutex_);
        replied_.wait_until(lock, timeout.after(time_point::clock::now()),
                            [this] { return awaited_ == 0; });
    }

    std::optional<reply> latest_of(isolate_id id) {
        std::lock_guard const lock(mutex_);
        auto const found = entries_.find(id);
        return found != entries_.end() ? found->second.latest : std::nullopt;
    }

private:
    struct entry {
        bool is_in_flight = false;  // A request has been posted, and has not been served.
        bool is_wanted = false;     // The isolate was asked in this round.
        bool is_awaited = false;
        std::optional<reply> latest;
    };

    void serve(isolate_cell& cell) noexcept {
        std::optional<reply> given;
        try {
            given = reply{count_mail(cell), find_keep_alive_reasons(cell)};
        } catch (std::bad_alloc const&) {  // The survey falls back on an estimate.
        }

        std::lock_guard const lock(mutex_);
        entry& served = entries_.find(cell.id())->second;
        served.is_in_flight = false;
        served.latest = std::move(given);
        if (std::exchange(served.is_awaited, false) && --awaited_ == 0) {
            replied_.notify_one();
        }
    }

    std::mutex mutex_;  // Guards all below.
    std::condition_variable replied_;
    std::unordered_map<isolate_id, entry> entries_;
    std::size_t awaited_ = 0;
};

}  // namespace isolates::detail
