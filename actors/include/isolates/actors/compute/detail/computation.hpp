// One function in an isolate of its own.
#pragma once

#include <isolates/actors/compute/detail/attempt.hpp>
#include <isolates/actors/compute/detail/outcome.hpp>
#include <isolates/actors/compute/options.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/runtime/detail/set_up.hpp>
#include <isolates/actors/spawn/detail/spawn_setup.hpp>

#include <string>
#include <utility>

namespace isolates::detail {

/// Keeps the outcome until the exit, so that the caller resumes when the isolate's state is gone.
class computation final : public computing_feature {
public:
    void finish(std::exception_ptr thrown) noexcept {
        thrown_ = std::move(thrown);
        has_finished_ = true;
        current_cell->request_abrupt_exit(exit_reason::normal);
    }

    void on_exit(exit_notice const& notice) noexcept override {
        answer(std::move(reply), has_finished_ ? std::move(thrown_) : early_exit_error(notice),
               std::move(result));
    }

    responder reply;
    envelope_ptr result;

private:
    bool is_awaited() noexcept override { return !reply.is_abandoned(); }

    std::exception_ptr thrown_;
    bool has_finished_ = false;
};

/// Attached to the caller's completion. It kills `target` when that completion is destroyed, so
/// that an abandoned computation does not run on.
class kill_guard final : public event {
public:
    ~kill_guard() override {
        if (target && !target->has_exited()) {
            target->post_control(*kill_.release());
        }
    }

    void run() override {}

    cell_ref target;

private:
    event_ptr kill_ = make_kill(priority::immediate);
};

struct launch_in_new_isolate {
    template <class Call>
    void operator()(Call call, completion_ptr waiting) const {
        spawn_setup setup(*runtime, no_options{});
        setup.basics.place_on(background_scheduler(*runtime));
        if (!options.name.view().empty()) {
            setup.basics.set_name(std::string(options.name.view()));
        }

        auto& own = setup.basics.features.find_or_make<computation>();
        event_ptr entry = make_entry_event([&own, call = std::move(call)]() mutable {
            attempt(
                [&own, kept = std::move(call)]() mutable { return call_into(own.result, kept); },
                [&own](std::exception_ptr thrown) { own.finish(std::move(thrown)); });
        });

        auto* const on_abandon = new kill_guard;
        waiting->attachment.reset(on_abandon);
        own.reply = open_reply(*runtime, std::move(waiting));

        isolate_cell& cell = *new isolate_cell(setup.basics);
        on_abandon->target = &cell;
        setup.start(cell, std::move(entry));
    }

    ref<runtime_state> runtime;
    compute_options options;
};

}  // namespace isolates::detail
