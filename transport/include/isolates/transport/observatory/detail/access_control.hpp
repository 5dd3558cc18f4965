// Who may ask. The token keeps out other users of the machine. The Host and the Origin keep out
// other sites' pages in the browser of one who has it, also those whose name resolves to this
// machine. Ports are not compared with ours, so that a tunnel works.
#pragma once

#include <isolates/actors/core/error.hpp>
#include <isolates/transport/observatory/detail/http_messages.hpp>

#include <boost/algorithm/string/trim.hpp>
#include <boost/beast/core/string.hpp>

#include <algorithm>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace isolates::detail::observing {

/// 128 random bits, in hexadecimal.
inline std::string random_secret() {
    std::random_device source;
    std::string secret(32, '0');
    std::ranges::generate(secret, [&] { return "0123456789abcdef"[source() % 16]; });
    return secret;
}

class access_control {
public:
    /// An empty `given` stands for a random token.
    access_control(std::string const& given, std::vector<std::string> const& hosts)
        : token(given.empty() ? random_secret() : boost::trim_copy(given)) {
        constexpr std::string_view safe_in_urls =
            "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
        if (token.size() < 16 || token.find_first_not_of(safe_in_urls) != std::string::npos) {
            throw_usage_error("observatory_options::token",
                              "needs at least 16 characters, all letters, digits or -._~");
        }
        for (std::string const& each : hosts) {
            hosts_.push_back(host_in(boost::trim_copy(each)));
        }
    }

    /// Throws `http_error` unless `asked` may come in.
    void check(http_request const& asked) const {
        if (!is_ours(host_and_port(asked.host).host, asked.local_address)) {
            throw http_error(status::forbidden,
                             "this host name is not in observatory_options::hosts");
        }
        if (asked.origin && *asked.origin != "http://" + asked.host &&
            *asked.origin != "https://" + asked.host) {
            throw http_error(status::forbidden, "pages of another origin may not ask");
        }
        if (!equals_in_constant_time(asked.target.text("token"), token) &&
            !equals_in_constant_time(bearer_token(asked.authorization), token)) {
            throw http_error(
                status::unauthorized,
                "the token is wrong or missing; use the address from observatory::url()");
        }
    }

    std::string const token;

private:
    /// Drops a port, and refuses what no `Host` would match.
    static std::string host_in(std::string_view entry) {
        bool const is_bare_v6 = !entry.starts_with('[') && std::ranges::count(entry, ':') > 1;
        std::string host = is_bare_v6 ? std::string(entry) : host_and_port(entry).host;
        if (host.empty() || entry.find_first_of("/*, \t\r\n") != entry.npos) {
            throw_usage_error("observatory_options::hosts",
                              "takes one name or address in each entry, such as shop.example, "
                              "with no scheme, path or wildcard");
        }
        return host;
    }

    /// The scheme's name may be in any case.
    static std::string_view bearer_token(std::string const& authorization) {
        std::string const scheme = "Bearer ";
        return boost::beast::iequals(authorization.substr(0, scheme.size()), scheme)
                   ? std::string_view(authorization).substr(scheme.size())
                   : std::string_view{};
    }

    bool is_ours(std::string const& host, std::string const& local_address) const {
        auto const is_host = [&](std::string const& ours) {
            return boost::beast::iequals(ours, host);
        };
        return is_host(local_address) || std::ranges::any_of(hosts_, is_host);
    }

    /// An early return would let a client find the token by timing, one character after another.
    static bool equals_in_constant_time(std::string_view given, std::string_view secret) noexcept {
        std::size_t differences = given.size() ^ secret.size();
        for (std::size_t i = 0; i < given.size(); ++i) {
            differences |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
        }
        return differences == 0;
    }

    std::vector<std::string> hosts_{"localhost", "127.0.0.1", "::1"};
};

}  // namespace isolates::detail::observing
