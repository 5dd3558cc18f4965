#pragma once

// Durations, time points and dates.

#include <isolates/serialization/wire/detail/format.hpp>
#include <isolates/serialization/wire/detail/formats/conversions.hpp>
#include <isolates/serialization/wire/detail/formats/numbers.hpp>
#include <isolates/serialization/wire/detail/formats/records.hpp>

#include <boost/assert.hpp>

#include <chrono>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <tuple>
#include <type_traits>

namespace isolates::detail::encoding {

/// A unit of time, as a fraction of seconds.
struct time_unit {
    std::uint64_t numerator = 0;
    std::uint64_t denominator = 0;

    bool operator==(time_unit const&) const = default;
};

/// Converts a count of one unit to another, and fails unless that is exact.
/// @pre No part of either unit is zero.
inline std::uint64_t rescale(std::uint64_t count, time_unit from, time_unit to) {
    BOOST_ASSERT(from.numerator != 0 && from.denominator != 0);
    BOOST_ASSERT(to.numerator != 0 && to.denominator != 0);

    std::uint64_t factors[] = {count, from.numerator, to.denominator};

    for (std::uint64_t divisor : {from.denominator, to.numerator}) {
        for (std::uint64_t& factor : factors) {
            std::uint64_t const common = std::gcd(factor, divisor);
            factor /= common;
            divisor /= common;
        }
        if (divisor != 1)
            fail(wire::error::out_of_range);
    }

    std::uint64_t product = 1;
    for (std::uint64_t const factor : factors) {
        if (product != 0 && factor > UINT64_MAX / product)
            fail(wire::error::out_of_range);
        product *= factor;
    }
    return product;
}

/// The unit travels with the count, so that milliseconds are never taken for seconds.
template <class T>
struct duration_format {
    using rep = typename T::rep;
    using parts = std::conditional_t<number<rep>, leaf, never_a_field>;

    static void write(output& out, T const& duration) {
        encoding::write_record(out, duration.count(), own_unit.numerator, own_unit.denominator);
    }

    static void read(input& in, T& duration) {
        std::size_t const fields = in.open_record().count;
        if (fields < 3)
            fail(wire::error::wrong_kind);

        head const count = in.take_head();
        if (count.what > kind::float64)
            input::refuse(count.what);

        time_unit unit;
        encoding::read_value(in, unit.numerator);
        encoding::read_value(in, unit.denominator);
        in.close_record(fields - 3);

        duration = T(unit == own_unit ? number_from<rep>(count) : convert(count, unit));
    }

private:
    static constexpr time_unit own_unit{T::period::num, T::period::den};

    static rep convert(head count, time_unit unit) {
        if (unit.numerator == 0 || unit.denominator == 0)
            fail(wire::error::malformed);

        if constexpr (std::is_floating_point_v<rep>) {
            double const scaled =
                number_from<double>(count) * static_cast<double>(unit.numerator) *
                double{own_unit.denominator} /
                (static_cast<double>(unit.denominator) * double{own_unit.numerator});
            if (std::abs(scaled) > std::numeric_limits<rep>::max())
                fail(wire::error::out_of_range);
            return static_cast<rep>(scaled);
        } else {
            // The argument of a negative number is one less than its magnitude.
            std::uint64_t const offset = count.what == kind::negative ? 1 : 0;
            count.argument = rescale(count.argument + offset, unit, own_unit) - offset;
            return number_from<rep>(count);
        }
    }
};

template <class Clock, class Duration>
struct conversion<std::chrono::time_point<Clock, Duration>> {
    static Duration to_wire(std::chrono::time_point<Clock, Duration> time) {
        return time.time_since_epoch();
    }
};

template <class Duration>
struct conversion<std::chrono::hh_mm_ss<Duration>> {
    using time = std::chrono::hh_mm_ss<Duration>;

    static auto to_wire(time const& of_day) { return of_day.to_duration(); }

    static time from_wire(typename time::precision since_midnight) {
        if (since_midnight == time::precision::min())
            fail(wire::error::out_of_range);  // The minimum has no absolute value.
        return time(since_midnight);
    }
};

template <one_of<std::chrono::year, std::chrono::month, std::chrono::day, std::chrono::weekday,
                 std::chrono::year_month_day>
              T>
struct conversion<T> {
    static auto to_wire(T const& date) {
        if constexpr (std::is_same_v<T, std::chrono::year_month_day>)
            return std::tuple(date.year(), date.month(), date.day());
        else if constexpr (std::is_same_v<T, std::chrono::year>)
            return static_cast<std::int16_t>(static_cast<int>(date));
        else if constexpr (std::is_same_v<T, std::chrono::weekday>)
            return static_cast<std::uint8_t>(date.c_encoding());
        else
            return static_cast<std::uint8_t>(static_cast<unsigned>(date));
    }
};

}  // namespace isolates::detail::encoding
