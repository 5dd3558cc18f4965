#pragma once

// Finds a type's Boost `serialize` function without any of Boost's headers, so that the answer is
// the same whether or not a translation unit includes them.

#include <type_traits>

namespace boost::serialization {
class access;
}  // namespace boost::serialization

namespace isolates::detail::sending {
namespace lookup {

/// The template argument brings Boost's namespace into the search for a free function.
template <class = boost::serialization::access>
struct any_archive {};

/// As general as Boost's fallback, so a call compiles only if there is a better function.
template <class Archive, class T>
void serialize(Archive&, T&, unsigned) = delete;

template <class T>
concept free_function = requires(any_archive<>& archive, T& t) { serialize(archive, t, 0U); };

template <class T>
concept public_member = requires(any_archive<>& archive, T& t) { t.serialize(archive, 0U); };

struct with_serialize {
    void serialize();
};

template <class T>
struct with_second_serialize : T, with_serialize {};

/// A public `serialize` that is not Boost's, such as one that returns a string.
template <class T>
concept unrelated_member = requires(T& t) { t.serialize(); } || requires { &T::serialize; };

/// The name is ambiguous exactly when `T` has it too, even privately. A final class
/// can't be asked.
template <class T>
concept private_member = std::is_class_v<T> && !std::is_final_v<T> && !unrelated_member<T> &&
                         !requires { &with_second_serialize<T>::serialize; };

template <class Function, class Owner>
Owner* owner_of(Function Owner::*);

/// A base's function would silently leave out the fields of `T`.
template <class T>
concept inherited_member =
    !std::is_same_v<decltype(lookup::owner_of(&T::template serialize<any_archive<>>)), T*>;

template <class T>
concept own_member = !inherited_member<T> && (public_member<T> || private_member<T>);

}  // namespace lookup

/// Ask only about a complete `T`: the compiler keeps the first answer.
template <class T>
concept has_serialize = lookup::free_function<T> || lookup::own_member<T>;

}  // namespace isolates::detail::sending
