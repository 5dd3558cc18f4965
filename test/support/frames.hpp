// Link frames, built by hand from docs/link-protocol.md, for peers that don't keep to it.
#pragma once

#include <isolates/serialization/wire.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

namespace frames {

using id = std::array<std::byte, 16>;

template <class... Values>
std::string values(Values const&... each) {
    isolates::wire::buffer bytes;
    [[maybe_unused]] isolates::wire::writer out(bytes, {});
    (out.write(each), ...);
    return {reinterpret_cast<char const*>(bytes.data()), bytes.size()};
}

inline std::string little_endian(std::size_t number, int bytes) {
    std::string written;
    for (; bytes > 0; --bytes, number >>= 8U) {
        written += static_cast<char>(number & 0xffU);
    }
    return written;
}

inline std::string frame(int kind, std::string const& body = {}) {
    return static_cast<char>(kind) + little_endian(body.size(), 3) + body;
}

inline std::string hello(unsigned version = 1, long link = 2) {
    std::tuple const limits(64 << 20, 100, 256 << 20);
    std::tuple const self(std::string("mock"), std::string(), id{std::byte{1}},
                          id{static_cast<std::byte>(link)}, limits, 1'000);
    return frame(1, values(std::string_view("isolates.link"), version, self));
}

/// A message without attachments, for the port `to`, or else for the name.
template <class M>
std::string message(id const& to, std::string_view name, M const& content) {
    std::string const payload = values(content);
    return frame(33,
                 little_endian(payload.size(), 4) + payload + values(0, to, name, M::wire_name));
}

}  // namespace frames
