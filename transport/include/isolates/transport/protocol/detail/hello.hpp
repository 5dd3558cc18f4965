#pragma once

#include <isolates/transport/link_limits.hpp>
#include <isolates/transport/protocol/detail/frames.hpp>
#include <isolates/transport/wire/detail/random_id.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace isolates::detail {

/// The first frame of a connection. The end that has dialled sends it, and the other answers.
struct hello {
    static constexpr std::string_view protocol = "isolates.link";
    static constexpr std::uint32_t version = 1;

    std::string name{};
    std::string wanted_name{};  ///< Of the peer. Empty for any.
    random_id node{};           ///< New each time that the node is made.
    random_id link{};           ///< New each time that the ports of an earlier link are forgotten.
    link_limits limits{};
    std::uint64_t heartbeat_ms = 0;  ///< Zero for none.
};

/// Throws `system_error` if `first` is a refusal, or not a hello that this version understands.
inline hello read_hello(frame const& first) {
    body_reader body(first.body);
    auto why = transport_error::incompatible_peer;
    try {
        if (first.kind == frame_kind::refusal) {
            auto const given = body.next<transport_error>();
            why = given != transport_error{} ? given : why;
        } else if (first.kind == frame_kind::hello && body.next<std::string>() == hello::protocol &&
                   body.next<std::uint32_t>() == hello::version) {
            if (auto peer = body.next<hello>(); peer.name.size() <= longest_name) {
                return peer;
            }
        }
    } catch (boost::system::system_error const&) {  // The peer is some other program.
    }
    throw_transport_error(why);
}

}  // namespace isolates::detail
