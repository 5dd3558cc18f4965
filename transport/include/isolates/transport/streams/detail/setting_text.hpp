// Keys, names and paths, as they come from files and from the environment.
#pragma once

#include <isolates/actors/core/detail/text.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace isolates::detail {

/// `text` without what can't be seen at its ends: white space, zeros, and UTF-8's byte-order mark,
/// no-break space and zero-width space.
inline std::string_view without_blanks(std::string_view text) noexcept {
    using namespace std::string_view_literals;
    constexpr std::array blanks{" "sv,  "\t"sv, "\n"sv,           "\r"sv,       "\v"sv,
                                "\f"sv, "\0"sv, "\xEF\xBB\xBF"sv, "\xC2\xA0"sv, "\xE2\x80\x8B"sv};
    for (std::size_t before = 0; std::exchange(before, text.size()) != text.size();) {
        for (std::string_view const each : blanks) {
            text.remove_prefix(text.starts_with(each) ? each.size() : 0);
            text.remove_suffix(text.ends_with(each) ? each.size() : 0);
        }
    }
    return text;
}

/// The same, and without the quotes around it that some readers of `.env` files leave.
inline std::string clean_setting(std::string_view text) {
    text = without_blanks(text);
    while (text.size() >= 2 && text.front() == text.back() &&
           (text.front() == '"' || text.front() == '\'')) {
        text = without_blanks(text.substr(1, text.size() - 2));
    }
    return std::string(text);
}

/// How an error refers to a file of credentials. Errors end up in logs, so one that may be the
/// secret itself, given in place of its path, is not repeated.
inline std::string quote_path(std::string const& path) {
    constexpr std::ptrdiff_t shortest_secret = 32;  // In Base64, Base32 or hexadecimal.
    auto const may_be_encoded = [](char each, bool) {
        return std::isalnum(static_cast<unsigned char>(each)) != 0 || each == '+' || each == '/';
    };
    bool const has_encoded_part = std::search_n(path.begin(), path.end(), shortest_secret, true,
                                                may_be_encoded) != path.end();

    std::error_code ignored;
    std::filesystem::path const folder = std::filesystem::path(path).parent_path();
    bool const is_in_a_folder =
        folder.has_relative_path() && std::filesystem::is_directory(folder, ignored);
    return has_encoded_part && !is_in_a_folder
               ? "(not shown: it looks like a file's content, and must be its path)"
               : '"' + printable(path) + '"';
}

}  // namespace isolates::detail
