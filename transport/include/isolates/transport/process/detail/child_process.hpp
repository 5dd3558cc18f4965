// A parent's calls on a process. They are particular to Linux 5.3 and glibc 2.34.
#pragma once

#include <isolates/transport/process/detail/launch.hpp>
#include <isolates/transport/streams/detail/system.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>

#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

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

/// It does not outlive this object, not even as a zombie.
class child_process {
public:
    /// The child inherits its standard streams, `socket` and nothing else. Throws `system_error`.
    child_process(boost::asio::io_context& context, std::string const& program,
                  std::string const& entry, descriptor const& socket)
        : exit_(context.get_executor()), id_(spawn(program, entry, socket)) {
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
        kill();
        reap();
    }

    /// By its descriptor, which can't come to mean another process as its id could.
    void kill() noexcept {
        ::syscall(SYS_pidfd_send_signal, exit_.native_handle(), SIGKILL, nullptr, 0);
    }

    bool has_ended() noexcept {
        pollfd end{exit_.native_handle(), POLLIN, 0};
        return ::poll(&end, 1, 0) > 0;
    }

    /// Has `handler()` called on the context when it may have ended, unless this is destroyed
    /// first. Asio can complete a wait for the sake of an earlier descriptor.
    template <class Handler>
    void on_end(Handler handler) {
        exit_.async_wait(watched::wait_read, [handler](boost::system::error_code const& failure) {
            if (failure != boost::asio::error::operation_aborted) {
                handler();
            }
        });
    }

    /// Blocks until it has ended.
    process_status reap() noexcept {
        if (!status_) {
            int raw = 0;
            pid_t reaped = 0;
            do {
                reaped = ::waitpid(id_, &raw, 0);
            } while (reaped < 0 && errno == EINTR);
            status_ = WIFSIGNALED(raw) ? process_status{0, WTERMSIG(raw)}
                                       : process_status{WEXITSTATUS(raw), 0, reaped == id_};
        }
        return *status_;
    }

private:
    using watched =
        boost::asio::posix::basic_stream_descriptor<boost::asio::io_context::executor_type>;

    /// What the child gets of our descriptors and signals.
    struct inheritance {
        explicit inheritance(descriptor const& socket) noexcept {
            posix_spawn_file_actions_init(&files);
            posix_spawnattr_init(&attributes);

            sigset_t signals;
            sigemptyset(&signals);
            posix_spawnattr_setsigmask(&attributes, &signals);
            sigfillset(&signals);
            posix_spawnattr_setsigdefault(&attributes, &signals);
            posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

            failure = posix_spawn_file_actions_adddup2(&files, socket.get(), child_socket);
            if (failure == 0) {
                failure = posix_spawn_file_actions_addclosefrom_np(&files, child_socket + 1);
            }
        }

        inheritance(inheritance const&) = delete;
        inheritance& operator=(inheritance const&) = delete;

        ~inheritance() {
            posix_spawnattr_destroy(&attributes);
            posix_spawn_file_actions_destroy(&files);
        }

        posix_spawn_file_actions_t files{};
        posix_spawnattr_t attributes{};
        int failure = 0;
    };

    static pid_t spawn(std::string const& program, std::string const& entry,
                       descriptor const& socket) {
        if (program.find('\0') != std::string::npos || entry.find('\0') != std::string::npos) {
            throw boost::system::system_error(boost::asio::error::invalid_argument);
        }
        std::string shown = program.empty() ? program_invocation_name : program;
        std::string argument = child_argument;
        char* const arguments[] = {shown.data(), argument.data(), nullptr};

        std::string marker = std::string(child_variable) + '=' + entry;
        std::vector<char*> environment{marker.data()};
        for (char** each = environ; each != nullptr && *each != nullptr; ++each) {
            environment.push_back(*each);
        }
        environment.push_back(nullptr);

        inheritance const inherited(socket);
        pid_t id = 0;
        int const failure =
            inherited.failure != 0
                ? inherited.failure
                : ::posix_spawnp(&id, program.empty() ? "/proc/self/exe" : program.c_str(),
                                 &inherited.files, &inherited.attributes, arguments,
                                 environment.data());
        if (failure != 0) {
            throw boost::system::system_error(failure, boost::system::system_category(), shown);
        }
        return id;
    }

    watched exit_;
    pid_t id_;
    std::optional<process_status> status_;
};

}  // namespace isolates::detail
