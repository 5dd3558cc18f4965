// What a shutdown has lost, as its report tells it.
#pragma once

#include <isolates/actors/async/detail/deadlines.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/shutdown/detail/isolate_set.hpp>
#include <isolates/actors/shutdown/detail/stop_roles.hpp>
#include <isolates/actors/shutdown/shutdown_report.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

inline bool has_work_in_progress(isolate_cell const& cell) noexcept {
    bool is_found = false;
    for_each_resource(cell, [&](resource const& each) { is_found |= each.has_work_in_progress(); });
    return is_found;
}

/// Whether a message is queued, or the entry. Notices, replies and stops don't count.
ISOLATES_COLD bool has_unhandled_mail(isolate_cell const& cell) noexcept {
    return cell.has_queued([&](event const& queued) {
        auto const* const mail = dynamic_cast<envelope const*>(&queued);
        return mail != nullptr ? !mail->is_notice
                               : queued.kind() == event_kind::duty && !cell.is_winding_up() &&
                                     !queued.begins_draining();
    });
}

/// What `cell` loses if it ends for good now, or null.
ISOLATES_COLD char const* work_left(isolate_cell const& cell, bool was_running) noexcept {
    if (has_unhandled_mail(cell)) {
        return cell.is_paused ? "it was paused with messages waiting"
                              : "it still had messages waiting";
    }
    if (has_pending(cell, pending_work::unread)) {
        return "it had messages that were stashed, or that nobody had received";
    }
    // One that ends of its own accord, as a link that has closed does, has finished.
    bool const is_cut_off = cell.is_live() || cell.is_muted() || has_failed(cell);
    if (is_cut_off && has_pending(cell, pending_work::unfinished) && is_stopped_last(cell)) {
        return "it was still closing its connection";
    }
    if (is_cut_off && has_pending(cell, pending_work::unfinished)) {
        return cell.is_winding_up() ? "its on_stop or a timer's callback was still suspended"
                                    : "a handler or a timer's callback was still suspended";
    }
    if (has_pending(cell, pending_work::in_progress)) {
        return "a request, a port's handler or an async_send was still suspended";
    }
    if (was_running) {
        return "it was still running";
    }
    // A supervisor's hook only stops its children, which tell what they have lost themselves.
    return has_stop_hooks(cell) && !is_parent(cell) ? "its on_stop had not run" : nullptr;
}

/// Takes note of the losses in a scope, from `open` to `close`.
///
/// It answers for the isolates that it ends or that fail meanwhile, and for mail to those. An
/// isolate that the program itself stops or kills is the program's affair.
class loss_record final : loss_watcher {
public:
    explicit loss_record(shutdown_scope const& scope) noexcept : scope_(scope) {}

    loss_record(loss_record const&) = delete;
    loss_record& operator=(loss_record const&) = delete;

    ~loss_record() { stop_watching(); }

    /// Does nothing if it is open.
    void open(runtime_state& runtime) noexcept {
        if (runtime_ == nullptr) {
            runtime_ = &runtime;
            runtime.reports.losses.add(*this);
        }
    }

    /// @pre It is open.
    ISOLATES_COLD shutdown_report close() noexcept {
        BOOST_ASSERT(runtime_ != nullptr);
        runtime_state& runtime = *runtime_;
        stop_watching();

        shutdown_report report;
        try {
            add_dead_letters();
            report.killed.reserve(losses_.size());
            for (auto& [id, loss] : losses_) {
                report.killed.push_back(std::move(loss));
            }
        } catch (std::bad_alloc const&) {
            is_incomplete_ = true;
        }
        if (std::exchange(is_incomplete_, false)) {
            runtime.reports.report(diagnostic_kind::discarded_work, 0, [] {
                return std::string("a shutdown had no memory to note all that it may have lost");
            });
        }
        ended_ = std::vector<ended_isolate>();
        losses_.clear();
        undelivered_.clear();
        return report;
    }

private:
    struct ended_isolate {
        isolate_id id;
        std::string name;
    };

    struct undelivered_mail {
        std::uint64_t count = 0;
        std::type_info const* example = nullptr;
    };

    void stop_watching() noexcept {
        if (runtime_ != nullptr) {
            std::exchange(runtime_, nullptr)->reports.losses.remove(*this);
        }
    }

    void on_ending(isolate_cell& cell, bool was_running) noexcept override {
        if (!scope_.includes(cell)) {
            return;
        }
        note([&] {
            auto const* const child = cell.features().find<child_role>();
            bool const is_suspended = child != nullptr && child->is_suspended;
            if (cell.awaits_restart()) {
                if (is_suspended && has_stop_hooks(cell) && !is_parent(cell)) {
                    name(cell, "a restart skipped its on_stop");
                }
                name(cell, has_work_in_progress(cell) ? "a restart cut its work short" : nullptr);
            } else if (cell.is_ended_by_shutdown || has_failed(cell) || is_suspended) {
                ended_.push_back({cell.id(), std::string(cell.name())});
                name(cell, work_left(cell, was_running));
            }
        });
    }

    void on_error(isolate_cell& cell, error_notice const& error) noexcept override {
        // A supervisor that fails is restarted, or else its children tell what they have lost.
        if (cell.is_winding_up() && !is_parent(cell) && scope_.includes(cell)) {
            note([&] {
                name(cell, ("it failed in its on_stop: " + printable(error.what)).c_str());
            });
        }
    }

    void on_dead_letter(dead_letter const& lost) noexcept override {
        if ((lost.reason == error::closed || lost.reason == error::died) && !is_own_tick(lost)) {
            note([&] {
                undelivered_mail& all = undelivered_[lost.target];
                all = {all.count + 1, lost.type};
            });
        }
    }

    /// To refuse what a timer sends to its own isolate is the same as to cancel the timer.
    static bool is_own_tick(dead_letter const& lost) noexcept {
        if (current_cell == nullptr || current_cell->id() != lost.target ||
            !current_cell->is_live()) {
            return false;
        }
        auto const* const timers = current_cell->features().find<deadlines>();
        return timers != nullptr && timers->is_calling_timer;
    }

    template <class Write>
    void note(Write write) noexcept {
        try {
            write();
        } catch (std::bad_alloc const&) {
            is_incomplete_ = true;
        }
    }

    /// The first reason stands.
    void name(isolate_cell const& cell, char const* why) {
        if (why != nullptr) {
            losses_.try_emplace(cell.id(),
                                killed_isolate{cell.id(), std::string(cell.name()), why});
        }
    }

    void add_dead_letters() {
        for (ended_isolate const& each : ended_) {
            if (auto const found = undelivered_.find(each.id); found != undelivered_.end()) {
                std::string why = std::to_string(found->second.count);
                why.append(" message(s) for it came too late, such as one of type ");
                why.append(boost::core::demangle(found->second.example->name()));
                losses_.try_emplace(each.id, killed_isolate{each.id, each.name, std::move(why)});
            }
        }
    }

    shutdown_scope const& scope_;
    runtime_state* runtime_ = nullptr;  // While it is open.

    // While it is open, only the watcher's calls touch these.
    std::vector<ended_isolate> ended_;
    std::map<isolate_id, killed_isolate> losses_;
    std::map<isolate_id, undelivered_mail> undelivered_;
    bool is_incomplete_ = false;
};

}  // namespace isolates::detail
