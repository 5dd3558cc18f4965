// The syntax of topics and patterns, which is that of NATS's subjects.
#pragma once

#include <isolates/actors/core/error.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace isolates::detail::patterns {

inline constexpr std::string_view any_token = "*";
inline constexpr std::string_view any_tail = ">";

/// It bounds the depth of a recursion over the tokens.
inline constexpr std::size_t longest_topic = 1024;

enum class syntax { topic, pattern };

struct split_topic {
    std::string_view first;
    std::string_view rest;  ///< Empty after the last token.
};

inline split_topic split_first(std::string_view text) noexcept {
    std::size_t const dot = text.find('.');
    return {text.substr(0, dot), dot == std::string_view::npos ? "" : text.substr(dot + 1)};
}

inline bool is_blank_or_control(char letter) noexcept {
    return static_cast<unsigned char>(letter) <= ' ' || letter == '\x7f';
}

/// What is wrong with `text`, or null.
inline char const* fault_of(std::string_view text, syntax kind) noexcept {
    if (text.size() > longest_topic) {
        return "is longer than 1,024 bytes";
    }
    if (std::ranges::any_of(text, is_blank_or_control)) {
        return "has white space or a control character";
    }
    if (text.empty() || text.ends_with('.')) {
        return "has an empty token";
    }
    while (!text.empty()) {
        auto const [token, rest] = split_first(text);
        if (token.empty()) {
            return "has an empty token";
        }
        if (kind == syntax::topic && (token == any_token || token == any_tail)) {
            return "has a wildcard, which only a pattern may have";
        }
        if (token == any_tail && !rest.empty()) {
            return "has a '>' that is not its last token";
        }
        text = rest;
    }
    return nullptr;
}

inline void require_valid(std::string_view text, syntax kind) {
    constexpr std::size_t most_shown = 80;
    if (char const* const fault = fault_of(text, kind)) {
        std::string shown(text.substr(0, most_shown));
        std::ranges::replace_if(shown, is_blank_or_control, ' ');
        throw usage_error((kind == syntax::topic ? "the topic \"" : "the pattern \"") + shown +
                          "\" " + fault);
    }
}

}  // namespace isolates::detail::patterns
