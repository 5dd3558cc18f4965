#pragma once

#include <isolates/actors/core/notices.hpp>
#include <isolates/scheduler/config.hpp>

#include <boost/assert.hpp>

#include <cstdio>
#include <exception>
#include <string>
#include <string_view>
#include <type_traits>

#if defined(ISOLATES_WITH_STACKTRACE) && BOOST_VERSION >= 108500
#include <boost/stacktrace/stacktrace.hpp>
#endif

namespace isolates::detail {

/// The length of the character that `text` begins with. It is zero for a control character, and for
/// bytes that are no UTF-8.
/// @pre `text` is not empty.
ISOLATES_COLD std::size_t printable_length(std::string_view text) noexcept {
    BOOST_ASSERT(!text.empty());
    unsigned const lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) {
        return lead >= 0x20 && lead != 0x7f ? 1 : 0;
    }
    std::size_t const length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc0 || lead > 0xf4 || text.size() < length) {
        return 0;
    }
    unsigned code = lead & 0x7fU >> length;
    for (std::size_t i = 1; i < length; ++i) {
        unsigned const next = static_cast<unsigned char>(text[i]);
        if (next >> 6 != 2) {
            return 0;
        }
        code = code << 6 | (next & 0x3f);
    }
    unsigned const least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x1'0000;
    bool const is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least && code <= 0x10'ffff && !is_surrogate ? length : 0;
}

/// Users' text made fit for one line of a log: about `longest` bytes of it at most, with control
/// characters and whatever is no UTF-8 spelled out.
ISOLATES_COLD std::string printable(std::string_view text, std::size_t longest = 1000) {
    std::string shown;
    std::size_t at = 0;
    while (at < text.size() && at < longest) {
        if (std::size_t const length = printable_length(text.substr(at))) {
            shown.append(text.data() + at, length);
            at += length;
        } else {
            char escape[8];
            std::snprintf(escape, sizeof escape, "\\x%02x", static_cast<unsigned char>(text[at++]));
            shown += escape;
        }
    }
    return at < text.size() ? shown + "..." : shown;
}

/// How diagnostics refer to an isolate.
ISOLATES_COLD std::string describe_isolate(isolate_id id, std::string_view name) {
    std::string text = "isolate " + std::to_string(id);
    if (!name.empty()) {
        text.append(" \"").append(printable(name)).append("\"");
    }
    return text;
}

/// What follows the isolate in a diagnostic of its error. It may be empty.
ISOLATES_COLD std::string describe_handling(error_notice const& error) {
    return error.message_type.empty() ? "" : " while handling " + printable(error.message_type);
}

ISOLATES_COLD std::string describe_exception(std::exception_ptr const& thrown) {
    try {
        std::rethrow_exception(thrown);
    } catch (std::exception const& standard) {
        return standard.what();
    } catch (...) {
        return "an exception that is no std::exception";
    }
}

/// Gives the stack at which the exception being handled was thrown. It is set at run time, so that
/// translation units built with and without Boost.Stacktrace agree on all inline code.
ISOLATES_VISIBLE inline constinit std::add_pointer_t<std::string()> stack_of_current_exception{};

#if defined(ISOLATES_WITH_STACKTRACE) && BOOST_VERSION >= 108500
inline bool const stacks_are_known = (stack_of_current_exception = [] {
    return to_string(boost::stacktrace::stacktrace::from_current_exception());
});
#endif

}  // namespace isolates::detail
