#pragma once

#include <isolates/actors/core/notices.hpp>

#include <functional>

namespace isolates::detail {

class event;
class isolate_cell;

/// The ways in which something reaches an isolate.
enum class lane { ordinary, control, signal, birth };

/// Stands between the isolates of a runtime that has no threads, and decides when what they post to
/// each other arrives. A tapped isolate yields after every event.
class event_tap {
public:
    /// Gives a new isolate its id.
    virtual isolate_id enlist(isolate_cell& cell) noexcept = 0;

    /// Returns whether it has taken `posted`, to post it again later. Only the ordinary and the
    /// control lane have an event.
    virtual bool intercept(isolate_cell& target, lane way, event* posted) noexcept = 0;

    /// Whether it has taken a stop for `target` from the calling code, and not passed it on yet.
    virtual bool holds_stop_for(isolate_cell const& target) noexcept = 0;

    /// Whether it has taken something for `target` from anyone, and not passed it on yet.
    virtual bool holds_anything_for(isolate_cell const& target) noexcept = 0;

    /// The calling code is bypassing the queues: it sets a name, say, or finds a port full. What
    /// `cause` has sent must arrive first, as it would have on threads. Null stands for the caller.
    virtual void on_direct_effect(isolate_cell const* cause) noexcept = 0;

    /// False once the simulation is gone.
    virtual bool is_intercepting() const noexcept = 0;

    /// A long handler of the current isolate lets the others go on.
    virtual void on_checkpoint() = 0;

    /// Takes the place of blocking. If `is_done` never comes true, it ends all isolates and throws.
    virtual void drive_until(std::function<bool()> const& is_done, char const* caller) = 0;

    /// The same for a shutdown, which has finished even if this throws.
    virtual void drive_shutdown(std::function<bool()> const& is_done) = 0;

protected:
    event_tap() = default;
    ~event_tap() = default;
};

}  // namespace isolates::detail
