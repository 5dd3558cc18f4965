// The addresses of NATS servers, as the official clients take them.
//
// libnats 3.4 is given only a host and a port: it would take an empty address for the local server,
// treat `tls://` as `nats://`, and leave a password percent-encoded.
#pragma once

#include <isolates/transport/cluster/cluster_error.hpp>
#include <isolates/transport/cluster/cluster_options.hpp>
#include <isolates/transport/streams/detail/url.hpp>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/system/system_error.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isolates::detail {

struct nats_server {
    /// Empty if `url` is not `[SCHEME://][USER:PASSWORD@ or TOKEN@]HOST[:PORT][/]`.
    static std::optional<nats_server> parse(std::string_view url) {
        nats_server server;
        if (std::size_t const end = url.find("://"); end != std::string_view::npos) {
            std::string const scheme = boost::to_lower_copy(std::string(url.substr(0, end)));
            if (scheme != "nats" && scheme != "tls") {
                return std::nullopt;
            }
            server.uses_tls = scheme == "tls";
            url.remove_prefix(end + 3);
        }
        if (std::size_t const end = url.rfind('@'); end != std::string_view::npos) {
            server.take_credentials(url.substr(0, end));
            url.remove_prefix(end + 1);
        }
        url.remove_suffix(url.ends_with('/') ? 1 : 0);

        host_and_port const place(url);
        server.certified_name = server.host = place.host;
        server.port = place.port.value_or(server.port);
        bool const is_valid =
            place.is_well_formed && server.port != 0 &&
            std::ranges::all_of(server.host, boost::is_alnum() || boost::is_any_of(".-_:%"));
        return is_valid ? std::optional(server) : std::nullopt;
    }

    /// Without credentials, and so fit for a log.
    std::string place() const { return join_host_and_port(host, port); }

    std::string host{};
    std::uint16_t port = 4222;
    bool uses_tls = false;
    std::string certified_name{};  ///< What its certificate must be for.
    std::string user{};
    std::string password{};
    std::string token{};

private:
    void take_credentials(std::string_view text) {
        if (std::size_t const colon = text.find(':'); colon != std::string_view::npos) {
            user = percent_decoded(text.substr(0, colon)).text;
            password = percent_decoded(text.substr(colon + 1)).text;
        } else {
            token = percent_decoded(text).text;
        }
    }
};

/// At least one. Throws `system_error` with `bad_address`.
inline std::vector<nats_server> parse_servers(cluster_options const& options) {
    std::vector<std::string> urls;
    boost::split(urls, options.servers, boost::is_any_of(",") || boost::is_space());
    std::erase(urls, "");
    if (urls.empty()) {
        throw boost::system::system_error(cluster_error::bad_address);
    }

    std::vector<nats_server> servers;
    bool uses_tls = !options.tls.authority.empty() || !options.tls.certificate.empty();
    for (std::string const& url : urls) {
        std::optional<nats_server> server = nats_server::parse(url);
        if (!server) {
            throw boost::system::system_error(cluster_error::bad_address);
        }
        if (server->user.empty() && server->token.empty()) {
            server->user = options.user;
            server->password = options.password;
            server->token = options.token;
        }
        uses_tls = uses_tls || server->uses_tls;
        servers.push_back(std::move(*server));
    }

    // A fail-over must not give up TLS.
    for (nats_server& each : servers) {
        each.uses_tls = uses_tls;
    }
    return servers;
}

}  // namespace isolates::detail
