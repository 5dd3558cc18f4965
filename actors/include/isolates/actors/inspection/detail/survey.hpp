// A survey is one pass over a runtime's isolates. It needs no worker, and wakes no idle isolate.
//
// What is posted to an isolate that has exited is destroyed by whichever thread has its strand. So
// a survey may run the application's destructors, and those may begin a nested survey. The outer
// one is still using the shards' bookmarks and `status_requests`, so a nested one touches neither.
#pragma once

#include <isolates/actors/inspection/detail/runtime_watch.hpp>
#include <isolates/actors/inspection/detail/selection.hpp>

#include <boost/assert.hpp>

#include <algorithm>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

namespace isolates::detail {

class survey {
public:
    /// Waits for any other survey of `runtime` to end. `reply_timeout` is how long `run` waits for
    /// busy isolates to report.
    survey(runtime_state& runtime, duration stuck_after, duration reply_timeout)
        : runtime_(runtime),
          watch_(runtime_watch::of(runtime)),
          lock_(watch_.survey_mutex),
          stuck_after_(stuck_after),
          reply_timeout_(reply_timeout),
          is_nested_(watch_.surveys != 0) {
        batch_.reserve(batch_size);
        ++watch_.surveys;
    }

    survey(survey const&) = delete;
    survey& operator=(survey const&) = delete;
    ~survey() { --watch_.surveys; }

    /// Offers each isolate to each of `selections`. The result has no `isolates`; see `list`.
    inspection run(std::span<selection> selections) {
        selections_ = selections;
        read_workers();
        if (!is_nested_) {
            watch_.requests.begin_round();
        }
        for (registry_shard& shard : runtime_.live.shards()) {
            visit_shard(shard);
        }
        if (!is_nested_) {
            collect_replies();
        }

        // An isolate that exits during the pass may be missed, which must not make a total fall.
        totals_.handled = std::max(totals_.handled, watch_.last_totals.handled);
        totals_.busy = std::max(totals_.busy, watch_.last_totals.busy);
        watch_.last_totals = totals_;

        inspection seen{.metrics = metrics_of(runtime_), .totals = totals_};
        watch_.incidents.copy_to(seen);
        return seen;
    }

    /// @pre `chosen` took part in `run`.
    std::vector<isolate_info> list(selection& chosen) {
        BOOST_ASSERT(std::ranges::any_of(selections_,
                                         [&](selection const& each) { return &each == &chosen; }));
        std::vector<isolate_info> listed;
        for (isolate_snapshot const& each : chosen.take()) {
            listed.push_back(describe(each));
        }
        return listed;
    }

    /// A pass that reads no figures. It may come before or after `run`.
    template <class Visit>
    void for_each_cell(Visit visitor) {
        for (registry_shard& shard : runtime_.live.shards()) {
            std::unique_lock lock(shard.mutex);
            walk(shard, lock, visitor);
        }
    }

    /// Its name, or else its type.
    std::string_view label_of(isolate_cell const& cell) {
        return cell.name().empty() ? watch_.types.of_isolate(cell) : cell.name();
    }

private:
    // How many isolates are collected under a shard's lock, which blocks spawns and exits there.
    static constexpr std::size_t batch_size = 256;
    static constexpr std::size_t most_asked = 256;

    void read_workers() {
        std::uint64_t const now = turn_meter::ticks_of(time_point::clock::now());
        runtime_.all_schedulers.for_each_meter([&](turn_meter const& meter) {
            totals_.busy += length_of(meter.busy.get());
            std::uint64_t const since = meter.since.get();
            if (void const* const turn = meter.in_turn(); turn && since != 0 && since < now) {
                long_turns_[turn] = length_of(now - since);
                totals_.busy += length_of(now - since);
            }
        });
    }

    void visit_shard(registry_shard& shard) {
        std::unique_lock lock(shard.mutex);
        totals_.spawned += (shard.changes + shard.live.size()) / 2;
        totals_.handled += shard.handled_by_retired;
        walk(shard, lock, [this](cell_ref cell) { visit(std::move(cell)); });
    }

    /// Calls `visitor` for each cell of `shard`, without the `lock` of its mutex.
    template <class Visit>
    void walk(registry_shard& shard, std::unique_lock<brief_lock>& lock, Visit visitor) {
        // Only `shard.bookmark` stays valid without the lock, so a nested survey takes one batch.
        std::size_t const most = is_nested_ ? shard.live.size() : batch_size;
        decltype(shard.bookmark) own_position;
        auto& next = is_nested_ ? own_position : shard.bookmark;
        next = shard.live.begin();

        // Without `left`, an isolate that keeps spawning could make this loop endless.
        for (std::size_t left = shard.live.size(); left > 0 && next != shard.live.end();) {
            for (; left > 0 && next != shard.live.end() && batch_.size() < most; --left) {
                batch_.emplace_back(&static_cast<isolate_cell&>(*next++));
            }
            lock.unlock();
            for (cell_ref& each : batch_) {
                visitor(std::move(each));
            }
            batch_.clear();
            lock.lock();
        }
    }

