#pragma once

#include <isolates/actors/inspection/inspection.hpp>

#include <algorithm>
#include <chrono>
#include <list>
#include <mutex>
#include <string_view>

namespace isolates::detail {

/// A runtime's latest errors and dead letters. An entry is left out if memory runs short.
class incident_log {
public:
    void add_error(diagnostic_kind kind, isolate_id id, std::string_view name,
                   std::string_view what, std::string_view stack) noexcept {
        try {
            std::lock_guard const lock(mutex_);
            push(errors_, {now(), kind, id, cut(name), cut(what), cut(stack)});
        } catch (std::bad_alloc const&) {
        }
    }

    void add_dead_letter(dead_letter const& lost) noexcept {
        auto const is_alike = [&](recent_dead_letter const& each) {
            return each.letter.target == lost.target && each.letter.reason == lost.reason &&
                   *each.letter.type == *lost.type && each.letter.wire_name == lost.wire_name;
        };
        try {
            std::lock_guard const lock(mutex_);
            auto const alike = std::find_if(dead_letters_.begin(), dead_letters_.end(), is_alike);
            if (alike == dead_letters_.end()) {
                push(dead_letters_, {now(), lost, 1});
            } else {
                alike->when = now();
                ++alike->count;
                dead_letters_.splice(dead_letters_.begin(), dead_letters_, alike);
            }
        } catch (std::bad_alloc const&) {
        }
    }

    void copy_to(inspection& seen) {
        std::lock_guard const lock(mutex_);
        seen.errors.assign(errors_.begin(), errors_.end());
        seen.dead_letters.assign(dead_letters_.begin(), dead_letters_.end());
    }

private:
    static constexpr std::size_t most_kept = 50;
    static constexpr std::size_t longest_text = 4096;

    static std::chrono::system_clock::time_point now() noexcept {
        return std::chrono::system_clock::now();
    }

    static std::string cut(std::string_view text) {
        return std::string(text.substr(0, longest_text));
    }

    template <class Incident>
    static void push(std::list<Incident>& latest, Incident added) {
        latest.push_front(std::move(added));
        if (latest.size() > most_kept) {
            latest.pop_back();
        }
    }

    std::mutex mutex_;  // Guards the two below, which have the newest first.
    std::list<recent_error> errors_;
    std::list<recent_dead_letter> dead_letters_;
};

}  // namespace isolates::detail
