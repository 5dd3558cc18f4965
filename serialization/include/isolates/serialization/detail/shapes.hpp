#pragma once

// Recognizes library types by their members, so that their headers need not be included. A shape
// alone proves nothing: see library_types.hpp.

#include <isolates/serialization/detail/type_name.hpp>

#include <cstddef>
#include <initializer_list>
#include <type_traits>

namespace isolates::detail::sending {

template <class... Ts>
struct type_list {};

template <class T>
struct template_arguments {};

template <template <class...> class Template, class... Arguments>
struct template_arguments<Template<Arguments...>> {
    using type = type_list<Arguments...>;

    template <class T>
    static constexpr bool include = (std::is_same_v<T, Arguments> || ...);
};

/// Such as `small_vector`. The size is left out.
template <template <class, std::size_t, class...> class Template, class Item, std::size_t Size,
          class... Rest>
struct template_arguments<Template<Item, Size, Rest...>>
    : template_arguments<type_list<Item, Rest...>> {};

/// A class that merely inherits a member type, such as `allocator_type`, fails this test.
template <class Argument, class T>
concept template_argument_of = template_arguments<T>::template include<Argument>;

template <class T, template <class...> class Template>
inline constexpr bool is_instance_of = false;

template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance_of<Template<Arguments...>, Template> = true;

template <class T, class... Candidates>
concept one_of = (std::is_same_v<T, Candidates> || ...);

/// One of Boost.Container whose allocator is not a template argument, as `void` selects a default.
template <class T>
concept boost_container = requires { typename T::allocator_type; } &&
                          !template_argument_of<typename T::allocator_type, T> &&
                          sending::is_declared_in<T>("boost::container::");

namespace shape {

// Types that own what they hold.

template <class T>
concept container =
    (template_argument_of<typename T::allocator_type, T> || boost_container<T>) && requires(T& t) {
        typename T::value_type;
        t.begin();
    };

template <class T>
concept container_adaptor =
    template_argument_of<typename T::container_type, T> && requires(T& t) { t.pop(); };

template <class T>
concept expected =
    template_argument_of<typename T::error_type, T> && requires(T& t) { t.has_value(); };

template <class T>
concept complex = template_argument_of<typename T::value_type, T> && requires(T& t) { t.imag(); };

template <class T>
concept valarray = requires(T& t) {
    { t.cshift(1) } -> one_of<T>;
};

template <class T>
concept bitset = requires(T& t) {
    t.to_ullong();
    { t.flip() } -> one_of<T&>;
};

template <class T>
concept duration = template_argument_of<typename T::rep, T> && requires { typename T::period; };

template <class T>
concept time_point =
    template_argument_of<typename T::clock, T> && requires(T& t) { t.time_since_epoch(); };

template <class T>
concept time_of_day = requires(T& t) {
    t.subseconds();
    { t.to_duration() } -> duration;
};

/// `year_month_day` and its relatives, all too small to hold a pointer.
template <class T>
concept calendar_date =
    sizeof(T) < sizeof(void*) && std::is_trivially_copyable_v<T> && requires(T& t) { t.ok(); };

template <class T>
concept path = requires(T& t) {
    { t.lexically_normal() } -> one_of<T>;
};

template <class T>
concept error_code = std::is_trivially_copyable_v<T> && requires(T& t) {
    t.value();
    t.category().default_error_condition(0);
};

// Types that do not. These shapes only choose the wording of the error.

template <class T>
concept reference_wrapper = requires(T& t) {
    { t.get() } -> one_of<typename T::type&>;
};

template <class T>
concept iterator =
    requires { typename T::iterator_category; } || requires { typename T::iterator_concept; };

template <class T>
concept buffer = requires(T& t) {
    { t.data() } -> one_of<void*, void const*>;
};

template <class T>
concept view = iterator<T> || buffer<T> || is_instance_of<T, std::initializer_list> ||
               requires(T& t) { t.remove_prefix(1); } || requires(T& t) { t.subspan(1); } ||
               requires { typename T::view_interface; };

template <class T>
concept shared_pointer = requires(T& t) { t.use_count(); };

template <class T>
concept io_object = requires(T& t) { t.get_executor(); };

struct with_call_operator {
    void operator()();
};

template <class T>
struct with_second_call_operator : T, with_call_operator {};

/// The name is ambiguous exactly when `T` has a call operator too, even a generic one.
template <class T>
concept callable = std::is_class_v<T> && !std::is_final_v<T> && !std::is_polymorphic_v<T> &&
                   !requires { &with_second_call_operator<T>::operator(); };

}  // namespace shape
}  // namespace isolates::detail::sending
