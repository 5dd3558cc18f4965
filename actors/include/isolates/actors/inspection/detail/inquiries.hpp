#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/inspection/detail/keep_alive_reasons.hpp>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

namespace isolates::detail {

/// Asks busy isolates, on their control lanes, what only they can read.
///
/// An isolate is not asked again before it has answered, so one that is stuck gathers no requests.
/// An answer that comes too late for one round serves the next. One thread at a time may ask.
class inquiries {
public:
    struct answer {
        mail_count mail;
        keep_alive_reasons held;
        bool is_fresh = true;  ///< It was given in this round.
    };

    /// Forgets the answers of those that the last round did not ask.
    void begin_round() noexcept {
        std::lock_guard const lock(mutex_);
        std::erase_if(asked_, [](auto const& each) {
            return !each.second.is_wanted && !each.second.is_open;
        });
        for (auto& [id, each] : asked_) {
            each.is_wanted = each.is_awaited = false;
            if (each.latest) {
                each.latest->is_fresh = false;
            }
        }
        awaited_ = 0;
    }

    void ask(isolate_cell& cell, bool is_awaited) {
        // The cell keeps its runtime, and so this.
        event_ptr request =
            make_control("inspect", [this](isolate_cell& asked) { take_answer(asked); });

        std::unique_lock lock(mutex_);
        inquiry& made = asked_[cell.id()];
        made.is_wanted = true;
        made.is_awaited = is_awaited;
        awaited_ += is_awaited ? 1U : 0U;
        if (!std::exchange(made.is_open, true)) {
            lock.unlock();
            cell.post_control(*request.release());
        }
    }

    void wait(duration patience) {
        std::unique_lock lock(mutex_);
        answered_.wait_until(lock, patience.after(time_point::clock::now()),
                             [this] { return awaited_ == 0; });
    }

    std::optional<answer> latest_of(isolate_id id) {
        std::lock_guard const lock(mutex_);
        auto const found = asked_.find(id);
        return found != asked_.end() ? found->second.latest : std::nullopt;
    }

private:
    struct inquiry {
        bool is_open = false;    // The request is on its way.
        bool is_wanted = false;  // In this round.
        bool is_awaited = false;
        std::optional<answer> latest;
    };

    void take_answer(isolate_cell& cell) noexcept {
        std::optional<answer> given;
        try {
            given = answer{count_mail(cell), find_keep_alive_reasons(cell)};
        } catch (std::bad_alloc const&) {  // It has nothing to say.
        }

        std::lock_guard const lock(mutex_);
        inquiry& answered = asked_.find(cell.id())->second;
        answered.is_open = false;
        answered.latest = std::move(given);
        if (std::exchange(answered.is_awaited, false) && --awaited_ == 0) {
            answered_.notify_one();
        }
    }

    std::mutex mutex_;  // Guards all below.
    std::condition_variable answered_;
    std::unordered_map<isolate_id, inquiry> asked_;
    std::size_t awaited_ = 0;
};

}  // namespace isolates::detail
