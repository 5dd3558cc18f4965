#pragma once

// Inspects an aggregate by asking whether `T{probe, probe, ...}` would compile. A probe converts to
// the type of whichever base or field it initializes, and a C array takes one probe per element.
//
// No conversion ever runs. They have bodies because Clang demands them for types without linkage.

#include <isolates/serialization/detail/library_types.hpp>

#include <cstddef>
#include <cstdlib>
#include <utility>

namespace isolates::detail::sending {

/// The most fields that one struct may have. The sentence in refusal.hpp repeats the number.
inline constexpr std::size_t max_fields = 1024;

/// How far into a struct its last field without a default value may be.
inline constexpr std::size_t max_required_fields = 128;

inline constexpr std::size_t uncountable = max_fields + 1;

/// Initializes any field but an lvalue reference, which prefers the inaccessible conversion.
///
/// A deleted conversion would not do: Clang would go on to try the probe on the first field of the
/// field.
class value_field {
public:
    template <class Field>
    operator Field() const&& {
        std::abort();
    }

#ifdef __clang__
    // Ties with a constructor that takes anything and whose body, which Clang would compile, fails.
    template <class Referent>
    operator boost::optional<Referent&>() && {
        std::abort();
    }
#endif

private:
    template <class Field>
    operator Field&() const& {
        std::abort();
    }
};

/// Initializes any field.
struct any_field : value_field {
    template <class Field>
    operator Field&() const& {
        std::abort();
    }

    template <class Field>
    operator Field&&() const& {
        std::abort();
    }
};

/// Not being const, this conversion beats that of `value_field`, and ties with a field's own
/// constructor that takes anything, like that of `std::any`, which would let the probe through.
template <class Filter>
class rejection {
    template <class Field>
        requires(Filter::template rejects<Field>)
    operator Field() && {
        std::abort();
    }
};

/// Initializes any field that is neither an lvalue reference nor rejected by `Filter`.
template <class Filter>
struct filtered_field : value_field, rejection<Filter> {};

/// Not a constant expression, so that GCC does not instantiate the constructors that it reaches.
template <class Probe, std::size_t Index>
Probe probe();

template <class T, class Probe, class Indices>
inline constexpr bool takes_each = false;

template <class T, class Probe, std::size_t... Index>
    requires requires { T{probe<Probe, Index>()...}; }
inline constexpr bool takes_each<T, Probe, std::index_sequence<Index...>> = true;

template <class T, class Probe, std::size_t Count>
concept takes = takes_each<T, Probe, std::make_index_sequence<Count>>;

template <class T, class Indices>
inline constexpr bool has_field_after = false;

template <class T, std::size_t... Index>
    requires requires { T{probe<any_field, Index>()..., {}}; }
inline constexpr bool has_field_after<T, std::index_sequence<Index...>> = true;

/// Finds the most probes that `T` takes, given that it takes `Known`. `Step` doubles after each
/// success until the first failure, and halves from then on.
template <class T, std::size_t Known, std::size_t Step = 1, bool Growing = true>
constexpr std::size_t count_fields_from() {
    if constexpr (Known > max_fields)
        return uncountable;
    else if constexpr (Step == 0)
        return has_field_after<T, std::make_index_sequence<Known>> ? uncountable : Known;
    else if constexpr (takes<T, any_field, Known + Step>)
        return count_fields_from<T, Known + Step, Growing ? Step * 2 : Step / 2, Growing>();
    else
        return count_fields_from<T, Known, Step / 2, false>();
}

/// The number of probes that initialize all of `T`, or `uncountable`. Too few probes fail as well
/// as too many, when they leave out a field that has no default value.
template <class T, std::size_t Required = 1>
constexpr std::size_t count_fields() {
    if constexpr (takes<T, any_field, Required>)
        return count_fields_from<T, Required>();
    else if constexpr (Required < max_required_fields)
        return count_fields<T, Required + 1>();
    else
        return uncountable;
}

template <class T>
inline constexpr std::size_t field_count = count_fields<T>();

}  // namespace isolates::detail::sending
