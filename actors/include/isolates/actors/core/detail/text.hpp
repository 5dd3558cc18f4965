#pragma once

#include <isolates/actors/core/notices.hpp>
#include <isolates/scheduler/config.hpp>

#include <cstdio>
#include <exception>
#include <string>
#include <string_view>
#include <type_traits>

#if defined(ISOLATES_WITH_STACKTRACE) && BOOST_VERSION >= 108500
#include <boost/stacktrace/stacktrace.hpp>
#endif

namespace isolates::detail {

/// Users' text made fit for one line of a log: bounded, and with control characters spelled out.
ISOLATES_COLD std::string printable(std::string_view text) {
    constexpr std::size_t longest = 1000;
    std::string shown;
    for (char const letter : text.substr(0, longest)) {
        auto const byte = static_cast<unsigned char>(letter);
        if (byte >= 0x20 && byte != 0x7f) {
            shown += letter;
        } else {
            char escape[8];
            std::snprintf(escape, sizeof escape, "\\x%02x", byte);
            shown += escape;
        }
    }
    return text.size() > longest ? shown + "..." : shown;
}

/// How diagnostics refer to an isolate.
ISOLATES_COLD std::string describe_isolate(isolate_id id, std::string_view name) {
    std::string text = "isolate " + std::to_string(id);
    if (!name.empty()) {
        text.append(" \"").append(printable(name)).append("\"");
    }
    return text;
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
