#pragma once

#include <isolates/actors/ports/request.hpp>

#include <array>
#include <cstddef>
#include <type_traits>

namespace isolates {

/// The types that an actor handles: `using messages = iso::messages<add, total>;`.
template <class... Ms>
struct messages {
    static_assert(sizeof...(Ms) <= 256, "isolates: a port or an actor takes at most 256 message "
                                        "types; group some in a std::variant");
};

namespace detail {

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

template <class T>
using unwrapped_request = typename message_traits<T>::message_type;

template <class From, class To>
concept converts_without_loss = std::is_convertible_v<From, To> && requires(From&& from) {
    To{static_cast<From&&>(from)};
} && !(std::is_same_v<To, bool> && !std::is_same_v<std::remove_cvref_t<From>, bool>);

/// Which of a port's types an `Argument` is sent as: its own, that of the request that it is, or
/// the only one that it converts to without loss.
template <class Argument, class... Ms>
constexpr auto choose_message(messages<Ms...>) {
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
void visit_message(messages<Ms...>, std::size_t index, Visit&& visit) {
    visit_index(static_cast<table_of<Ms...>*>(nullptr), index, visit);
}

}  // namespace detail

}  // namespace isolates
