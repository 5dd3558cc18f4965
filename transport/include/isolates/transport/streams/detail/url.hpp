// The parts of URLs that nodes, NATS servers and the observatory share. Boost.URL would be one more
// compiled library for each of them.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace isolates::detail {

/// Empty unless all of `text` is a `Number`.
template <class Number>
std::optional<Number> parse_number(std::string_view text, auto... base) noexcept {
    Number number{};
    char const* const first = text.data();
    char const* const end = first + text.size();
    auto const [stop, failure] = std::from_chars(first, end, number, base...);
    return stop == end && failure == std::errc{} ? std::optional(number) : std::nullopt;
}

/// `HOST[:PORT]`, split at the last colon. `[::1]:80` has the host `::1`.
struct host_and_port {
    explicit host_and_port(std::string_view text) {
        std::size_t const colon = text.ends_with(']') ? text.npos : text.rfind(':');
        std::string_view const name = text.substr(0, colon);
        bool const has_brackets = name.starts_with('[') && name.ends_with(']');

        host = has_brackets ? name.substr(1, name.size() - 2) : name;
        if (colon != text.npos) {
            port = parse_number<std::uint16_t>(text.substr(colon + 1));
        }
        is_well_formed = !host.empty() && (port || colon == text.npos) &&
                         host.find_first_of(has_brackets ? "[]/?#" : "[]/?#:") == host.npos;
    }

    std::string host;
    std::optional<std::uint16_t> port;  ///< Empty if it is missing, or is no port's number.
    bool is_well_formed;
};

inline std::string join_host_and_port(std::string const& host, std::uint16_t port) {
    return (host.find(':') != host.npos ? '[' + host + ']' : host) + ':' + std::to_string(port);
}

/// A percent sign without two hexadecimal digits stands for itself, and clears `is_well_formed`.
struct percent_decoded {
    explicit percent_decoded(std::string_view rest) {
        while (!rest.empty()) {
            auto const byte = rest.front() == '%' && rest.size() >= 3
                                  ? parse_number<unsigned char>(rest.substr(1, 2), 16)
                                  : std::nullopt;
            is_well_formed = is_well_formed && (byte || rest.front() != '%');
            text += byte ? static_cast<char>(*byte) : rest.front();
            rest.remove_prefix(byte ? 3 : 1);
        }
    }

    std::string text;
    bool is_well_formed = true;
};

}  // namespace isolates::detail
