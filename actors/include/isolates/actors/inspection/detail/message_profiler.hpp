// Counts and times the messages of chosen isolates, by type.
//
// It hears of events as a trace does, through `is_recording()`. So the event loop has no check for
// it, and while no isolate is chosen it costs nothing.
#pragma once

#include <isolates/actors/inspection/detail/cell_reader.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <typeinfo>
#include <utility>
#include <vector>

namespace isolates::detail {

struct message_figures {
    std::type_info const* type = nullptr;  ///< Null for the events of no known message.
    std::uint64_t handled = 0;
    std::chrono::nanoseconds busy{};
    std::chrono::nanoseconds longest{};  ///< Without a suspension.
};

struct message_profile {
    time_point since = time_point::clock::now();
    std::vector<message_figures> by_type;
};

/// Any thread may call any member.
class message_profiler {
public:
    /// Profiles the isolate until `stop` has been called as often.
    void start(isolate_id id) {
        std::lock_guard const lock(mutex_);
        ++entries_[id].users;
        // Both relaxed: an event that sees them goes on to take the mutex.
        filter_of(id).fetch_add(1, std::memory_order_relaxed);
        recordings.fetch_add(1, std::memory_order_relaxed);
    }

    void stop(isolate_id id) noexcept {
        std::lock_guard const lock(mutex_);
        if (auto const found = entries_.find(id); --found->second.users == 0) {
            entries_.erase(found);
        }
        // Both relaxed: as in `start`.
        filter_of(id).fetch_sub(1, std::memory_order_relaxed);
        recordings.fetch_sub(1, std::memory_order_relaxed);
    }

    /// @pre It has been started.
    message_profile profile_of(isolate_id id) {
        std::lock_guard const lock(mutex_);
        return entries_.at(id).profile;
    }

    /// Called inside `cell`. Returns whether `note_end` is to follow.
    bool note_begin(isolate_cell const& cell, event& begun) noexcept {
        if (filter_of(cell.id()).load(std::memory_order_relaxed) == 0) {  // Relaxed: see `start`.
            return false;
        }
        std::lock_guard const lock(mutex_);
        auto const found = entries_.find(cell.id());
        if (found == entries_.end()) {
            return false;
        }
        entry& own = found->second;
        own.running = {type_of(cell, begun, own.last_taken), cell.handled.get(),
                       time_point::clock::now()};
        return true;
    }

    void note_end(isolate_cell const& cell) noexcept {
        time_point const now = time_point::clock::now();
        std::lock_guard const lock(mutex_);

        // The profile may have been stopped during the event, and even started again.
        auto const found = entries_.find(cell.id());
        if (found == entries_.end() || found->second.running.began == time_point{}) {
            return;
        }
        entry& own = found->second;
        running_event const ended = std::exchange(own.running, {});
        std::uint64_t const taken = cell.handled.get() - ended.handled_before;
        own.last_taken = taken != 0 ? ended.type : own.last_taken;
        try {
            message_figures& figures = figures_for(ended.type, own.profile.by_type);
            figures.handled += taken;
            figures.busy += now - ended.began;
            figures.longest =
                std::max<std::chrono::nanoseconds>(figures.longest, now - ended.began);
        } catch (std::bad_alloc const&) {  // The event is left out.
        }
    }

private:
    struct running_event {
        std::type_info const* type = nullptr;
        std::uint64_t handled_before = 0;
        time_point began{};
    };

    struct entry {
        unsigned users = 0;
        message_profile profile;
        running_event running;
        std::type_info const* last_taken = nullptr;
    };

    /// What runs while an actor's handler is suspended is taken to be a part of that handler.
    static std::type_info const* type_of(isolate_cell const& cell, event& begun,
                                         std::type_info const* last_taken) noexcept {
        event_summary const summary = begun.summary();
        bool const is_reply = summary.failure != nullptr;
        if (summary.mail != nullptr && !is_reply) {
            return &summary.mail->type();
        }
        auto const* const buffer = cell.features().find<mail_buffer_base>();
        return buffer != nullptr && buffer->handling != nullptr ? last_taken : nullptr;
    }

    static message_figures& figures_for(std::type_info const* type,
                                        std::vector<message_figures>& all) {
        auto const found = std::ranges::find_if(all, [&](message_figures const& each) {
            return each.type == type || (each.type && type && *each.type == *type);
        });
        return found != all.end() ? *found : all.emplace_back(message_figures{type});
    }

    std::atomic<unsigned>& filter_of(isolate_id id) noexcept {
        return filter_[id % filter_.size()];
    }

    // How many profiles' ids hash to each place. It spares other isolates the mutex.
    std::array<std::atomic<unsigned>, 251> filter_{};

    std::mutex mutex_;  // Guards `entries_`.
    std::map<isolate_id, entry> entries_;
};

}  // namespace isolates::detail
