#pragma once

#include <isolates/actors/control/isolate.hpp>
#include <isolates/actors/ports/send_port.hpp>
#include <isolates/actors/testing/detail/world/world.hpp>
#include <isolates/actors/testing/fault_window.hpp>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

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
        detail::cell_ref const& cell = cell_of(victim, "faults::crash");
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

    /// Has `victim` do nothing for `length`, as if its thread were not run, while time passes and
    /// its mail queues up. Even what it has begun to send waits.
    faults& freeze(isolate const& victim, duration length) {
        detail::agent_id const id = world_->agents.of(cell_of(victim, "faults::freeze")->id());
        world_->freeze(id, length.after(world_->now()));
        world_->log.note_fault(world_->elapsed(), id, [&] {
            return "freezes for " + detail::printing::time_text(length);
        });
        return *this;
    }

    /// While the result lives, `explore` may call `strike` between any two steps, at most `most`
    /// times in a run. A failure lists the calls that it needs by their `label`.
    ///
    /// `strike` runs as the test's own code, but must not drive the simulation. What it sends
    /// arrives at once. Outside `explore` and `replay` it is never called.
    fault_window allow(std::string label, std::size_t most, std::function<void()> strike) {
        if (!strike) {
            detail::throw_usage_error("faults::allow", "was given an empty function");
        }
        auto allowed = std::make_shared<detail::allowed_fault>(
            detail::allowed_fault{std::move(label), most, std::move(strike)});
        world_->allow(allowed);
        return fault_window(std::move(allowed));
    }

    /// Has `explore` choose a number below `count`, for a fake to decide how it misbehaves. Zero
    /// must be the harmless answer: it is the usual one, and the only one outside `explore` and
    /// `replay`. A failure lists the other answers that it needs. Isolates may call this too.
    ///
    /// Inside the `strike` of a fault, it picks a victim or a size, and all answers are as likely.
    std::size_t choose(std::string_view label, std::size_t count = 2) {
        return world_->choose_among(label, count);
    }

private:
    detail::cell_ref const& cell_of(isolate const& victim, char const* caller) const {
        detail::cell_ref const& cell = detail::access::inside(victim);
        if (!cell || &cell->schedules() != world_) {
            detail::throw_usage_error(caller, "needs an isolate of this simulation");
        }
        return cell;
    }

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

/// So that a fake actor can `choose`. All isolates of a simulation are on one thread.
template <>
struct isolates::is_sendable<isolates::testing::faults> : std::true_type {};
