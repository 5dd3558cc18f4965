#pragma once

#include <isolates/transport/protocol/detail/frames.hpp>
#include <isolates/transport/streams/detail/url.hpp>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace isolates::detail {

/// `tls://[NAME@]HOST:PORT` or `unix://PATH`.
struct node_address {
    /// Throws `system_error` with `bad_address`.
    static node_address parse(std::string const& given) {
        constexpr std::string_view unix_scheme = "unix://";
        constexpr std::string_view tls_scheme = "tls://";
        std::string const url = boost::trim_copy(given);
        bool const is_text = url.find('\0') == std::string::npos;

        if (is_text && boost::istarts_with(url, unix_scheme) && url.size() > unix_scheme.size()) {
            return {.path = url.substr(unix_scheme.size())};
        }
        if (is_text && boost::istarts_with(url, tls_scheme)) {
            std::string_view rest = std::string_view(url).substr(tls_scheme.size());
            rest.remove_suffix(rest.ends_with('/') ? 1 : 0);
            std::size_t const at = rest.rfind('@');
            host_and_port const place(at != rest.npos ? rest.substr(at + 1) : rest);
            if (place.is_well_formed && place.port) {
                return {
                    {}, std::string(rest, 0, at != rest.npos ? at : 0), place.host, *place.port};
            }
        }
        throw_transport_error(transport_error::bad_address);
    }

    bool is_unix() const noexcept { return !path.empty(); }

    std::string url() const {
        return is_unix() ? "unix://" + path : "tls://" + join_host_and_port(host, port);
    }

    std::string path{};
    std::string name{};
    std::string host{};
    std::uint16_t port = 0;
};

}  // namespace isolates::detail
