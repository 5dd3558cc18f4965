#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/inspection/detail/type_names.hpp>
#include <isolates/actors/inspection/recorded_trace.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

namespace isolates::detail {

/// Where a runtime's trace is recorded. A send is matched to its receipt by the event's address,
/// so a message needs no room for a trace id.
class trace_buffer {
public:
    explicit trace_buffer(runtime_state& runtime) noexcept
        : clock_(*runtime.schedules), least_step_(runtime.is_simulated() ? 1000 : 1) {}

    void start(std::size_t limit) {
        std::lock_guard const lock(mutex_);
        if (std::exchange(has_recorder_, true)) {
            throw_usage_error("a runtime", "can have only one trace_recorder at a time");
        }
        limit_ = limit;
        began_ = clock_.now();
        latest_ = {};
        is_active_.store(true, std::memory_order_relaxed);
        recordings.fetch_add(1, std::memory_order_relaxed);  // Relaxed: see is_recording.
    }

    recorded_trace stop() noexcept {
        std::lock_guard const lock(mutex_);
        halt_locked();
        has_recorder_ = false;
        first_ticket_ += trace_.events.size();
        in_flight_.clear();
        for (recorded_event& each : trace_.events) {
            each.end = each.has_ended ? each.end : trace_.length;
        }
        return std::exchange(trace_, {});
    }

    void note_post(event& sent) noexcept {
        if (!is_active() || !is_message_or_reply(sent)) {
            return;
        }
        write([&] {
            if (in_flight_.size() >= limit_) {
                in_flight_.erase(&sent);  // Or it would be matched to an older send at its address.
                return;
            }
            isolate_id const sender = current_cell != nullptr ? name_locked(*current_cell) : 0;
            in_flight_[&sent] = {sender, timestamp_locked()};
        });
    }

    /// Returns the ticket for `note_end`, which is zero if the event was not recorded.
    std::uint64_t note_begin(isolate_cell const& cell, event& begun) noexcept {
        std::uint64_t ticket = 0;
        write([&] {
            if (trace_.events.size() >= limit_) {
                truncate_locked();
                return;
            }
            event_summary const summary = begun.summary();
            recorded_event noted{name_locked(cell), describe_locked(cell, begun, summary)};
            noted.actor_state = types_.of_state(cell);

            // Another kind of event may have the address of a message that was discarded.
            if (auto const found = in_flight_.extract(&begun);
                found && is_message_or_reply(begun)) {
                noted.sent = found.mapped();
            }
            noted.begin = timestamp_locked();
            trace_.events.push_back(std::move(noted));
            ticket = first_ticket_ + trace_.events.size() - 1;
        });
        return ticket;
    }

    void note_end(std::uint64_t ticket) noexcept {
        write([&] {
            if (ticket >= first_ticket_) {
                recorded_event& ended = trace_.events[ticket - first_ticket_];
                ended.end = timestamp_locked();
                ended.has_ended = true;
            }
        });
    }

private:
    static constexpr std::size_t longest_name = 200;

    static bool is_message_or_reply(event& posted) noexcept {
        event_summary const summary = posted.summary();
        return summary.mail == &posted || summary.failure != nullptr;
    }

    bool is_active() const noexcept { return is_active_.load(std::memory_order_relaxed); }

    template <class Note>
    void write(Note note) noexcept {
        if (!is_active()) {
            return;
        }
        std::lock_guard const lock(mutex_);
        try {
            if (is_active()) {
                note();
            }
        } catch (std::bad_alloc const&) {
            truncate_locked();
        }
    }

    void truncate_locked() noexcept {
        trace_.is_truncated = true;
        halt_locked();
    }

    void halt_locked() noexcept {
        if (is_active_.exchange(false, std::memory_order_relaxed)) {
            trace_.length = timestamp_locked();
            recordings.fetch_sub(1, std::memory_order_relaxed);  // Relaxed: see is_recording.
        }
    }

    /// No two are equal, so that a viewer keeps events in order even when the clock stands still.
    std::chrono::nanoseconds timestamp_locked() noexcept {
        std::chrono::nanoseconds const now = clock_.now() - began_;
        return latest_ = std::max(now, latest_ + least_step_);
    }

    isolate_id name_locked(isolate_cell const& cell) {
        if (auto const [place, is_new] = trace_.names.try_emplace(cell.id()); is_new) {
            std::string_view const name =
                cell.name().empty() ? types_.of_isolate(cell) : cell.name();
            place->second = name.substr(0, longest_name);
        }
        return cell.id();
    }

    std::string describe_locked(isolate_cell const& cell, event const& begun,
                                event_summary const& summary) {
        std::string text = summary.verb != nullptr ? summary.verb : "";
        if (summary.mail != nullptr) {
            text.append(text.empty() ? "" : " ").append(types_.of(summary.mail->type()));
        }
        if (!text.empty()) {
            return text;
        }
        bool const is_entry =
            begun.kind() == event_kind::duty && cell.handled.get() == 0 && !is_parent(cell);
        return is_entry ? "start" : begun.kind() == event_kind::handler ? "a completion" : "a task";
    }

    scheduler const& clock_;
    std::chrono::nanoseconds const least_step_;

    // It changes under the mutex. Relaxed: a look without that only spares the lock while something
    // else is being recorded.
    std::atomic<bool> is_active_{false};

    std::mutex mutex_;  // Guards all below.
    bool has_recorder_ = false;
    std::size_t limit_ = 0;
    time_point began_;
    std::chrono::nanoseconds latest_{};
    std::uint64_t first_ticket_ = 1;  // `note_end` ignores the tickets of earlier recordings.
    recorded_trace trace_;
    std::unordered_map<event const*, recorded_send> in_flight_;
    type_names types_;
};

}  // namespace isolates::detail
