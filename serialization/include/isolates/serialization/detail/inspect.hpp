#pragma once

// Walks through a type and all its parts, and finds a reason to refuse it.
//
// A probe can tell whether a struct has a refused field, but can't hand back the field's type. So
// the error comes from a second walk, which fails to compile where it meets the refusal that the
// first one found. The compiler's trace then leads from the message to the offending type.

#include <isolates/serialization/detail/classify.hpp>
#include <isolates/serialization/detail/copyable.hpp>
#include <isolates/serialization/detail/fields.hpp>
#include <isolates/serialization/detail/parts.hpp>
#include <isolates/serialization/detail/refusal.hpp>

#include <initializer_list>
#include <type_traits>

namespace isolates::detail::sending {

/// What will be done with the value.
enum class usage {
    sent,         ///< One isolate will own the value as it is.
    reallocated,  ///< The same, after `use_default_storage`.
    copied,       ///< One isolate will own a deep copy.
    read_only,    ///< Many isolates will read the value at once, after `use_default_storage`.
};

/// The state of a walk. `Enclosing` are the types being inspected further out; meeting one of them
/// again ends a recursion.
template <usage Usage, refusal Reported, class... Enclosing>
struct walk {
    static constexpr usage used_as = Usage;
    static constexpr refusal reported = Reported;

    template <class T>
    static constexpr bool is_inside = (std::is_same_v<T, Enclosing> || ...);

    template <class T>
    using enter = walk<Usage, Reported, Enclosing..., T>;
};

template <class T, class Walk>
constexpr refusal inspect();

template <class Classification>
inline constexpr bool has_only_leaves = false;

/// `T` is accepted wherever it occurs, like `int` or `vector<string>`. A walk has a type of its own
/// for each path, so skipping these saves most of its instantiations.
template <class T>
concept leaf = has_only_leaves<classification<std::remove_cv_t<T>>>;

template <class... Parts>
inline constexpr bool has_only_leaves<type_list<Parts...>> = (leaf<Parts> && ...);

template <class Walk, refusal Why>
struct fields_refused_for {
    template <class Field>
    static constexpr bool rejects = inspect<std::remove_cv_t<Field>, Walk>() == Why;
};

template <class Field, class Walk>
concept refused_field = !leaf<Field> && inspect<std::remove_cv_t<Field>, Walk>() != refusal::none;

template <class Walk>
struct refused_fields {
    template <class Field>
    static constexpr bool rejects = refused_field<Field, Walk>;
};

template <class T, class Filter>
concept passes = takes<T, filtered_field<Filter>, field_count<T>>;

template <class Offender, class Walk, refusal Why>
constexpr refusal found() {
    // Instantiated inside a concept, `refuse` leaves this function valid, so no further errors
    // follow.
    if constexpr (Why == Walk::reported)
        static_cast<void>(complete<refuse<Offender, Why>>);
    return Why;
}

/// Tries each refusal in turn on a struct that is known to have a refused field.
template <class T, class Walk, refusal Why = refusal::forbidden>
constexpr refusal refusal_among_fields() {
    if constexpr (Why == refusal::private_state || !passes<T, fields_refused_for<Walk, Why>>)
        return Why;
    else
        return refusal_among_fields<T, Walk, static_cast<refusal>(static_cast<int>(Why) + 1)>();
}

template <class T, class Walk>
constexpr refusal inspect_as(plain_struct) {
    using inside = typename Walk::template enter<T>;

    if constexpr (field_count<T> == uncountable)
        return found<T, Walk, refusal::uncountable_fields>();
    else if constexpr (!passes<T, refused_fields<inside>>) {
        if constexpr (takes<T, value_field, field_count<T>>)
            return refusal_among_fields<T, inside>();
        else
            return found<T, Walk, refusal::reference>();
    }
    // An rvalue reference can pass for a value, but it rules out assigning and copying.
    else if constexpr (!std::is_move_assignable_v<T> && !std::is_copy_constructible_v<T>)
        return found<T, Walk, refusal::unmovable_field>();
    else
        return refusal::none;
}

template <class T, class Walk, class... Parts>
constexpr refusal inspect_as(type_list<Parts...>) {
    for (refusal why : std::initializer_list<refusal>{
             inspect<std::remove_cv_t<Parts>, typename Walk::template enter<T>>()...}) {
        if (why != refusal::none)
            return why;
    }
    return refusal::none;
}

template <class T, class Walk, class Pointee>
constexpr refusal inspect_as(owning_pointer<Pointee>) {
    if constexpr (Walk::used_as == usage::read_only && !std::is_const_v<Pointee>)
        return found<T, Walk, refusal::writable_pointee>();
    else
        return inspect<std::remove_cv_t<Pointee>, Walk>();
}

template <class T, class Walk, refusal Why>
constexpr refusal inspect_as(refused<Why>) {
    return found<T, Walk, Why>();
}

template <class T, class Walk>
constexpr refusal inspect_as(json_value) {
    if constexpr (Walk::used_as == usage::sent)
        return refusal::json_storage;
    else
        return refusal::none;
}

template <class T, usage Usage>
inline constexpr refusal refusal_of = inspect<std::remove_cv_t<T>, walk<Usage, refusal::none>>();

/// JSON counts as a refusal in the first walk, so that only the types with some pay for a second.
template <class T>
concept holds_boost_json = refusal_of<T, usage::sent> == refusal::json_storage;

template <class T>
concept owns_its_parts =
    refusal_of<T, usage::sent> == refusal::none ||
    (holds_boost_json<T> && refusal_of<T, usage::reallocated> == refusal::none);

/// `T` holds JSON that `use_default_storage` would be called on, but could not reach.
template <class T, class Walk>
concept hides_boost_json =
    Walk::used_as != usage::sent && !traversable<T> && !boost_json<T> && holds_boost_json<T>;

template <class T, class Walk>
constexpr refusal inspect_for_copy() {
    if constexpr (owns_its_parts<T> || serialized_pointer<T>)
        return refusal::none;
    else if constexpr (serialized<T>) {
        if constexpr (std::is_move_constructible_v<T>)
            return refusal::none;
        else
            return found<T, Walk, refusal::immovable_copy>();
    } else {
        constexpr refusal why = inspect_as<T, Walk>(classification<T>{});

        if constexpr (why != refusal::none)
            return why;
        else if constexpr (rebuildable<T>)
            return refusal::none;
        else
            return found<T, Walk,
                         hides_boost_json<T, Walk> ? refusal::json_storage
                                                   : refusal::not_rebuildable>();
    }
}

template <class T, class Walk>
constexpr refusal inspect() {
    if constexpr (leaf<T>)
        return refusal::none;
    else if constexpr (Walk::template is_inside<T>)
        return refusal::none;
    else if constexpr (Walk::used_as == usage::copied)
        return inspect_for_copy<T, Walk>();
    else if constexpr (hides_boost_json<T, Walk>)
        return found<T, Walk, refusal::json_storage>();
    else
        return inspect_as<T, Walk>(classification<T>{});
}

/// Fails to compile if `T` is refused. The deduced return type makes the error appear at the call,
/// ahead of any that follow from it.
template <class T, usage Usage>
constexpr auto report_refusal() {
    constexpr refusal why = refusal_of<T, Usage>;

    if constexpr (why != refusal::none) {
        [[maybe_unused]] constexpr refusal again = inspect<std::remove_cv_t<T>, walk<Usage, why>>();
    }
}

}  // namespace isolates::detail::sending
