// The optional parts of a message frame, which docs/link-protocol.md specifies.
//
// They follow the address, where release 1.0.0 has stopped reading, so the two ends negotiate
// nothing. Each is its number and a struct, which a receiver can skip without knowing it.
#pragma once

#include <isolates/transport/protocol/detail/frames.hpp>

#include <cstdint>
#include <tuple>

namespace isolates::detail {

/// A receiver skips an even one that it does not know, and refuses the message for an odd one.
enum class attribute : std::uint32_t {
    type = 1,        ///< Stands in for the type in the address, so that 1.0.0 refuses the message.
    request_id = 3,  ///< The position of a caller among the attachments, and its id.
    context = 4,     ///< The named context values.
};

constexpr bool is_required(attribute kind) noexcept {
    return static_cast<std::uint32_t>(kind) % 2 != 0;
}

/// The encoded attributes of a message that is being sent.
class outgoing_attributes {
public:
    template <class... Fields>
    void add(attribute kind, Fields const&... fields) {
        append_values(bytes_, kind, std::tie(fields...));
        has_required_ = has_required_ || is_required(kind);
    }

    byte_span bytes() const noexcept { return bytes_.bytes(); }

    bool has_required() const noexcept { return has_required_; }

private:
    wire::buffer bytes_;
    bool has_required_ = false;
};

/// Reads the struct that follows an attribute's number, and skips any further fields of it.
template <class... Fields>
std::tuple<Fields...> read_fields(body_reader& body) {
    return body.next<std::tuple<Fields...>>();
}

}  // namespace isolates::detail
