// One pass over a runtime's isolates. It needs no worker, and wakes no isolate.
//
// What is posted to an isolate that has exited is destroyed by whichever thread has its strand. So
// a survey may run the application's destructors, and those may begin another. That one leaves the
// bookmarks as they were and asks no busy isolate, for both are in use.
#pragma once

#include <isolates/actors/inspection/detail/runtime_watch.hpp>
#include <isolates/actors/inspection/detail/selection.hpp>

#include <algorithm>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

namespace isolates::detail {

class survey {
public:
    /// Waits for any other survey of `runtime` to end.
    survey(runtime_state& runtime, duration stuck_after, duration patience)
        : runtime_(runtime),
          watch_(runtime_watch::of(runtime)),
          alone_(watch_.survey_mutex),
          stuck_after_(stuck_after),
          patience_(patience),
          is_nested_(watch_.surveys++ != 0) {}

    survey(survey const&) = delete;
    survey& operator=(survey const&) = delete;
    ~survey() { --watch_.surveys; }

    /// Offers each isolate to each of `selections`. The result lists none; see `list`.
    inspection run(std::span<selection> selections) {
        selections_ = selections;
        read_workers();
        is_nested_ ? visit_all_at_once() : visit_in_batches();

        // An isolate that exits during the pass may be missed.
        totals_.handled = std::max(totals_.handled, watch_.last_totals.handled);
        totals_.busy = std::max(totals_.busy, watch_.last_totals.busy);
        watch_.last_totals = totals_;

        inspection seen{.metrics = metrics_of(runtime_), .totals = totals_};
        watch_.incidents.copy_to(seen);
        return seen;
    }

    /// @pre `chosen` took part in `run`.
    std::vector<isolate_info> list(selection& chosen) {
        std::vector<isolate_info> listed;
        for (sighting const& each : chosen.take()) {
            listed.push_back(describe(each));
        }
        return listed;
    }

private:
    // How many isolates are picked up at once. Spawns and exits in their shard wait meanwhile.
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

    void visit_in_batches() {
        watch_.asked.begin_round();
        for (registry_shard& shard : runtime_.live.shards()) {
            visit_shard(shard);
        }
        hear_the_busy();
    }

    void visit_all_at_once() {
        std::vector<cell_ref> all;
        for (registry_shard& shard : runtime_.live.shards()) {
            std::lock_guard const lock(shard.mutex);
            count_history_locked(shard);
            for (registry_entry& each : shard.live) {
                all.emplace_back(&static_cast<isolate_cell&>(each));
            }
        }
        for (cell_ref& each : all) {
            visit(std::move(each));
        }
    }

    void count_history_locked(registry_shard const& shard) noexcept {
        totals_.spawned += (shard.changes + shard.live.size()) / 2;
        totals_.handled += shard.handled_by_retired;
    }

    void visit_shard(registry_shard& shard) {
        std::vector<cell_ref> batch;
        batch.reserve(batch_size);

        std::unique_lock lock(shard.mutex);
        count_history_locked(shard);
        shard.bookmark = shard.live.begin();

        // The count keeps this from following a spawner for ever.
        for (std::size_t left = shard.live.size();
             left > 0 && shard.bookmark != shard.live.end();) {
            for (; left > 0 && shard.bookmark != shard.live.end() && batch.size() < batch_size;
                 --left) {
                batch.emplace_back(&static_cast<isolate_cell&>(*shard.bookmark++));
            }
            lock.unlock();
            for (cell_ref& each : batch) {
                visit(std::move(each));
            }
            batch.clear();
            lock.lock();
        }
    }

    void visit(cell_ref found) {
        isolate_cell& cell = *found;
        sighting seen{std::move(found), cell_reader::figures_of(cell)};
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
            watch_.asked.ask(cell, seen.figures.state != isolate_state::stuck);
            busy_.push_back(std::move(seen));
        } else {
            add(seen, estimate_mail(cell));
        }
    }

    void add_running_time(sighting& seen) const {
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

    void hear_the_busy() {
        watch_.asked.wait(patience_);
        for (sighting& each : busy_) {
            auto const answer = watch_.asked.latest_of(each.figures.id);
            mail_count mail = estimate_mail(*each.cell);
            if (answer && answer->is_fresh) {
                mail = answer->mail;
            } else if (answer && !mail.is_exact) {
                // A small load is mostly counted as none.
                mail.messages = std::max(mail.messages, answer->mail.messages);
            }
            add(each, mail);
        }
        busy_.clear();
    }

    void add(sighting& seen, mail_count mail = {0, true}) {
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

    isolate_info describe(sighting const& seen) {
        isolate_cell& cell = *seen.cell;
        isolate_info told{seen.figures};
        told.name = cell.name();
        told.type = watch_.types.of_isolate(cell);
        told.is_internal = is_internal(cell);
        told.group = cell_reader::group_of(cell);
        if (mailbox const* const box = mailbox_of(cell)) {
            told.capacity = box->capacity();
        }

        keep_alive_reasons held;
        if (!cell_reader::try_as_owner(cell, [&] { held = find_keep_alive_reasons(cell); })) {
            if (auto answer = watch_.asked.latest_of(told.id); answer && answer->is_fresh) {
                held = std::move(answer->held);
            }
        }
        if (told.state == isolate_state::stuck || told.state == isolate_state::running) {
            held.held_by.insert(held.held_by.begin(), "a running handler");
        } else if (told.state == isolate_state::ready) {
            held.held_by.insert(held.held_by.begin(), "waits for a thread");
        }
        told.held_by = std::move(held.held_by);
        told.waits_for = std::move(held.waits_for);
        return told;
    }

    runtime_state& runtime_;
    runtime_watch& watch_;
    std::lock_guard<std::recursive_mutex> const alone_;
    duration const stuck_after_;
    duration const patience_;
    bool const is_nested_;

    std::span<selection> selections_;
    std::unordered_map<void const*, std::chrono::nanoseconds> long_turns_;  // By runnable.
    std::vector<sighting> busy_;                                            // Asked, and not added.
    isolate_totals totals_;
};

}  // namespace isolates::detail
