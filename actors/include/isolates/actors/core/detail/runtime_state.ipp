#pragma once

#include <isolates/actors/core/detail/runtime_state.hpp>

namespace isolates::detail {

runtime_state::runtime_state(std::function<void(diagnostic const&)> on_diagnostic,
                             std::function<void(dead_letter const&)> on_dead_letter) noexcept
    : reports(schedules, std::move(on_diagnostic), std::move(on_dead_letter)) {}

void runtime_state::open(scheduler& main) {
    schedules = &main;
    live.open(main);
    for (std::size_t left = live.shards().size(); left > 0; --left) {
        add_ref();
    }
}

void runtime_state::close() noexcept {
    is_closed_.store(true, std::memory_order_relaxed);
    all_schedulers.close();
    hooks = {};
    services.clear();
    reports.close();
    for (std::size_t index = 0; index < live.shards().size(); ++index) {
        detach(index);
    }
}

void runtime_state::report_unheard(error_notice const& error, std::string_view name) noexcept {
    reports.report(diagnostic_kind::uncaught_error, error.id, [&] {
        return "uncaught error in " + describe_isolate(error.id, name) + describe_handling(error) +
               ": " + printable(error.what) + (error.stack.empty() ? "" : "\n") + error.stack;
    });
}

void runtime_state::report_stray_exception(std::exception_ptr const& thrown) noexcept {
    reports.uncaught_errors.add();
    reports.report(diagnostic_kind::uncaught_error, 0, [&] {
        return "uncaught error outside any isolate: " + printable(describe_exception(thrown));
    });
}

runtime_state::~runtime_state() = default;

void registry::open(scheduler& main) {
    std::size_t const count = std::bit_ceil(2 * main.thread_count());
    shards_ = {new registry_shard[count], count};
    main_ = &main;
}

void registry::add(registry_entry& isolate) noexcept {
    registry_shard& shard = shards_[isolate.shard];
    std::lock_guard const lock(shard.mutex);
    shard.live.push_back(isolate);
    ++shard.changes;
    if (shard.live.size() == 1) {
        shard.is_occupied.store(true);
        if (!has_work_.load()) {
            work_started();
        }
    }
}

void registry::remove(registry_entry& isolate, std::uint64_t messages_handled) noexcept {
    registry_shard& shard = shards_[isolate.shard];
    std::unique_lock lock(shard.mutex);
    auto const place = shard.live.iterator_to(isolate);
    if (shard.bookmark == place) {
        ++shard.bookmark;
    }
    shard.live.erase(place);
    shard.handled_by_retired += messages_handled;
    ++shard.changes;
    if (shard.live.empty()) {
        shard.is_occupied.store(false);
        if (!find_occupied(shard.last_found_occupied)) {
            finish_work_if_empty(lock);
        }
    }
}

void registry::when_empty(owner_ptr<joiner> waiter) noexcept {
    std::unique_lock lock(mutex_);
    if (has_work_.load()) {
        when_empty_.add(std::move(waiter));
    } else {
        lock.unlock();
        waiter->tell();
    }
}

void registry::work_started() noexcept {
    std::lock_guard const lock(mutex_);
    if (!has_work_.exchange(true)) {
        main_->work_started();
    }
}

void registry::finish_work_if_empty(std::unique_lock<brief_lock>& shard_lock) noexcept {
    std::unique_lock lock(mutex_);
    if (!has_work_.exchange(false)) {
        return;
    }
    if (std::size_t first = 0; find_occupied(first)) {
        has_work_.store(true);
        return;
    }
    job_queue<joiner> waiting = when_empty_.take();
    lock.unlock();
    shard_lock.unlock();

    // The waiters queue their completions before the context may run out of work.
    joiner_list::tell_all(std::move(waiting));
    main_->work_finished();
}

std::uint64_t registry::size() noexcept {
    return sum([](registry_shard const& shard) { return shard.live.size(); });
}

std::uint64_t registry::change_count() noexcept {
    return sum([](registry_shard const& shard) { return shard.changes; });
}

}  // namespace isolates::detail
