// Encodes and decodes messages whose type is known only where their port was named.
#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/core/detail/receipt.hpp>
#include <isolates/actors/ports/messages.hpp>
#include <isolates/actors/ports/request.hpp>
#include <isolates/serialization/wire.hpp>

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace isolates::detail {

using envelope_reader = envelope_ptr (*)(wire::reader&, receipt);

/// Both functions are null for a message that can't leave its process.
struct message_codec {
    std::type_info const* content;
    std::string_view name{};
    void (*write)(wire::writer&, envelope&) = nullptr;
    envelope_reader read = nullptr;
};

template <class T>
void write_envelope(wire::writer& out, envelope& mail) {
    out.write(content_of<T>(mail));
}

template <class T>
envelope_ptr read_envelope(wire::reader& in, receipt owed) {
    envelope_ptr mail(new envelope_with_receipt<T>(std::move(owed)));
    in.read(content_of<T>(*mail));
    return mail;
}

template <class T>
message_codec codec_of_content(std::string_view name = {}) noexcept {
    return {&typeid(T), name, &write_envelope<T>, &read_envelope<T>};
}

template <class M>
concept crosses_links = wire_message<M> && wire::encodable<arrival<M>>;

template <class M>
message_codec codec_of_message() noexcept {
    if constexpr (crosses_links<M>) {
        return codec_of_content<arrival<M>>(wire::name_of<M>);
    } else {
        return {&typeid(arrival<M>)};
    }
}

/// Empty for a message that can't leave its process.
template <class M>
inline constexpr std::string_view name_on_links{};

template <crosses_links M>
inline constexpr std::string_view name_on_links<M> = wire::name_of<M>;

/// The compiler's trace names the `M` that fails.
template <class M, class... Ms>
constexpr void require_own_name() noexcept {
    constexpr std::string_view name = name_on_links<M>;
    static_assert(name.empty() || ((std::is_same_v<M, Ms> || name_on_links<Ms> != name) && ...),
                  "isolates: two types of this port have the same wire name, so a link can't tell "
                  "them apart; give each its own wire_name (wrap a port, a string or a number in a "
                  "struct), or use a send_port for one of them only");
}

/// The codecs of a port's types, in their order. They last for as long as the program.
template <class... Ms>
std::span<message_codec const> codecs_of(flat_list<Ms...>) noexcept {
    (require_own_name<Ms, Ms...>(), ...);
    static std::array<message_codec, sizeof...(Ms)> const all{codec_of_message<Ms>()...};
    return all;
}

template <class... Ms>
std::span<message_codec const> codecs_of() noexcept {
    return codecs_of(messages<Ms...>{});
}

template <class... Ms>
constexpr bool has_wire_message(flat_list<Ms...>) noexcept {
    return (wire_message<Ms> || ...);
}

}  // namespace isolates::detail
