// The one seam between the core and a simulation.
//
// Every runtime has a `simulation_hooks`. On real threads it is this class itself, whose members do
// nothing. A simulation overrides them, to decide when what isolates post to each other arrives.
#pragma once

#include <isolates/actors/core/detail/serial.hpp>
#include <isolates/actors/core/notices.hpp>
#include <isolates/scheduler/time.hpp>

#include <cstdint>
#include <functional>
#include <typeinfo>

namespace isolates::detail {

class event;
class isolate_cell;
class runtime_services;

/// The ways in which something reaches an isolate.
enum class lane { ordinary, control, signal, spawn };

class simulation_hooks {
public:
    virtual ~simulation_hooks() = default;

    /// Gives a new isolate its id.
    virtual isolate_id assign_id(isolate_cell&) noexcept { return next_serial(); }

    /// The next of the program's random numbers. Only a simulation is asked.
    virtual std::uint64_t next_random_bits() noexcept { return 0; }

    /// Returns whether the simulation has taken the event, to post it again later. Only the
    /// ordinary and the control lane have an event.
    virtual bool intercept(isolate_cell& /*target*/, lane, event*) noexcept { return false; }

    /// Whether a message for a closed port of `owner` is posted all the same, and refused when it
    /// arrives. That lets a search see that the message could have come before the closing.
    virtual bool refuses_on_arrival(isolate_cell const& /*owner*/) const noexcept { return false; }

    /// Whether a stop that the calling code has posted to `target` is still on its way.
    virtual bool delays_stop_for(isolate_cell const& /*target*/) noexcept { return false; }

    /// Whether anything that anybody has posted to `target` is still on its way.
    virtual bool delays_anything_for(isolate_cell const& /*target*/) noexcept { return false; }

    /// The calling code is bypassing the queues: it sets a name, say, or finds a port full. What
    /// `cause` has sent must arrive first, as it would have on threads. Null stands for the caller.
    virtual void on_direct_effect(isolate_cell const* /*cause*/ = nullptr) noexcept {}

    /// What the calling code's simulated machine has in place of a process's services, or null.
    virtual runtime_services* machine_services() { return nullptr; }

    /// The current isolate has begun to wait for `reply` from the isolate `awaited`, if that is
    /// known. Called only in a simulation.
    virtual void on_timeout_set(event const& /*reply*/, isolate_id /*awaited*/, duration) {}

    /// Adds a line to the trace, on something that `cell` has done by itself.
    virtual void trace(isolate_cell const& /*cell*/, char const* /*verb*/,
                       std::type_info const& /*object*/) {}

    /// A long handler of the current isolate lets the others go on.
    virtual void on_checkpoint() {}

    /// Called before the thread blocks, which a simulation's only thread must not do. If `is_done`
    /// never comes true, a simulation ends all isolates and throws.
    virtual void drive_until(std::function<bool()> const& /*is_done*/, char const* /*caller*/) {}

    /// The same for a shutdown, which has finished even if this throws.
    virtual void drive_shutdown(std::function<bool()> const& /*is_done*/) {}
};

}  // namespace isolates::detail
