#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/priority.hpp>

#include <memory>
#include <utility>

namespace isolates::detail {

/// An event for the control lane that calls `serve(cell)`, which must not throw.
template <class Serve>
class control_request final : public event {
public:
    control_request(char const* verb, priority when, Serve&& serve)
        : serve_(std::move(serve)), verb_(verb), when_(when) {}

    event_summary summary() noexcept override { return {verb_}; }

    void run() override {
        isolate_cell& cell = *current_cell;
        if (std::exchange(when_, priority::immediate) != priority::immediate) {
            cell.defer_control(*this);
            return;
        }
        std::unique_ptr<control_request> const self(this);
        serve_(cell);
    }

private:
    Serve serve_;
    char const* verb_;
    priority when_;
};

/// `verb` is what a trace calls it.
template <class Serve>
event_ptr make_control(char const* verb, Serve serve, priority when = priority::immediate) {
    return event_ptr(new control_request<Serve>(verb, when, std::move(serve)));
}

/// A kill that `is_final` is not followed by a restart, whatever the supervisor's policy.
inline event_ptr make_kill(priority when, bool is_final = false) {
    auto const kill = [is_final](isolate_cell& cell) {
        auto const* const gate = cell.features().find<restart_gate>();
        if (gate != nullptr && (is_final || !gate->survives_kills())) {
            cell.forbid_restart();
        }
        cell.land_muted(exit_reason::killed);
    };
    return make_control("kill", kill, when);
}

/// The event that makes an isolate stop, once its ordinary lane has come that far.
inline event_ptr make_stop() {
    struct stop final : event {
        void run() override {
            delete this;
            current_cell->begin_stopping();
        }

        event_kind kind() const noexcept override { return event_kind::duty; }
        event_summary summary() noexcept override { return {"stop"}; }
    };
    return std::make_unique<stop>();
}

}  // namespace isolates::detail
