#pragma once

#include <isolates/serialization/detail/enum_category.hpp>

#include <boost/config.hpp>
#include <boost/system/error_code.hpp>
#include <boost/system/system_error.hpp>

#include <type_traits>

namespace isolates::wire {

/// Why a message could not be written or read.
enum class error {
    too_large = 1,     ///< Its bytes, or the memory or time that decoding takes, exceed the limit.
    too_deep,          ///< It is nested more deeply than the limit.
    not_serializable,  ///< It holds something that can't leave its process.
    truncated,         ///< The bytes end before the message does.
    malformed,         ///< No writer makes these bytes, or a `serialize` function refused them.
    wrong_kind,        ///< A value is of another kind than its field, such as text for a number.
    out_of_range,      ///< A number, a length or an alternative does not fit its field.
    wrong_name,        ///< The bytes hold another type of message.
    unknown_version,   ///< The bytes are in a later version of the format.
    unknown_field,     ///< A strict reader has met a field or a class version that it lacks.
};

}  // namespace isolates::wire

namespace isolates::detail::encoding {

inline char const* describe_wire_error(int code) noexcept {
    switch (static_cast<wire::error>(code)) {
    case wire::error::too_large:
        return "the message is too large";
    case wire::error::too_deep:
        return "the message is nested too deeply";
    case wire::error::not_serializable:
        return "the message holds something that can't leave its process";
    case wire::error::truncated:
        return "the message is cut short";
    case wire::error::malformed:
        return "the message is malformed";
    case wire::error::wrong_kind:
        return "a value is of another kind than its field";
    case wire::error::out_of_range:
        return "a value does not fit its field";
    case wire::error::wrong_name:
        return "the message is of another type";
    case wire::error::unknown_version:
        return "the message is in an unknown version of the wire format";
    case wire::error::unknown_field:
        return "the message has a field or a class version that this program does not know";
    }
    return nullptr;
}

BOOST_SYMBOL_VISIBLE inline constexpr enum_category the_error_category{
    0x5be0'37d1'c48a'92e6ULL, "isolates.wire", &describe_wire_error};

}  // namespace isolates::detail::encoding

namespace isolates::wire {

inline boost::system::error_category const& error_category() noexcept {
    return detail::encoding::the_error_category;
}

inline boost::system::error_code make_error_code(error code) noexcept {
    return {static_cast<int>(code), error_category()};
}

}  // namespace isolates::wire

template <>
struct boost::system::is_error_code_enum<isolates::wire::error> : std::true_type {};

namespace isolates::detail::encoding {

[[noreturn]] BOOST_NOINLINE inline void fail(wire::error why) {
    throw boost::system::system_error(why);
}

}  // namespace isolates::detail::encoding
