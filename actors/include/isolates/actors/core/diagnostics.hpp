#pragma once

#include <isolates/actors/core/error.hpp>
#include <isolates/actors/core/notices.hpp>

#include <boost/core/demangle.hpp>

#include <string>
#include <typeinfo>

namespace isolates {

enum class diagnostic_kind {
    uncaught_error,  ///< An error that nobody listened for.
    dead_letters,    ///< A summary of undelivered messages, at most one a second.
    discarded_work,  ///< The runtime's destructor lost work of an isolate.
    cut_short,       ///< Shutdown destroyed a suspended coroutine.
    stuck_handler,   ///< Shutdown is waiting for a handler to return.
    restart,         ///< A supervised isolate has ended, and its supervisor is dealing with it.
    deadlock,        ///< Actors were waiting for each other, and one of their requests was failed.
    link,            ///< A link was lost or refused, and nobody was listening for that.
    left_pending,    ///< An Asio operation has outlasted its isolate, and keeps what it refers to.
    external,        ///< Something outside the process has failed, such as a database.
};

/// Something that went wrong, and that the runtime had nobody else to tell.
struct diagnostic {
    diagnostic_kind kind{};
    isolate_id id = 0;   ///< The isolate concerned, or zero.
    std::string text{};  ///< A sentence for people, on one line unless a stack follows it.
};

/// A message that was destroyed without being handled.
struct dead_letter {
    isolate_id target = 0;
    std::type_info const* type = &typeid(void);
    /// `closed` if the port was closed, `died` if the receiver ended with the message queued or the
    /// sender had been killed, `dropped` if the port had no handler, and `timed_out` for a request
    /// or a reply that nobody was waiting for any more. `send_or_drop` adds `full`.
    error reason = error::closed;

    /// These two are set for a message from another process that was not decoded, and whose `type`
    /// is `void` for that reason. They are the peer's text, made fit for a log.
    std::string wire_name{};
    std::string sender{};

    std::string type_name() const {
        return wire_name.empty() ? boost::core::demangle(type->name()) : wire_name;
    }
};

}  // namespace isolates
