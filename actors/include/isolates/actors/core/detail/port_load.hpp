// Counts the messages that wait in a port, against its capacity.
//
// A port with a small capacity counts every message. Under a large one, such as the default, that
// would put a second contended write on every send. So each thread counts one message in about 64,
// chosen at random, as 64. See weight.hpp.
//
// A port that was given no capacity bounds its memory too: a message takes one more of its places
// for every hundred bytes. Small messages are sampled for that as well.
#pragma once

#include <isolates/actors/core/detail/capacity.hpp>
#include <isolates/actors/core/detail/weight.hpp>

#include <atomic>
#include <cstdint>

namespace isolates::detail {

/// A sender that is told of its success is always counted, so that a stop waits for its message.
enum class counting { by_capacity, always };

/// The counts are relaxed unless said otherwise: they guard no memory, since messages travel
/// through the strand. The sequential ones order a send against a stop; see `port::take_place`.
class port_load {
public:
    explicit port_load(std::uint32_t capacity) noexcept
        : limit_(static_cast<std::int32_t>(capacity)) {}

    // Any thread

    /// The capacity, less the bulk of the messages that wait.
    ISOLATES_INLINE std::int32_t limit() const noexcept {
        return limit_.load(std::memory_order_relaxed);
    }

    /// The weight of the next message, under a limit of `most`.
    ISOLATES_INLINE static std::uint8_t next_weight(counting how, std::int32_t most) noexcept {
        if (how == counting::always || most <= std::int32_t{largest_exact_capacity}) {
            return weights::single;
        }
        return is_sampled() ? weights::sample : weights::none;
    }

    ISOLATES_INLINE bool is_below(std::int32_t most) const noexcept {
        return count_given(admitted_.load(std::memory_order_relaxed)) < most;
    }

    /// Adds `count`, unless the load has reached `most`. The addition is sequential.
    [[nodiscard]] ISOLATES_INLINE bool try_add(std::uint32_t count, std::int32_t most) noexcept {
        std::uint32_t admitted = admitted_.load(std::memory_order_relaxed);
        do {
            if (count_given(admitted) >= most) {
                return false;
            }
        } while (count != 0 && !admitted_.compare_exchange_weak(admitted, admitted + count));
        return true;
    }

    void add(std::uint32_t count) noexcept {
        admitted_.fetch_add(count, std::memory_order_relaxed);
    }

    /// Adds the `places` that a message takes for its size, to its `weight` too.
    ISOLATES_OUT_OF_LINE void add_bulk(std::uint8_t& weight, std::size_t places) noexcept {
        // A sample of larger ones would be too coarse a step, and they are slow to make anyway.
        constexpr std::size_t most_sampled = 256;
        if (places <= most_sampled && !is_sampled()) {
            return;
        }
        weight |= weights::of_bulk(places <= most_sampled ? places * sample_size : places);
        limit_.fetch_sub(static_cast<std::int32_t>(weights::bulk_of(weight)),
                         std::memory_order_relaxed);
    }

    /// Takes back the weight of a message that won't reach the owner. Sequential.
    void cancel(std::uint8_t weight) noexcept {
        admitted_.fetch_sub(weights::count_of(weight));
        limit_.fetch_add(static_cast<std::int32_t>(weights::bulk_of(weight)));
    }

    // Inside the owner only

    /// A handler has taken a message of this weight.
    ISOLATES_INLINE void remove(std::uint8_t weight) noexcept {
        taken_.store(taken_.load(std::memory_order_relaxed) + weights::count_of(weight),
                     std::memory_order_relaxed);
        if (std::uint32_t const bulk = weights::bulk_of(weight); bulk != 0) {
            limit_.fetch_add(static_cast<std::int32_t>(bulk), std::memory_order_relaxed);
        }
    }

    /// Of the messages that are admitted and not taken. Sequential.
    std::int32_t count() const noexcept { return count_given(admitted_.load()); }

private:
    // Signed, for a message that was admitted after `admitted` was read may have been taken
    // already.
    std::int32_t count_given(std::uint32_t admitted) const noexcept {
        return static_cast<std::int32_t>(admitted - taken_.load(std::memory_order_relaxed));
    }

    std::atomic<std::int32_t> limit_;
    // The load is the difference, so that the owner needs no atomic addition. Both wrap around.
    std::atomic<std::uint32_t> admitted_{0};
    std::atomic<std::uint32_t> taken_{0};
};

}  // namespace isolates::detail
