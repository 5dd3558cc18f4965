#pragma once

#include <isolates/transport/protocol/detail/frames.hpp>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/http.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace isolates::detail {

/// `tls://[NAME@]HOST:PORT` or `unix://PATH`.
struct node_address {
    /// Throws `system_error` with `bad_address`.
    static node_address parse(std::string const& given) {
        constexpr std::string_view unix_scheme = "unix://";
        std::string const url = boost::trim_copy(given);
        node_address parsed;
        if (url.find('\0') != std::string::npos) {
            throw_transport_error(transport_error::bad_address);
        } else if (boost::istarts_with(url, unix_scheme) && url.size() > unix_scheme.size()) {
            parsed.path = url.substr(unix_scheme.size());
        } else if (!boost::istarts_with(url, "tls://") || !parsed.parse_tls(url)) {
            throw_transport_error(transport_error::bad_address);
        }
        return parsed;
    }

    bool is_unix() const noexcept { return !path.empty(); }

    /// @pre `!is_unix()`
    std::uint16_t port_number() const { return static_cast<std::uint16_t>(std::stoul(port)); }

    std::string url() const {
        bool const needs_brackets = host.find(':') != std::string::npos;
        return is_unix() ? "unix://" + path
                         : "tls://" + (needs_brackets ? '[' + host + ']' : host) + ':' + port;
    }

    std::string path{};
    std::string name{};
    std::string host{};
    std::string port{};

private:
    bool parse_tls(std::string const& url) {
        enum part { user, server, service, rest, count };
        char* parts[count] = {};
        bool const is_url =
            OSSL_parse_url(url.c_str(), nullptr, &parts[user], &parts[server], &parts[service],
                           nullptr, &parts[rest], nullptr, nullptr) == 1;
        if (!is_url) {
            ERR_clear_error();
            return false;
        }
        name = parts[user];
        host = boost::trim_copy_if(std::string(parts[server]), boost::is_any_of("[]"));
        port = parts[service];
        for (char* const each : parts) {
            OPENSSL_free(each);
        }

        // OpenSSL supplies a port and a path where the URL has none.
        return !host.empty() && (url.ends_with(':' + port) || url.ends_with(':' + port + '/'));
    }
};

}  // namespace isolates::detail
