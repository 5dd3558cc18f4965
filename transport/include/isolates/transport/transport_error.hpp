#pragma once

#include <isolates/scheduler/config.hpp>
#include <isolates/serialization/detail/enum_category.hpp>

#include <boost/system/error_code.hpp>

#include <type_traits>

namespace isolates {

/// Why a link could not be made, or a process not started. The system's own failures, such as a
/// refused connection or a missing program, come with the system's codes.
enum class transport_error {
    bad_address = 1,    ///< The URL is not one that a node takes.
    no_credentials,     ///< TLS was asked of a node that has neither a key nor certificates.
    not_authenticated,  ///< The peer has another key, is not trusted, or does not trust this node.
    wrong_peer,         ///< The peer is trusted, but is not the node that was asked for.
    incompatible_peer,  ///< The peer speaks another protocol, or another version of this one.
    protocol_violated,  ///< The peer has sent what the protocol does not allow.
    peer_is_silent,     ///< The peer has sent nothing, not even a heartbeat, for too long.
    peer_is_not_reading,  ///< Too much that the peer has asked for is waiting to be sent.
    node_closed,          ///< This node has been shut down.

    not_a_child = 32,  ///< The program ended, or took too long, without calling `run_if_child`.
    unknown_entry,     ///< The program has no entry of that name.
    bad_arguments,     ///< The entry takes other arguments.
};

namespace detail {

inline char const* describe_transport_error(int code) noexcept {
    switch (static_cast<transport_error>(code)) {
    case transport_error::bad_address:
        return "the address must be tls://HOST:PORT, tls://NAME@HOST:PORT or unix://PATH";
    case transport_error::no_credentials:
        return "the node needs a key or certificates for that";
    case transport_error::not_authenticated:
        return "authentication failed: the key, the certificate or the user is not accepted";
    case transport_error::wrong_peer:
        return "the peer is not the node that was asked for";
    case transport_error::incompatible_peer:
        return "the peer speaks another protocol, or another version of it";
    case transport_error::protocol_violated:
        return "the peer broke the protocol";
    case transport_error::peer_is_silent:
        return "the peer has been silent for too long";
    case transport_error::peer_is_not_reading:
        return "the peer is not reading what it is sent";
    case transport_error::node_closed:
        return "the node has been shut down";
    case transport_error::not_a_child:
        return "the program did not start as a child; call run_if_child first in its main";
    case transport_error::unknown_entry:
        return "the program has no entry of that name";
    case transport_error::bad_arguments:
        return "the entry takes other arguments";
    }
    return nullptr;
}

ISOLATES_VISIBLE inline constexpr enum_category the_transport_category{
    0x5e17'c0d4'a93b'62f1ULL, "isolates.transport", &describe_transport_error};

}  // namespace detail

inline boost::system::error_category const& transport_category() noexcept {
    return detail::the_transport_category;
}

inline boost::system::error_code make_error_code(transport_error code) noexcept {
    return {static_cast<int>(code), transport_category()};
}

}  // namespace isolates

template <>
struct boost::system::is_error_code_enum<isolates::transport_error> : std::true_type {};
