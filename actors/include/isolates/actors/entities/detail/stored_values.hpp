// States, messages and replies as the bytes that a store keeps.
#pragma once

#include <isolates/actors/entities/entity_store.hpp>
#include <isolates/serialization/wire.hpp>

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace isolates::detail::hosting {

inline constexpr wire::limits stored_limits{.message_size = stored::max_value_size};

inline std::string text_of(wire::buffer const& bytes) {
    return {reinterpret_cast<char const*>(bytes.data()), bytes.size()};
}

inline std::span<std::byte const> bytes_of(std::string const& text) noexcept {
    return std::as_bytes(std::span(text));
}

template <class T>
stored::value to_stored(T const& value) {
    wire::buffer bytes;
    wire::encode(value, bytes, stored_limits);
    if constexpr (wire_message<T>) {
        return {std::string(wire::name_of<T>), text_of(bytes)};
    } else {
        return {};  // `encode` has given the compile error.
    }
}

/// Strictly, since what was skipped would be missing from the next commit.
template <class T>
T from_stored(stored::value const& value) {
    auto decoded = wire::decode_strict<T>(bytes_of(value.bytes));
    if (!decoded) {
        throw std::runtime_error("the stored \"" + value.type +
                                 "\" does not fit this program: " + decoded.error().message());
    }
    return std::move(*decoded);
}

/// A reply is stored after the wire name of its request, or an empty text if that has none. So an
/// id that is used again for another type of request is noticed.
template <class M>
constexpr std::string_view request_label() {
    if constexpr (wire_message<M>) {
        return wire::name_of<M>;
    } else {
        return {};
    }
}

template <class M>
concept has_storable_reply =
    std::is_void_v<typename M::reply_type> || wire::encodable<typename M::reply_type>;

/// `reply` is null if its type is `void`.
template <class M>
std::string reply_to_stored([[maybe_unused]] typename M::reply_type const* reply) {
    wire::buffer bytes;
    wire::writer out(bytes, stored_limits);
    out.write(request_label<M>());
    if constexpr (!std::is_void_v<typename M::reply_type>) {
        out.write(*reply);
    }
    return text_of(bytes);
}

/// Returns whether `stored` was a reply to an `M`.
template <class M>
bool reply_from_stored(std::string const& stored, [[maybe_unused]] typename M::reply_type* reply) {
    try {
        wire::reader in(bytes_of(stored), wire::limits{});
        std::string_view label;
        in.read(label);
        if constexpr (!std::is_void_v<typename M::reply_type>) {
            in.read(*reply);
        }
        return label == request_label<M>() && in.rest().empty();
    } catch (boost::system::system_error const&) {
        return false;
    }
}

}  // namespace isolates::detail::hosting
