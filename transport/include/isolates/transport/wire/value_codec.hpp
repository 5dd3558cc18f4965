// The codecs of `value` and `transferable_bytes`.
#pragma once

#include <isolates/actors/values/transferable_bytes.hpp>
#include <isolates/actors/values/value.hpp>
#include <isolates/serialization/wire.hpp>
#include <isolates/transport/wire/capability_codec.hpp>
#include <isolates/transport/wire/detail/value_graph.hpp>
#include <isolates/transport/wire/port_codec.hpp>

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace isolates {

/// Lists and maps that are shared, or form cycles, arrive so. A port inside crosses if it is a
/// `send_port<value>`; any other is `error::not_serializable`.
///
/// The functions are templates so that only a program that uses them compiles them.
template <>
struct wire::codec<value> {
    static constexpr std::string_view name = "isolates.value";

    template <std::same_as<value> Value>
    static void write(writer& out, Value const& whole) {
        auto const& inside = detail::access::inside(whole);
        detail::encoding::graph_writer<send_port<Value>>(out, inside.parts).write(inside.root);
    }

    template <std::same_as<value> Value>
    static void read(reader& in, Value& whole) {
        Value fresh;
        auto& inside = detail::access::inside(fresh);
        inside.root = detail::encoding::graph_reader<send_port<Value>>(in, inside.parts).read();
        whole = std::move(fresh);
    }
};

/// Encoding does not spend the handle. A spent one arrives spent, as it would inside a process.
template <>
struct wire::codec<transferable_bytes> {
    static constexpr std::string_view name = "isolates.transferable_bytes";

    static void write(writer& out, transferable_bytes const& handle) {
        out.write(detail::access::inside(handle));
    }

    static void read(reader& in, transferable_bytes& handle) {
        std::optional<std::span<std::byte const>> bytes;
        in.read(bytes);
        handle = bytes ? transferable_bytes(*bytes) : transferable_bytes();
    }
};

}  // namespace isolates
