#pragma once

#include <isolates/actors/ports/request.hpp>

#include <array>
#include <cstddef>
#include <type_traits>

namespace isolates {

template <class... Ms>
struct messages;

namespace detail {

/// A list of message types that has no interface among them. A function that takes one also takes
/// any `messages<...>`, and deduces the types that it stands for.
template <class... Ms>
struct flat_list {
    static_assert(sizeof...(Ms) <= 256, "isolates: a port or an actor takes at most 256 message "
                                        "types; group some in a std::variant");

    static constexpr std::size_t size = sizeof...(Ms);

    template <template <class...> class Template>
    using apply = Template<Ms...>;
};

inline constexpr std::size_t no_index = ~std::size_t{0};

/// The position of the only true flag, or `no_index`.
template <std::size_t Count>
constexpr std::size_t only_match(std::array<bool, Count> const& flags) noexcept {
    std::size_t found = no_index;
    for (std::size_t i = 0; i < Count; ++i) {
        if (flags[i]) {
            if (found != no_index) {
                return no_index;
            }
            found = i;
        }
    }
    return found;
}

template <std::size_t Index, class M>
struct indexed {
    static constexpr std::size_t index = Index;
    using type = M;
};

/// Looks types and positions up by overload resolution, which is quick also in long lists.
template <class Indices, class... Ms>
struct index_table;

template <std::size_t... Indices, class... Ms>
struct index_table<std::index_sequence<Indices...>, Ms...> : indexed<Indices, Ms>... {};

template <class... Ms>
using table_of = index_table<std::index_sequence_for<Ms...>, Ms...>;

template <class M, std::size_t Index>
indexed<Index, M> find_type(indexed<Index, M> const*);

template <std::size_t Index, class M>
indexed<Index, M> find_index(indexed<Index, M> const*);

template <class M, class... Ms>
using entry_of = decltype(detail::find_type<M>(static_cast<table_of<Ms...>*>(nullptr)));

template <class M, class... Ms>
concept one_of = requires { typename entry_of<M, Ms...>; };

template <class M>
inline constexpr bool is_interface = false;

template <class... Ms>
inline constexpr bool is_interface<messages<Ms...>> = true;

/// `List` with the types that `Added` stand for, except those that it has.
template <class List, class... Added>
struct extended {
    using type = List;
};

template <class... Ms, class First, class... Rest>
struct extended<flat_list<Ms...>, First, Rest...>
    : extended<std::conditional_t<one_of<First, Ms...>, flat_list<Ms...>, flat_list<Ms..., First>>,
               Rest...> {};

template <class... Ms, class... Inner, class... Rest>
struct extended<flat_list<Ms...>, messages<Inner...>, Rest...>
    : extended<flat_list<Ms...>, Inner..., Rest...> {};

template <class... Ms>
struct flattened {
    using type = flat_list<Ms...>;
};

template <class... Ms>
    requires(is_interface<Ms> || ...)
struct flattened<Ms...> : extended<flat_list<>, Ms...> {};

/// The types that `Ms` stand for, in the order that they first appear.
template <class... Ms>
using flatten = typename flattened<Ms...>::type;

/// The position of `M`, or `no_index`.
template <class M, class... Ms>
constexpr std::size_t index_in(flat_list<Ms...>) noexcept {
    if constexpr (one_of<M, Ms...>) {
        return entry_of<M, Ms...>::index;
    } else {
        return no_index;
    }
}

template <class Part, class Whole>
inline constexpr bool is_subset = false;

template <class... Part, class... Whole>
inline constexpr bool is_subset<flat_list<Part...>, flat_list<Whole...>> =
    (one_of<Part, Whole...> && ...);

template <class T>
using unwrapped_request = typename message_traits<T>::message_type;

template <class From, class To>
concept converts_without_loss = std::is_convertible_v<From, To> && requires(From&& from) {
    To{static_cast<From&&>(from)};
} && !(std::is_same_v<To, bool> && !std::is_same_v<std::remove_cvref_t<From>, bool>);

/// Which of a port's types an `Argument` is sent as: its own, that of the request that it is, or
/// the only one that it converts to without loss.
template <class Argument, class... Ms>
constexpr auto choose_message(flat_list<Ms...>) {
    using plain = std::remove_cvref_t<Argument>;
    if constexpr (one_of<plain, Ms...>) {
        return entry_of<plain, Ms...>{};
    } else if constexpr (one_of<unwrapped_request<plain>, Ms...>) {
        return entry_of<unwrapped_request<plain>, Ms...>{};
    } else {
        constexpr std::size_t index =
            only_match(std::array<bool, sizeof...(Ms)>{converts_without_loss<Argument, Ms>...});
        static_assert(index != no_index,
                      "isolates: this port or actor does not take that type of message; send one "
                      "of its own types, or add this one to them");
        return decltype(detail::find_index<index>(static_cast<table_of<Ms...>*>(nullptr))){};
    }
}

/// Calls `visit(indexed<index, M>)` for the type at `index`.
template <class Visit, std::size_t... Indices, class... Ms>
void visit_index(index_table<std::index_sequence<Indices...>, Ms...> const*, std::size_t index,
                 Visit&& visit) {
    static_cast<void>(((index == Indices && (visit(indexed<Indices, Ms>{}), true)) || ...));
}

template <class... Ms, class Visit>
void visit_message(flat_list<Ms...>, std::size_t index, Visit&& visit) {
    visit_index(static_cast<table_of<Ms...>*>(nullptr), index, visit);
}

}  // namespace detail

/// The types that an actor handles: `using messages = iso::messages<add, total>;`.
///
/// A `messages<...>` inside this or any other list of message types, such as a port's, stands for
/// its own types. So an interface is one alias. A type that comes again counts only the first time.
template <class... Ms>
struct messages : detail::flatten<Ms...> {};

}  // namespace isolates
