#pragma once

#include <isolates/actors/control/capability.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/core/priority.hpp>

#include <cstdint>

namespace isolates::detail {

/// What a handle was asked to do. The numbers are part of the link protocol.
enum class control_verb : std::uint8_t {
    pause = 1,
    resume = 2,
    kill = 3,
    stop = 4,
    make_errors_fatal = 5,
    make_errors_harmless = 6,
    ping = 7,
    watch_errors = 8,
    watch_restarts = 9,
};

struct control_order {
    control_verb verb{};
    priority when = priority::immediate;
    capability_bits held{};   ///< The handle's capability for this, which nobody has checked.
    capability_bits token{};  ///< What a pause is resumed with.
    addressed_message* pong = nullptr;  ///< A ping's response, which the relay may take.
};

/// How control reaches an isolate in another process, from the cell that stands for it here.
class relay : public keyed_feature<"relay"> {
public:
    /// Null unless the code of `cell` runs in another process.
    static relay* of(isolate_cell const& cell) noexcept { return cell.features().find<relay>(); }

    /// Whether the cell is retired, and only keeps listeners for the remote isolate.
    virtual bool is_proxy() const noexcept { return false; }

    /// Called by the handle's user, on any thread. Returns whether that has dealt with `order`;
    /// otherwise the cell serves it too, as any other would.
    virtual bool pass_on(control_order const& order) = 0;

    /// Called inside the cell when it has been given an exit listener.
    virtual void watch_exit() noexcept {}
};

}  // namespace isolates::detail
