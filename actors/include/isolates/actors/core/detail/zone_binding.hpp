// All that the event loop knows of zones. The root zone is a null pointer, so code that uses no
// zones only ever copies and tests one.
#pragma once

#include <isolates/actors/core/detail/current.hpp>
#include <isolates/actors/core/detail/event.hpp>
#include <isolates/actors/core/detail/ref.hpp>
#include <isolates/actors/core/detail/uncaught_errors.hpp>

#include <utility>

namespace isolates::detail {

class zone_base {
public:
    /// Gives the exception being handled to the nearest guard. False if there is none.
    virtual bool catch_current_exception() noexcept = 0;

    /// Offers `task`, which is bound to this zone, to the nearest hook; that takes it or leaves it.
    virtual void offer_microtask(event_ptr& task) = 0;

    void add_ref() noexcept { refs_.add(); }

    void release() noexcept {
        if (refs_.drop()) {
            on_unreferenced();
        }
    }

protected:
    zone_base() = default;
    ~zone_base() = default;

    /// Called on any thread.
    virtual void on_unreferenced() noexcept = 0;

private:
    ref_count refs_;
};

/// Makes a zone the current one, and keeps it alive meanwhile.
class zone_scope {
public:
    explicit zone_scope(ref<zone_base> zone) noexcept
        : zone_(std::move(zone)), outer_(std::exchange(current_zone, zone_.get())) {}

    zone_scope(zone_scope const&) = delete;
    zone_scope& operator=(zone_scope const&) = delete;
    ~zone_scope() { current_zone = outer_; }

private:
    ref<zone_base> zone_;
    zone_base* outer_;
};

/// The zone that a callback was registered in.
struct zone_binding {
    /// Calls `function` in that zone. `cell` is the current isolate, and deals with any exception.
    /// The call may destroy this.
    template <class Function>
    void run(isolate_cell& cell, Function&& function) const noexcept {
        zone_scope const entered(zone);
        run_guarded(cell, function);
    }

    ref<zone_base> zone = current_zone;
};

}  // namespace isolates::detail
