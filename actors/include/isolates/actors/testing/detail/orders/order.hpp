// A simulation moves in steps, each taken by one agent: the test, the clock or an isolate. An
// isolate's step handles one event, or lets one thing that it has sent arrive. So the steps of two
// handlers interleave at every send, just as they can on two threads.
#pragma once

#include <boost/assert.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace isolates::detail {

/// Isolates are numbered in the order of their spawning.
using agent_id = std::uint32_t;
inline constexpr agent_id test_agent = 0, clock_agent = 1, first_isolate_agent = 2;

struct step {
    agent_id agent;
    /// Whose queue or state the step used. For the clock that is `clock_agent`, meaning everybody.
    agent_id subject;
};

/// Decides who takes each step.
class order {
public:
    /// Returns a position in `ready`, which is not empty. The first agent has waited longest.
    virtual std::size_t choose(std::span<agent_id const> ready) = 0;

    virtual void on_step(step) {}

protected:
    /// After so many choices, an order has to be fair: the real runtime starves nobody, and a
    /// program may count on that.
    static constexpr std::size_t most_unfair_choices = 2000;

    order() = default;
    ~order() = default;

    /// The position of `agent` in `ready`, or `ready.size()` if it is not there.
    static std::size_t place_of(agent_id agent, std::span<agent_id const> ready) noexcept {
        return static_cast<std::size_t>(std::ranges::find(ready, agent) - ready.begin());
    }
};

/// SplitMix64. The standard's distributions differ between libraries, and a seed must not.
class random_bits {
public:
    explicit random_bits(std::uint64_t seed) noexcept : state_(seed) {}

    static constexpr std::uint64_t mix(std::uint64_t bits) noexcept {
        bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
        bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
        return bits ^ bits >> 31;
    }

    std::uint64_t next() noexcept { return mix(state_ += 0x9e37'79b9'7f4a'7c15); }

    /// @pre `bound` fits in 32 bits.
    std::size_t below(std::size_t bound) noexcept {
        BOOST_ASSERT(bound <= UINT32_MAX);
        return static_cast<std::size_t>((next() >> 32) * bound >> 32);
    }

private:
    std::uint64_t state_;
};

}  // namespace isolates::detail
