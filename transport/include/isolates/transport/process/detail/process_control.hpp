#pragma once

#include <isolates/actors/control/isolate.hpp>

#include <mutex>
#include <set>
#include <utility>

namespace isolates::detail {

/// Passes a handle's control to the isolate that runs a child's entry, inside the caller's call, so
/// that it keeps its place ahead of the caller's later messages. What holds beyond one process, the
/// pauses and whether errors are fatal, is passed to each new process by `attach`.
class process_control : public relay {
public:
    /// Called once, before there is a handle.
    void set_id(isolate_id handles_id) noexcept { id_ = handles_id; }

    bool pass_on(control_order const& order) override {
        std::lock_guard const lock(mutex_);
        switch (order.verb) {
        case control_verb::pause:
        case control_verb::resume:
            if (order.held == capability_for(id_, right::pause)) {
                set_paused(access::make<capability>(order.token),
                           order.verb == control_verb::pause);
            }
            return false;
        case control_verb::make_errors_fatal:
        case control_verb::make_errors_harmless:
            if (order.held == capability_for(id_, right::terminate)) {
                set_errors_fatal(order.verb == control_verb::make_errors_fatal);
            }
            return false;
        case control_verb::kill:
            // Any other kill is served by the parent's isolate, which kills the process outright.
            if (!is_running_ || order.when == priority::immediate ||
                order.held != capability_for(id_, right::terminate)) {
                return false;
            }
            is_being_killed_ = true;
            root_.kill(order.when);
            return true;
        case control_verb::ping:
            return root_ && relay::of(*access::inside(root_))->pass_on(order);
        default:
            return false;
        }
    }

    void attach(isolate root) {
        std::lock_guard const lock(mutex_);
        root_ = std::move(root);
        is_running_ = true;
        root_.set_errors_fatal(errors_are_fatal_);
        for (capability const& each : pauses_) {
            root_.pause(each);
        }
    }

    void detach() noexcept {
        std::lock_guard const lock(mutex_);
        on_root_exit();
        root_ = {};
    }

    /// Returns whether a kill was on its way. Pings go on to reach the process.
    bool on_root_exit() noexcept {
        std::lock_guard const lock(mutex_);
        is_running_ = false;
        return std::exchange(is_being_killed_, false);
    }

    void set_errors_fatal(bool fatal) {
        std::lock_guard const lock(mutex_);
        errors_are_fatal_ = fatal;
        if (is_running_) {
            root_.set_errors_fatal(fatal);
        }
    }

    bool errors_are_fatal() noexcept {
        std::lock_guard const lock(mutex_);
        return errors_are_fatal_;
    }

    /// A shutdown lifts the parent's side of the pauses without any handle.
    void lift_pauses() {
        std::lock_guard const lock(mutex_);
        while (!pauses_.empty()) {
            set_paused(*pauses_.begin(), false);
        }
    }

private:
    void set_paused(capability token, bool is_paused) {
        is_paused ? void(pauses_.insert(token)) : void(pauses_.erase(token));
        if (is_running_) {
            is_paused ? void(root_.pause(token)) : root_.resume(token);
        }
    }

    isolate_id id_ = 0;

    std::recursive_mutex mutex_;  // Guards all below.
    isolate root_;                // Runs the entry. Empty unless the process is there.
    bool is_running_ = false;     // Whether root_ has yet to exit.
    std::set<capability> pauses_;
    bool errors_are_fatal_ = true;
    bool is_being_killed_ = false;
};

}  // namespace isolates::detail
