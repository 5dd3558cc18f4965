#pragma once

#include <isolates/actors/core/notices.hpp>
#include <isolates/scheduler/config.hpp>

#include <stdexcept>
#include <string>

namespace isolates {

/// Says that the isolate of a computation ended before the function had returned or thrown.
///
/// If an uncaught error elsewhere in that isolate ended it, `what()` is the text of that error.
class ISOLATES_VISIBLE remote_error : public std::runtime_error {
public:
    remote_error(exit_reason reason, std::string const& what, std::string const& stack = {})
        : std::runtime_error(what), stack_(stack), reason_(reason) {}

    /// `error` for an uncaught error, `killed`, or `normal` for an exit without a result.
    exit_reason reason() const noexcept { return reason_; }

    /// As `error_notice::stack`.
    char const* stack() const noexcept { return stack_.what(); }

private:
    std::runtime_error stack_;  // A text that can be copied without throwing.
    exit_reason reason_;
};

}  // namespace isolates
