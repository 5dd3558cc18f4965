#pragma once

#include <isolates/scheduler/config.hpp>
#include <isolates/serialization/detail/enum_category.hpp>

#include <boost/system/error_code.hpp>

#include <stdexcept>
#include <string>

namespace isolates {

/// Why a request or a wait failed. The numbers are part of the wire format.
enum class error {
    // The handler never ran.
    closed = 1,        ///< The port is closed, or its isolate has exited.
    full,              ///< The port has as many unhandled messages as its capacity allows.
    deadlock,          ///< Its target was waiting, directly or not, for the actor that made it.
    unknown_message,   ///< The port does not take that type.
    unknown_name,      ///< No open port has that name.
    name_taken,        ///< An open port has that name already.
    would_deadlock,    ///< A blocking call was made on a thread that runs isolates.
    not_serializable,  ///< The port is in another process, and the message can't leave this one.
    too_large,         ///< The message, or the reply, is past a limit of the link.
    undecodable,       ///< The other process has a different idea of the message or the reply.
    id_refused,        ///< The request has an id, which its handler or node would not see.
    circuit_open,      ///< A `circuit_breaker` has refused the call.
    load_failed,       ///< Its target's stored state could not be read.

    // The handler may have run.
    died = 32,        ///< The isolate ended before it replied.
    handler_threw,    ///< An exception left the handler.
    dropped,          ///< The request was destroyed without a reply.
    timed_out,        ///< No reply came in time.
    disconnected,     ///< The link to the other process is down, or was lost meanwhile.
    not_committed,    ///< It is certain that none of its changes was stored.
    outcome_unknown,  ///< Its changes may have been stored, all of them or none.
};

/// Thrown for a call that can't work where or when it was made. Its text says why.
class ISOLATES_VISIBLE usage_error : public std::logic_error {
public:
    explicit usage_error(std::string const& why) : std::logic_error("isolates: " + why) {}
};

namespace detail {

inline constexpr error no_error{};

inline char const* describe_error(int code) noexcept {
    switch (static_cast<error>(code)) {
    case error::closed:
        return "the port is closed";
    case error::full:
        return "the port is full";
    case error::deadlock:
        return "the request was part of a cycle of actors that wait for each other";
    case error::unknown_message:
        return "the port does not take that type of message";
    case error::unknown_name:
        return "no port has that name";
    case error::name_taken:
        return "another port has that name";
    case error::would_deadlock:
        return "blocking a thread that runs isolates could deadlock; use the async form";
    case error::not_serializable:
        return "the message can't be sent to another process; it needs a wire_name, and fields "
               "and a reply that can be encoded";
    case error::too_large:
        return "the message is too large or too deeply nested for the link";
    case error::undecodable:
        return "the message could not be decoded";
    case error::id_refused:
        return "the request has an id, which its target would ignore; that needs a handler that "
               "takes iso::request<M>, on a node later than 1.0.0";
    case error::circuit_open:
        return "the circuit breaker is open";
    case error::disconnected:
        return "the link to the other process is down";
    case error::load_failed:
        return "the target's stored state could not be read";
    case error::not_committed:
        return "the store has committed nothing of the request";
    case error::outcome_unknown:
        return "the store has not said whether it has committed the request";
    case error::died:
        return "the isolate ended first";
    case error::handler_threw:
        return "the handler threw an exception";
    case error::dropped:
        return "the request was dropped without a reply";
    case error::timed_out:
        return "the operation timed out";
    }
    return nullptr;
}

ISOLATES_VISIBLE inline constexpr enum_category the_error_category{0x9c41'7be2'05d3'a86fULL,
                                                                   "isolates", &describe_error};

[[noreturn]] ISOLATES_COLD void throw_usage_error(char const* subject, char const* complaint) {
    throw usage_error(std::string(subject) + ' ' + complaint);
}

}  // namespace detail

inline boost::system::error_category const& error_category() noexcept {
    return detail::the_error_category;
}

inline boost::system::error_code make_error_code(error code) noexcept {
    return {static_cast<int>(code), error_category()};
}

}  // namespace isolates

template <>
struct boost::system::is_error_code_enum<isolates::error> : std::true_type {};

namespace isolates::detail {

inline boost::system::error_code code_of(error outcome) noexcept {
    return outcome == no_error ? boost::system::error_code() : make_error_code(outcome);
}

}  // namespace isolates::detail
