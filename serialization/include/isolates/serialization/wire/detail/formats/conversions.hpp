#pragma once

// Types that travel as a simpler value, from which a constructor builds them again.

#include <isolates/serialization/wire/detail/format.hpp>
#include <isolates/serialization/wire/detail/formats/records.hpp>

#include <boost/system/system_error.hpp>

#include <stdexcept>
#include <tuple>
#include <utility>

namespace isolates::detail::encoding {

/// A specialization has `static auto to_wire(T const&)`. A tuple stands for a record that must have
/// all of its fields. The reader passes the value, or those fields, to `from_wire` if there is such
/// a function, and otherwise to a constructor of `T`.
template <class T>
struct conversion;

template <class T>
concept has_conversion = requires { sizeof(conversion<T>); };

template <class T>
struct converted_format {
    using simpler = decltype(conversion<T>::to_wire(std::declval<T const&>()));
    using parts = type_list<simpler>;

    static void write(output& out, T const& value) {
        encoding::write_value(out, conversion<T>::to_wire(value));
    }

    static void read(input& in, T& value) {
        simpler found{};
        if constexpr (is_instance_of<simpler, std::tuple>) {
            std::apply([&](auto&... fields) { encoding::read_whole_record(in, fields...); }, found);
            std::apply([&](auto&... fields) { build(value, fields...); }, found);
        } else {
            encoding::read_value(in, found);
            build(value, found);
        }
    }

private:
    /// A library refuses a length or a number by throwing, but `decode` must return an error.
    static void build(T& value, auto&... fields) {
        try {
            if constexpr (requires { &conversion<T>::from_wire; })
                value = conversion<T>::from_wire(std::move(fields)...);
            else
                value = T(std::move(fields)...);
        } catch (boost::system::system_error const& failure) {
            if (failure.code().category() == wire::error_category())
                throw;
            fail(wire::error::out_of_range);
        } catch (std::logic_error const&) {
            fail(wire::error::out_of_range);
        }
    }
};

template <class T>
    requires shape::complex<T> && sending::library_type<T>
struct conversion<T> {
    static auto to_wire(T const& number) { return std::tuple(number.real(), number.imag()); }
};

}  // namespace isolates::detail::encoding
