// What a device may say. One source file of the program must include <boost/json/src.hpp>.
#pragma once

#include <boost/json.hpp>

#include <cstdint>
#include <string>
#include <variant>

namespace telemetry {

constexpr std::size_t line_limit = 256;

struct hello {
    std::string device;
};

struct reading {
    std::int64_t number;
    double celsius;

    bool operator==(reading const&) const = default;
};

struct bad_line {
    std::string reason;
};

using line = std::variant<hello, reading, bad_line>;

inline line parse(std::string const& text) {
    boost::system::error_code malformed;
    boost::json::value parsed = boost::json::parse(text, malformed);
    if (malformed || !parsed.is_object()) {
        return bad_line{"not a JSON object"};
    }

    boost::json::object& fields = parsed.get_object();
    if (fields.contains("hello")) {
        auto const* const name = fields["hello"].if_string();  // It becomes a part of a topic.
        if (name == nullptr || name->empty() ||
            name->find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != name->npos) {
            return bad_line{"a name has only small letters, digits and hyphens"};
        }
        return hello{name->c_str()};
    }

    if (!fields["number"].is_int64() || !fields["celsius"].is_number()) {
        return bad_line{"a reading has an integer 'number' and a numeric 'celsius'"};
    }
    return reading{fields["number"].get_int64(), fields["celsius"].to_number<double>()};
}

}  // namespace telemetry
