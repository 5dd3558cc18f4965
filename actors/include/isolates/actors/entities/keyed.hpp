#pragma once

#include <isolates/actors/ports/request.hpp>
#include <isolates/serialization/wire/wire_message.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace isolates {

namespace detail::hosting {

template <class M>
inline constexpr auto keyed_letters = [] {
    constexpr std::string_view prefix = "isolates.keyed.";
    std::array<char, prefix.size() + wire::name_of<M>.size()> letters{};
    std::ranges::copy(wire::name_of<M>, std::ranges::copy(prefix, letters.begin()).out);
    return letters;
}();

template <class M>
inline constexpr std::string_view keyed_name{};

template <wire_message M>
inline constexpr std::string_view keyed_name<M>{keyed_letters<M>.data(), keyed_letters<M>.size()};

}  // namespace detail::hosting

/// A message with the key of the entity that it is for. See `entities::router`.
///
/// It is a request if `M` is one, and can cross a link if `M` can.
template <class M>
struct keyed {
    static constexpr std::string_view wire_name = detail::hosting::keyed_name<M>;

    std::string key{};
    M message;
};

template <request_message M>
struct keyed<M> {
    using reply_type = typename M::reply_type;

    static constexpr std::string_view wire_name = detail::hosting::keyed_name<M>;

    std::string key{};
    M message;
};

template <class M>
keyed(std::string, M) -> keyed<M>;

}  // namespace isolates