    void visit(cell_ref found) {
        isolate_cell& cell = *found;
        isolate_snapshot seen{std::move(found), cell_reader::figures_of(cell)};
        if (cell.has_exited()) {
            totals_.handled += seen.figures.handled;
            return;
        }
        if (seen.figures.state == isolate_state::idle) {
            add(seen);
            return;
        }
        add_running_time(seen);

        mail_count mail;
        if (cell_reader::try_as_owner(cell, [&] { mail = count_mail(cell); })) {
            add(seen, mail);
        } else if (!is_nested_ && busy_.size() < most_asked) {
            watch_.requests.ask(cell, seen.figures.state != isolate_state::stuck);
            busy_.push_back(std::move(seen));
        } else {
            add(seen, estimate_mail(cell));
        }
    }

    void add_running_time(isolate_snapshot& seen) const {
        auto const turn = long_turns_.find(static_cast<runnable const*>(seen.cell.get()));
        isolate_figures& figures = seen.figures;
        if (turn == long_turns_.end() || !is_in_turn(*seen.cell)) {
            return;
        }
        figures.running_for = turn->second;
        figures.busy += turn->second;
        figures.longest_handler = std::max(figures.longest_handler, turn->second);
        if (turn->second >= stuck_after_.as_ticks()) {
            figures.state = isolate_state::stuck;
        }
    }

    void collect_replies() {
        watch_.requests.wait(reply_timeout_);
        for (isolate_snapshot& each : busy_) {
            auto const reply = watch_.requests.latest_of(each.figures.id);
            mail_count mail = estimate_mail(*each.cell);
            if (reply && reply->is_fresh) {
                mail = reply->mail;
            } else if (reply && !mail.is_exact) {
                // The estimate is mostly zero for a few messages, so an old count is better.
                mail.messages = std::max(mail.messages, reply->mail.messages);
            }
            add(each, mail);
        }
        busy_.clear();
    }

    void add(isolate_snapshot& seen, mail_count mail = {0, true}) {
        seen.figures.mailbox = mail.messages;
        seen.figures.mailbox_is_exact = mail.is_exact;

        ++totals_.by_state[static_cast<std::size_t>(seen.figures.state)];
        totals_.mailbox += seen.figures.mailbox;
        totals_.heap += seen.figures.heap;
        totals_.handled += seen.figures.handled;
        for (selection& each : selections_) {
            each.offer(seen, watch_.types);
        }
    }

    isolate_info describe(isolate_snapshot const& seen) {
        isolate_cell& cell = *seen.cell;
        isolate_info info{seen.figures};
        info.name = cell.name();
        info.type = watch_.types.of_isolate(cell);
        info.actor_state = watch_.types.of_state(cell);
        info.is_internal = is_internal(cell);
        info.group = cell_reader::group_of(cell);
        if (mailbox const* const box = mailbox_of(cell)) {
            info.capacity = box->capacity();
        }

        keep_alive_reasons reasons;
        if (!cell_reader::try_as_owner(cell, [&] { reasons = find_keep_alive_reasons(cell); })) {
            if (auto reply = watch_.requests.latest_of(info.id); reply && reply->is_fresh) {
                reasons = std::move(reply->reasons);
            }
        }
        if (info.state == isolate_state::stuck || info.state == isolate_state::running) {
            reasons.held_by.insert(reasons.held_by.begin(), "a running handler");
        } else if (info.state == isolate_state::ready) {
            reasons.held_by.insert(reasons.held_by.begin(), "waits for a thread");
        }
        info.held_by = std::move(reasons.held_by);
        info.waits_for = std::move(reasons.waits_for);
        return info;
    }

    runtime_state& runtime_;
    runtime_watch& watch_;
    std::lock_guard<std::recursive_mutex> const lock_;
    duration const stuck_after_;
    duration const reply_timeout_;
    bool const is_nested_;

    std::span<selection> selections_;
    std::vector<cell_ref> batch_;
    std::unordered_map<void const*, std::chrono::nanoseconds> long_turns_;  // By runnable.
    std::vector<isolate_snapshot> busy_;  // Asked, and not yet added.
    isolate_totals totals_;
};

}  // namespace isolates::detail
