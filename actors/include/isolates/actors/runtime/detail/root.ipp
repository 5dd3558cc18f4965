#pragma once

#include <isolates/actors/async/detail/blocking.hpp>
#include <isolates/actors/runtime/detail/root.hpp>

#include <exception>
#include <string>
#include <utility>

namespace isolates::detail {

/// Keeps the error that ends a root isolate, and wakes the thread that waits for it.
class root_outcome final : public keyed_feature<"root outcome"> {
public:
    /// Both arguments are on the stack of that thread.
    root_outcome(std::exception_ptr& fatal_error, completion_ptr waiting) noexcept
        : fatal_error_(fatal_error), waiting_(std::move(waiting)) {}

    bool on_error(uncaught_error const& uncaught) noexcept override {
        if (!waiting_ || !uncaught.is_fatal || fatal_error_) {
            return false;
        }
        fatal_error_ = uncaught.exception;
        return true;
    }

    void on_exit(exit_notice const& notice) noexcept override {
        if (notice.reason == exit_reason::killed) {
            waiting_->error = error::died;
        }
        waiting_.release()->run();
    }

private:
    std::exception_ptr& fatal_error_;
    completion_ptr waiting_;
};

void run_root_event(runtime_state& runtime, event_ptr first) {
    std::exception_ptr fatal_error;
    block_on(runtime, "the root isolate", [&](completion_ptr waiting) {
        cell_basics basics{runtime};
        basics.set_name("root");
        basics.features.find_or(make_owned<root_outcome>(fatal_error, std::move(waiting)));
        (new isolate_cell(basics))->start(std::move(first));
    });
    if (fatal_error) {
        std::rethrow_exception(fatal_error);
    }
}

}  // namespace isolates::detail
