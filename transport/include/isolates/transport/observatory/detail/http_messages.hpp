// A request and its response, as all but the server see them.
#pragma once

#include <isolates/scheduler/time.hpp>
#include <isolates/transport/streams/detail/url.hpp>

#include <boost/beast/http/status.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <locale>
#include <map>
#include <optional>
#include <ostream>  // Beast 1.81 uses it in status.hpp, and does not include it.
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>

namespace isolates::detail::observing {

using status = boost::beast::http::status;

/// Ends a request with a status and one sentence.
class http_error : public std::runtime_error {
public:
    http_error(status given, std::string const& why) : std::runtime_error(why), code(given) {}

    status code;
};

/// Empty unless all of `text` is a number. Apple's library has no `from_chars` for a `double`.
inline std::optional<double> parse_decimal(std::string const& text) {
    std::istringstream in(text);
    in.imbue(std::locale::classic());
    double number = 0;
    in >> std::noskipws >> number;
    return in && in.eof() ? std::optional(number) : std::nullopt;
}

/// A request's path and parameters. Whatever is malformed throws `http_error`.
class request_target {
public:
    explicit request_target(std::string_view text) : path(take_until(text, '?')) {
        while (!text.empty()) {
            std::string_view pair = take_until(text, '&');
            std::string_view const name = take_until(pair, '=');
            parameters_[decode(name)] = decode(pair);
        }
    }

    /// Empty if the parameter is missing.
    std::string text(std::string const& name) const {
        auto const found = parameters_.find(name);
        return found != parameters_.end() ? found->second : std::string();
    }

    template <class Number>
    std::optional<Number> number(std::string const& name, Number most) const {
        std::string const given = text(name);
        std::optional<Number> parsed;
        if constexpr (std::is_floating_point_v<Number>) {
            parsed = parse_decimal(given);
        } else {
            parsed = parse_number<Number>(given);
        }
        if (!given.empty() && !(parsed && *parsed >= Number{} && *parsed <= most)) {
            throw http_error(status::bad_request,
                             name + " must be a number from 0 to " +
                                 std::to_string(static_cast<std::uint64_t>(most)));
        }
        return parsed;
    }

    /// The enumerator whose place in `names` the parameter has.
    template <class Enum>
    std::optional<Enum> choice(std::string const& name, auto const& names) const {
        std::string const given = text(name);
        if (given.empty()) {
            return std::nullopt;
        }
        std::string known;
        for (std::size_t i = 0; i < names.size(); ++i) {
            if (names[i] == given) {
                return static_cast<Enum>(i);
            }
            known.append(" ").append(names[i]);
        }
        throw http_error(status::bad_request, name + " must be one of:" + known);
    }

    std::string path;

private:
    /// Removes the separator too.
    static std::string_view take_until(std::string_view& text, char separator) noexcept {
        std::string_view const taken = text.substr(0, text.find(separator));
        text.remove_prefix(std::min(text.size(), taken.size() + 1));
        return taken;
    }

    static std::string decode(std::string_view text) {
        std::string spaced(text);
        std::ranges::replace(spaced, '+', ' ');
        percent_decoded const plain(spaced);
        if (!plain.is_well_formed) {
            throw http_error(status::bad_request, "a % needs two hexadecimal digits");
        }
        return plain.text;
    }

    std::map<std::string, std::string> parameters_;
};

struct http_request {
    std::string method;
    request_target target;
    std::string host;
    std::optional<std::string> origin;
    std::string authorization;
    std::string local_address;  ///< The one that it came to.
};

struct http_response {
    status code = status::ok;
    std::string type = "text/plain; charset=utf-8";
    std::string body{};
    std::map<std::string, std::string> headers{};
};

/// The server calls `finish` once `delay` has passed, unless the client has left by then.
struct delayed_response {
    duration delay{};
    std::function<http_response()> finish;
};

using http_answer = std::variant<http_response, delayed_response>;

}  // namespace isolates::detail::observing
