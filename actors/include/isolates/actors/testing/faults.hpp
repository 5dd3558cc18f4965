#pragma once

#include <isolates/actors/control/isolate.hpp>
#include <isolates/actors/ports/send_port.hpp>
#include <isolates/actors/testing/detail/world/world.hpp>

#include <stdexcept>

namespace isolates::testing {

/// Makes things go wrong in a simulation. A rule holds for what arrives from now on, and counts as
/// a reference to its port until it is spent.
class faults {
public:
    explicit faults(detail::world& world) noexcept : world_(&world) {}

    /// The next `count` messages of type `M` for `port` vanish, without becoming dead letters. The
    /// sender of a request is not told, and so times out.
    template <class M>
    faults& drop(send_port<std::type_identity_t<M>> const& port, std::size_t count = 1) {
        rule<M>(port).drops_left += count;
        return *this;
    }

    /// Each `M` for `port` arrives `length` later, so other types may overtake it. Zero ends that.
    template <class M>
    faults& delay(send_port<std::type_identity_t<M>> const& port, duration length) {
        rule<M>(port).delay = length;
        world_->faults.forget_spent_rules();
        return *this;
    }

    /// Ends `victim` ahead of its mail as if by a fatal error, which its listeners hear, and which
    /// does not count against the report.
    faults& crash(isolate const& victim) {
        detail::cell_ref const& cell = detail::access::inside(victim);
        if (!cell || &cell->schedules() != world_) {
            detail::throw_usage_error("faults::crash", "needs an isolate of this simulation");
        }
        auto const serve = [world = world_](detail::isolate_cell& crashing) {
            if (crashing.is_live()) {
                detail::zone_scope const root(nullptr);
                world->is_crashing = true;
                crashing.errors_are_fatal = true;
                detail::run_guarded(crashing,
                                    [] { throw std::runtime_error("crashed by the test"); });
                crashing.request_abrupt_exit(exit_reason::error);
                world->is_crashing = false;
            }
        };
        cell->post_control(*detail::make_control("crash", serve).release());
        return *this;
    }

private:
    template <class M>
    detail::fault_table::rule& rule(detail::any_sender const& port) {
        if (!port) {
            detail::throw_usage_error("a fault", "was given an empty port");
        }
        return world_->faults.rule_for(detail::access::inside(port), typeid(M));
    }

    detail::world* world_;
};

}  // namespace isolates::testing
