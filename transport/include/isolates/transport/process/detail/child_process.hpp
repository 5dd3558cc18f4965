// A parent's calls on a process. They are particular to Linux 5.3 and glibc 2.34.
#pragma once

#include <isolates/transport/process/detail/descendants.hpp>
#include <isolates/transport/process/detail/start_program.hpp>
#include <isolates/transport/streams/detail/system.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <optional>
#include <string>

namespace isolates::detail {

/// How a process has ended.
struct process_status {
    int code = 0;
    int signal = 0;
    bool is_known = true;  ///< Not if the application ignores `SIGCHLD`, or reaps all children.

    std::string describe() const {
        if (!is_known) {
            return "the process ended unexpectedly, and its status has gone to the application";
        }
        if (signal == 0) {
            return "the process exited with status " + std::to_string(code);
        }
        char const* const name = ::sigabbrev_np(signal);
        return "the process was ended by signal " + std::to_string(signal) +
               (name != nullptr ? std::string(" (SIG") + name + ')' : "");
    }
};

/// The process does not outlive this object, not even as a zombie.
class child_process {
public:
    /// Throws `system_error`.
    child_process(boost::asio::io_context& context, process_options const& options,
                  child_descriptors const& passed)
        : exit_(context.get_executor()), id_(start_program(options, passed, leads_group_)) {
        try {
            descriptor handle = open_process(id_);
            exit_.assign(checked_call(handle.get(), "pidfd_open"));
            handle.release();
        } catch (...) {
            ::kill(id_, SIGKILL);
            ::waitpid(id_, nullptr, 0);
            throw;
        }
    }

    child_process(child_process const&) = delete;
    child_process& operator=(child_process const&) = delete;

    ~child_process() {
        if (!status_) {
            kill();
        }
        if (await_status().is_known) {
            ::waitpid(id_, nullptr, 0);
        }
    }

    /// Kills the process and its descendants. After its end, only its group can still be found.
    void kill() noexcept {
        // Only while it is there, if only as a zombie, does its id stand for it and for its group.
        if (!signal(SIGSTOP)) {
            return;
        }
        if (!has_ended()) {
            kill_descendants(id_);
        }
        if (leads_group_) {
            ::kill(-id_, SIGKILL);
        }
        signal(SIGKILL);
    }

    bool has_ended() noexcept {
        pollfd end{exit_.native_handle(), POLLIN, 0};
        return ::poll(&end, 1, 0) > 0;
    }

    /// Has `handler()` called when the process may have ended, unless this object is destroyed
    /// first. Asio can complete a wait for the sake of an earlier descriptor.
    template <class Handler>
    void on_end(Handler handler) {
        exit_.async_wait(watched::wait_read, [handler](boost::system::error_code const& failure) {
            if (failure != boost::asio::error::operation_aborted) {
                handler();
            }
        });
    }

    /// Blocks until the process has ended. The zombie stays, so that its id is not reused yet.
    process_status await_status() noexcept {
        if (!status_) {
            siginfo_t end{};
            int result = 0;
            do {
                result = ::waitid(P_PID, static_cast<id_t>(id_), &end, WEXITED | WNOWAIT);
            } while (result < 0 && errno == EINTR);
            status_ = end.si_code == CLD_KILLED || end.si_code == CLD_DUMPED
                          ? process_status{0, end.si_status}
                          : process_status{end.si_status, 0, result == 0};
        }
        return *status_;
    }

private:
    using watched =
        boost::asio::posix::basic_stream_descriptor<boost::asio::io_context::executor_type>;

    static bool has_terminal() noexcept {
        return static_cast<bool>(
            descriptor(::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)));
    }

    /// By its descriptor, which can't come to mean another process as its id could.
    bool signal(int number) noexcept {
        return ::syscall(SYS_pidfd_send_signal, exit_.native_handle(), number, nullptr, 0) == 0;
    }

    watched exit_;
    // On a terminal, a group of its own would be in the background: it could not read from there,
    // and Ctrl-Z would pass it by.
    bool const leads_group_ = !has_terminal();
    pid_t id_;
    std::optional<process_status> status_;
};

}  // namespace isolates::detail
