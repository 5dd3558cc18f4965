#pragma once

#include "../transport/reserved_port.hpp"

#include <isolates/transport/streams/detail/system.hpp>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace harness {

/// Returns when it has stopped.
inline void freeze_child(pid_t id) noexcept {
    ::kill(id, SIGSTOP);
    siginfo_t stopped{};
    ::waitid(P_PID, static_cast<id_t>(id), &stopped, WSTOPPED | WNOWAIT);
}

/// A real nats-server on loopback. It ends with this object, or with the thread that started it.
class nats_process {
public:
    /// `settings` are lines of the server's configuration file.
    explicit nats_process(std::string settings = {}) : settings_(std::move(settings)) { start(); }

    nats_process(nats_process const&) = delete;
    nats_process& operator=(nats_process const&) = delete;

    ~nats_process() { kill(); }

    std::string const& place() const { return port_.place(); }
    std::string url() const { return "nats://" + place(); }

    /// Returns when it takes clients.
    void start() {
        std::string const file =
            std::filesystem::temp_directory_path() / ("isolates-" + place() + ".conf");
        std::ofstream(file) << "listen: " << place() << '\n' << settings_ << '\n';

        int ends[2];
        isolates::detail::checked_call(::pipe2(ends, O_CLOEXEC), "pipe");
        log_ = isolates::detail::descriptor(ends[0]);
        said_.clear();
        {
            isolates::detail::descriptor const output(ends[1]);
            id_ = isolates::detail::checked_call(::fork(), "fork");
            if (id_ == 0) {
                ::prctl(PR_SET_PDEATHSIG, SIGKILL);
                ::dup2(output.get(), STDERR_FILENO);
                // Debian's is in a folder that only root has in its path.
                for (char const* const program : {"nats-server", "/usr/sbin/nats-server"}) {
                    ::execlp(program, program, "-c", file.c_str(), nullptr);
                }
                ::_exit(127);
            }
        }
        await_log("Server is ready");
        std::filesystem::remove(file);
    }

    void kill() noexcept {
        if (id_ > 0) {
            ::kill(id_, SIGKILL);
            ::waitpid(std::exchange(id_, 0), nullptr, 0);
        }
    }

    void freeze() const noexcept { freeze_child(id_); }

private:
    void await_log(std::string_view text) {
        for (char next = 0; said_.find(text) == std::string::npos; said_ += next) {
            if (::read(log_.get(), &next, 1) != 1) {
                throw std::runtime_error("nats-server has ended, or is not installed:\n" + said_);
            }
        }
    }

    reserved_port port_;
    std::string settings_;
    isolates::detail::descriptor log_;
    std::string said_;
    pid_t id_ = 0;
};

}  // namespace harness
