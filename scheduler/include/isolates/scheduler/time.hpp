#pragma once

#include <isolates/scheduler/config.hpp>

#include <chrono>
#include <type_traits>

namespace isolates {

/// A moment on a scheduler's steady clock.
using time_point = std::chrono::steady_clock::time_point;

/// A length of time that any `std::chrono::duration` converts to without overflow.
///
/// Negative lengths and NaN become zero, lengths beyond the clock's range become `max()`, and
/// fractions of a clock tick round up.
class duration {
public:
    using ticks = time_point::duration;

    constexpr duration() noexcept = default;

    template <class Rep, class Period>
    constexpr duration(std::chrono::duration<Rep, Period> length) noexcept
        : ticks_(saturate(length)) {}

    /// A length that never passes.
    static constexpr duration max() noexcept { return ticks::max(); }

#pragma push_macro("forever")
#undef forever
    /// The same, under a name that Qt makes a macro.
    static constexpr duration forever() noexcept { return max(); }
#pragma pop_macro("forever")

    constexpr ticks as_ticks() const noexcept { return ticks_; }

    constexpr bool is_zero() const noexcept { return ticks_ == ticks::zero(); }

    /// The moment this long after `start`, or `time_point::max()` if the clock can't express it.
    constexpr time_point after(time_point start) const noexcept {
        return start > time_point::max() - ticks_ ? time_point::max() : start + ticks_;
    }

    friend constexpr bool operator==(duration, duration) noexcept = default;

private:
    template <class Rep, class Period>
    static constexpr ticks saturate(std::chrono::duration<Rep, Period> length) noexcept {
        using scale = std::ratio_divide<Period, ticks::period>;
        constexpr auto most = ticks::max().count();

        if (!(length.count() > 0)) {
            return ticks::zero();
        }
        if constexpr (std::is_integral_v<Rep> && scale::den == 1) {
            auto const count = static_cast<unsigned long long>(length.count());
            bool const fits = count <= static_cast<unsigned long long>(most / scale::num);
            return fits ? ticks(static_cast<ticks::rep>(count) * scale::num) : ticks::max();
        } else {
            std::chrono::duration<long double, ticks::period> const exact = length;
            bool const fits = exact.count() < static_cast<long double>(most);
            return fits ? std::chrono::ceil<ticks>(exact) : ticks::max();
        }
    }

    ticks ticks_{};
};

}  // namespace isolates
