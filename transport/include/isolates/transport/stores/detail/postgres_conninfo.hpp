#pragma once

#include <libpq-fe.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace isolates::detail {

/// Throws if libpq can't parse `conninfo`, or would take a part of its password for another
/// setting. In both cases libpq's own errors would quote that part.
inline void check_conninfo(std::string const& conninfo) {
    std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> const settings(
        PQconninfoParse(conninfo.c_str(), nullptr), &PQconninfoFree);
    bool const is_uri =
        conninfo.starts_with("postgres://") || conninfo.starts_with("postgresql://");

    bool is_valid = settings != nullptr && conninfo.find('\0') == std::string::npos;
    for (auto const* each = settings.get(); is_valid && each->keyword != nullptr; ++each) {
        std::string_view const keyword = each->keyword;
        std::string_view const value = each->val != nullptr ? each->val : "";
        auto const has = [&](std::string_view part) { return value.find(part) != value.npos; };

        // An empty value swallows the next setting. In a URI, an unescaped `@` or `/` ends the
        // password early, and moves the rest into the host, the port or the database's name.
        bool const is_secret = keyword.ends_with("password");
        bool const is_place = keyword == "host" || keyword == "port" || keyword == "dbname";
        is_valid = is_secret || !(has("password=") || (is_uri && is_place && has("@")));
    }

    if (!is_valid) {
        throw std::runtime_error(
            "the connection string is malformed; it is not shown, for it may hold a password. "
            "Quote a value that is empty or has spaces, and in a URI escape `@` and `/` with `%`");
    }
}

}  // namespace isolates::detail
