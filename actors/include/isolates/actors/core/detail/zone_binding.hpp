// All that the event loop knows of zones. The root zone is a null pointer, so code that uses no
// zones only ever copies and tests one.
#pragma once

#include <isolates/actors/core/detail/current.hpp>
#include <isolates/actors/core/detail/event.hpp>
#include <isolates/actors/core/detail/ref.hpp>
#include <isolates/actors/core/detail/uncaught_errors.hpp>

#include <utility>

namespace isolates::detail {

class zone_base : public surroundings {
public:
    zone_base* zone() noexcept final { return this; }

    /// Gives the exception being handled to the nearest guard. False if there is none.
    virtual bool catch_current_exception() noexcept = 0;

    /// Offers `task`, which is bound to this zone, to the nearest hook; that takes it or leaves it.
    virtual void offer_microtask(event_ptr& task) = 0;

protected:
    ~zone_base() = default;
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

/// The zone and the context values that a callback was registered with.
struct zone_binding {
    /// Calls `function` with those. `cell` is the current isolate, and deals with any exception.
    /// The call may destroy this.
    template <class Function>
    void run(isolate_cell& cell, Function&& function) const noexcept {
        zone_scope const entered(zone);
        context_scope const values(context);
        run_guarded(cell, function);
    }

    /// Both as one pointer, for an executor. Without memory for a pair, the values are left out.
    static ref<surroundings> pack_current() noexcept {
        if (current_context == nullptr) {
            return current_zone;
        }
        return current_zone == nullptr ? current_context : pack_both();
    }

    static zone_binding unpack(ref<surroundings> const& packed) noexcept {
        return packed ? zone_binding{packed->zone(), packed->context()}
                      : zone_binding{nullptr, nullptr};
    }

    ref<zone_base> zone = current_zone;
    context_ref context = current_context;

private:
    ISOLATES_COMPILED_COLD static ref<surroundings> pack_both() noexcept;
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/core/detail/zone_binding.ipp>
#endif
