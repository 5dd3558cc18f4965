#pragma once

#include <isolates/scheduler/config.hpp>
#include <isolates/serialization/detail/enum_category.hpp>

#include <boost/system/error_code.hpp>

#include <type_traits>

namespace isolates {

/// Why a node could not join a cluster, or a link in one was disconnected.
enum class cluster_error {
    bad_address = 1,  ///< A server's URL is not one that NATS takes.
    bad_file,         ///< A file of credentials or certificates can't be used.
    no_server,        ///< No NATS server could be reached.
    not_authorized,   ///< The server has refused the credentials.
    not_permitted,    ///< The user may not publish or subscribe to the cluster's subjects.
    tls_failed,       ///< The server's certificate is not trusted, or it has refused ours.
    server_lost,      ///< The connection to the server has ended, or fallen silent.
    message_lost,     ///< The broker has lost, repeated or reordered a part of a link's bytes.
};

namespace detail {

inline char const* describe_cluster_error(int code) noexcept {
    switch (static_cast<cluster_error>(code)) {
    case cluster_error::bad_address:
        return "a server's address must be [nats:// or tls://][USER:PASSWORD@ or "
               "TOKEN@]HOST[:PORT], with commas between servers";
    case cluster_error::bad_file:
        return "a file of NATS credentials or certificates can't be used";
    case cluster_error::no_server:
        return "no NATS server could be reached";
    case cluster_error::not_authorized:
        return "the NATS server refused the credentials";
    case cluster_error::not_permitted:
        return "the NATS user may not publish and subscribe to the cluster's subjects";
    case cluster_error::tls_failed:
        return "TLS with the NATS server failed";
    case cluster_error::server_lost:
        return "the connection to the NATS server was lost";
    case cluster_error::message_lost:
        return "a message was lost or repeated on its way through the broker";
    }
    return nullptr;
}

ISOLATES_VISIBLE inline constexpr enum_category the_cluster_category{
    0x2b6d'91f7'48ce'03a5ULL, "isolates.cluster", &describe_cluster_error};

}  // namespace detail

inline boost::system::error_category const& cluster_category() noexcept {
    return detail::the_cluster_category;
}

inline boost::system::error_code make_error_code(cluster_error code) noexcept {
    return {static_cast<int>(code), cluster_category()};
}

}  // namespace isolates

template <>
struct boost::system::is_error_code_enum<isolates::cluster_error> : std::true_type {};
