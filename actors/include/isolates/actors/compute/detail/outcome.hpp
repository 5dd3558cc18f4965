// How a computation's result or exception travels back, in the envelope of an ordinary reply.
#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/compute/detail/boost_fix.hpp>
#include <isolates/actors/compute/remote_error.hpp>

#include <boost/system/system_error.hpp>

#include <exception>
#include <utility>

namespace isolates::detail {

/// The `index` of an envelope that holds an `exception_ptr` in place of a result.
inline constexpr std::uint8_t holds_exception = 1;

/// Answers with `thrown` if there is one, and otherwise with `result`, which is null for `void`.
inline void answer(responder reply, std::exception_ptr thrown, envelope_ptr result) noexcept {
    if (thrown) {
        try {
            result = make_envelope<std::exception_ptr>(std::move(thrown));
            result->index = holds_exception;
        } catch (std::bad_alloc const&) {
            reply.fail(boost::asio::error::no_memory);
            return;
        }
    }
    if (result) {
        result->is_notice = true;  // An abandoned result must not count as a dead letter.
    }
    reply.succeed(std::move(result));
}

template <class Result>
struct outcome_signature {
    using signature = void(std::exception_ptr, Result);
};

template <>
struct outcome_signature<void> {
    using signature = void(std::exception_ptr);
};

/// How a handler gets `(exception_ptr, Result)` out of what `answer` has sent.
template <class Result>
struct outcome_of_envelope : result_of_envelope<Result> {
    using signature = typename outcome_signature<Result>::signature;

    /// Leaves `mail` null unless it is a result.
    static std::exception_ptr take_failure(error_code error, envelope_ptr& mail) {
        if (error) {
            mail.reset();
            return std::make_exception_ptr(boost::system::system_error(error));
        }
        if (mail && mail->index == holds_exception) {
            envelope_ptr const failure = std::move(mail);
            return std::move(content_of<std::exception_ptr>(*failure));
        }
        return nullptr;
    }
};

/// The feature of an isolate that computes for a caller. A fatal error goes to that caller as a
/// `remote_error`, and is not also reported as uncaught.
class computing_feature : public keyed_feature<"computation"> {
public:
    bool on_error(uncaught_error const& uncaught) noexcept final {
        if (!uncaught.is_fatal || !current_cell->is_live() || !is_awaited()) {
            return false;
        }
        try {
            stack_ = uncaught.notice.stack;
        } catch (std::bad_alloc const&) {  // The `remote_error` goes without a stack.
        }
        return true;
    }

protected:
    /// Whether a caller still waits, and so would be told of an early exit.
    virtual bool is_awaited() noexcept = 0;

    std::exception_ptr early_exit_error(exit_notice const& notice) const noexcept {
        try {
            if (notice.reason == exit_reason::error) {
                return std::make_exception_ptr(remote_error(notice.reason, notice.detail, stack_));
            }
            return std::make_exception_ptr(
                remote_error(notice.reason, notice.reason == exit_reason::killed
                                                ? "the computation was killed"
                                                : "the computation ended without a result"));
        } catch (...) {
            return std::current_exception();
        }
    }

private:
    std::string stack_;
};

}  // namespace isolates::detail
