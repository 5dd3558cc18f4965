#pragma once

#include <isolates/actors/entities/entity_store.hpp>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <iterator>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace isolates::detail::hosting {

template <class Query, class Answer>
struct store_job {
    Query query;
    std::function<void(std::optional<Answer>)> done;  ///< Given nothing if the call has failed.
};

using load_job = store_job<std::string, stored::snapshot>;
using version_job = store_job<std::string, stored::version>;
using reply_job = store_job<stored::request_query, stored::reply>;
using tell_job = store_job<stored::tell_query, std::vector<stored::incoming_tell>>;

/// A commit that is certain to have failed is answered with `conflict`.
using commit_job = store_job<stored::write, stored::outcome>;

/// The jobs that wait for a store's driver. Any thread may use it.
///
/// They are not the driver's mail, since each would then wake its thread while it waits for a batch
/// of commits to fill. It is told of the first job of each kind, and of the commit that it awaits.
class store_jobs {
public:
    /// Returns whether the driver must be told.
    template <class Job>
    [[nodiscard]] bool add(Job job) {
        std::lock_guard const lock(mutex_);
        if (is_closed_) {
            return false;
        }
        auto& waiting = std::get<std::deque<Job>>(waiting_);
        waiting.push_back(std::move(job));
        return waiting.size() == 1 ||
               (std::is_same_v<Job, commit_job> && waiting.size() == awaited_commits_);
    }

    /// Look at `count` afterwards, for they may be there already.
    void await_commits(std::size_t count) {
        std::lock_guard const lock(mutex_);
        awaited_commits_ = count;
    }

    template <class... Jobs>
    std::size_t count() const {
        std::lock_guard const lock(mutex_);
        return (std::get<std::deque<Jobs>>(waiting_).size() + ...);
    }

    /// The oldest, up to `most`.
    template <class Job>
    std::vector<Job> take(std::size_t most) {
        std::lock_guard const lock(mutex_);
        auto& waiting = std::get<std::deque<Job>>(waiting_);
        auto const end =
            waiting.begin() + static_cast<std::ptrdiff_t>(std::min(waiting.size(), most));
        std::vector<Job> taken(std::move_iterator(waiting.begin()), std::move_iterator{end});
        waiting.erase(waiting.begin(), end);
        return taken;
    }

    /// Drops every job, now and later.
    void close() noexcept {
        {
            std::lock_guard const lock(mutex_);
            is_closed_ = true;
        }
        // Only the driver, which is the caller, looks at them from here on.
        std::apply([](auto&... each) { (each.clear(), ...); }, waiting_);
    }

private:
    mutable std::mutex mutex_;  // Guards all below.
    std::tuple<std::deque<load_job>, std::deque<reply_job>, std::deque<tell_job>,
               std::deque<version_job>, std::deque<commit_job>>
        waiting_;
    std::size_t awaited_commits_ = 0;
    bool is_closed_ = false;
};

}  // namespace isolates::detail::hosting
