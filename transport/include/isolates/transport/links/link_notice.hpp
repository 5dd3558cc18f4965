#pragma once

#include <boost/system/error_code.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace isolates {

enum class link_state : std::uint8_t {
    connected,     ///< Messages flow.
    disconnected,  ///< Some may have been lost, and none flow until it is connected again.
    closed,        ///< It has ended for good, and so have its ports.
};

/// What a link's state listener is sent. It follows the last message of a connection, and comes
/// before the first of the next.
struct link_notice {
    static constexpr std::string_view wire_name = "isolates.link_notice";

    std::string peer{};  ///< The other node's name.
    link_state state = link_state::connected;
    boost::system::error_code cause{};  ///< Of a disconnection. Clear if the peer said goodbye.
    bool peer_has_restarted = false;    ///< It is connected to a new incarnation of that node.

    bool operator==(link_notice const&) const = default;
};

}  // namespace isolates
