#pragma once

#include <isolates/actors/core/detail/restart_policy.hpp>
#include <isolates/actors/core/priority.hpp>

#include <utility>

namespace isolates::detail {

/// An event for the control lane that calls `serve(cell)`, which must not throw.
template <class Serve>
class control_request : public event {
public:
    control_request(char const* verb, priority when, Serve&& serve)
        : serve_(std::move(serve)),
          verb_(verb),
          spare_(when != priority::immediate ? make_owned<async_state>() : nullptr) {}

    event_summary summary() noexcept override { return {verb_}; }

    void run() override {
        isolate_cell& cell = *current_cell;
        if (spare_) {
            cell.make_async_state(std::move(spare_)).deferred_control.push_back(*this);
            return;
        }
        owner_ptr<control_request> const self(this);
        serve_(cell);
    }

protected:
    Serve serve_;

private:
    char const* verb_;
    owner_ptr<async_state> spare_;  // For as long as the request has yet to be deferred.
};

/// `verb` is what a trace calls it.
template <class Serve>
event_ptr make_control(char const* verb, Serve serve, priority when = priority::immediate) {
    return event_ptr(new control_request<Serve>(verb, when, std::move(serve)));
}

/// A kill that `is_final` is not followed by a restart, whatever the supervisor's policy.
inline event_ptr make_kill(priority when, bool is_final = false) {
    auto const kill = [is_final](isolate_cell& cell) {
        auto const* const policy = cell.features().find<restart_policy>();
        if (policy != nullptr && (is_final || !policy->restarts_after_kill())) {
            forbid_restart(cell);
        }
        cell.request_abrupt_exit(exit_reason::killed);
    };
    return make_control("kill", kill, when);
}

/// Makes an isolate stop, once its ordinary lane has come that far.
///
/// From the moment that it is posted the mailbox refuses mail, and the isolate handles all that it
/// has admitted. Only one that will be restarted goes on taking mail, for its next incarnation.
class stop_event final : public event {
public:
    static void post(isolate_cell& cell, owner_ptr<stop_event> stop,
                     bool is_final = false) noexcept {
        stop->cell_ = &cell;
        stop->is_final_ = is_final || !restarts_after_stop(cell);
        if (!cell.is_simulated() || cell.is_current()) {
            stop->set_held_back(false);
        }
        cell.post(*stop.release());
    }

private:
    void run() override {
        is_final_ ? cell_->begin_stopping() : cell_->begin_winding_up();
        delete this;
    }

    void set_held_back(bool is_held) noexcept override {
        if (!is_held && is_final_) {
            cell_->begin_draining();
        }
    }

    bool begins_draining() const noexcept override { return is_final_; }
    event_kind kind() const noexcept override { return event_kind::duty; }
    event_summary summary() noexcept override { return {"stop"}; }

    isolate_cell* cell_ = nullptr;
    bool is_final_ = true;
};

inline owner_ptr<stop_event> make_stop() {
    return make_owned<stop_event>();
}

}  // namespace isolates::detail
