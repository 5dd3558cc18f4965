#pragma once

#include "../transport/reserved_port.hpp"
#include "temporary_folder.hpp"

#include <isolates/transport/streams/detail/system.hpp>

#include <fcntl.h>
#include <grp.h>
#include <libpq-fe.h>
#include <pwd.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace harness {

/// A real PostgreSQL server in a temporary folder. It listens on a free port of loopback, and on no
/// unix socket. It ends with this object or with this process, however that ends.
class postgres_process {
public:
    static constexpr char const* password = "open-sesame";

    /// `settings` are lines of the server's configuration file.
    explicit postgres_process(std::string const& settings = {}) {
        isolates::detail::checked_call(::chown(folder_.path().c_str(), user_.id, user_.group),
                                       "chown");
        start_watchdog();

        std::ofstream(folder_ / "password") << password;
        run("initdb --no-sync --no-locale -E UTF8 -U tester -A scram-sha-256 --pwfile=password "
            "data");
        std::ofstream(folder_ / "data/postgresql.conf", std::ios::app)
            << "listen_addresses = '127.0.0.1'\nport = " << port()
            << "\nunix_socket_directories = ''\ndynamic_shared_memory_type = mmap\n"
            << settings << '\n';
        start();
    }

    postgres_process(postgres_process const&) = delete;
    postgres_process& operator=(postgres_process const&) = delete;

    ~postgres_process() {
        crash();
        lifeline_ = {};
        ::waitpid(watchdog_, nullptr, 0);
    }

    std::string port() const { return port_.place().substr(port_.place().find(':') + 1); }

    std::string conninfo(std::string const& database = "postgres") const {
        return "host=127.0.0.1 port=" + port() + " user=tester password=" + password +
               " sslmode=disable gssencmode=disable dbname=" + database;
    }

    /// Returns when it takes clients.
    void start() {
        server_ = start_shell("exec postgres -D data");
        while (PQping(conninfo().c_str()) != PQPING_OK) {
            if (::waitpid(server_, nullptr, WNOHANG) != 0) {
                server_ = 0;
                throw std::runtime_error("PostgreSQL has ended:\n" + log());
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }
    }

    /// Ends it with no checkpoint, so that the next start must recover from the write-ahead log.
    void crash() {
        if (server_ > 0) {
            thaw();
            ::kill(server_, SIGQUIT);
            ::waitpid(std::exchange(server_, 0), nullptr, 0);
        }
    }

    /// Stops the server and each of its sessions.
    void freeze() {
        freeze(server_);
        std::string const id = std::to_string(server_);
        std::ifstream children("/proc/" + id + "/task/" + id + "/children");
        for (pid_t child = 0; children >> child;) {
            freeze(child);
        }
    }

    void thaw() {
        std::ifstream frozen(folder_ / "frozen");
        for (pid_t each = 0; frozen >> each;) {
            ::kill(each, SIGCONT);
        }
        std::filesystem::remove(folder_ / "frozen");
    }

    /// Runs a shell command in the server's folder, with PostgreSQL's programs in its path. The
    /// server's files are in `data`.
    void run(std::string const& command) const {
        int status = 0;
        ::waitpid(start_shell(command), &status, 0);
        if (status != 0) {
            throw std::runtime_error(command + " has failed:\n" + log());
        }
    }

    temporary_folder const& folder() const { return folder_; }

private:
    struct user {
        uid_t id = ::geteuid();
        gid_t group = ::getegid();
    };

    /// PostgreSQL refuses to run as root.
    static user unprivileged_user() {
        passwd const* const nobody = ::geteuid() == 0 ? ::getpwnam("nobody") : nullptr;
        return nobody != nullptr ? user{nobody->pw_uid, nobody->pw_gid} : user{};
    }

    void freeze(pid_t id) const {
        std::ofstream(folder_ / "frozen", std::ios::app) << id << '\n';
        ::kill(id, SIGSTOP);
    }

    /// It cleans up when its input ends, which is at the latest when this process does. A signal at
    /// the parent's death would not reach a frozen session, nor remove the folder.
    void start_watchdog() {
        int ends[2];
        isolates::detail::checked_call(::pipe2(ends, O_CLOEXEC), "pipe");
        isolates::detail::descriptor const input(ends[0]);
        lifeline_ = isolates::detail::descriptor(ends[1]);
        watchdog_ = start_shell("read nothing; [ -e frozen ] && kill -CONT $(cat frozen); "
                                "pg_ctl stop -D data -m immediate; rm -rf \"$folder\"",
                                input.get());
    }

    pid_t start_shell(std::string const& command, int input = STDIN_FILENO) const {
        // Debian keeps the server's programs out of the path.
        std::string const script =
            "folder=$1; cd \"$folder\" || exit; exec >>log 2>&1; "
            "for bin in /usr/lib/postgresql/*/bin; do PATH=$bin:$PATH; done; " +
            command;

        pid_t const child = isolates::detail::checked_call(::fork(), "fork");
        if (child == 0) {
            ::setsid();  // A signal to the test's group must leave the watchdog alive.
            ::dup2(input, STDIN_FILENO);
            if (::geteuid() != 0 || (::setgroups(0, nullptr) == 0 && ::setgid(user_.group) == 0 &&
                                     ::setuid(user_.id) == 0)) {
                ::execl("/bin/sh", "sh", "-c", script.c_str(), "sh", folder_.path().c_str(),
                        nullptr);
            }
            ::_exit(127);
        }
        return child;
    }

    std::string log() const {
        std::ostringstream text;
        text << std::ifstream(folder_ / "log").rdbuf();
        return text.str();
    }

    user const user_ = unprivileged_user();
    temporary_folder folder_;
    reserved_port port_;
    isolates::detail::descriptor lifeline_;
    pid_t watchdog_ = 0;
    pid_t server_ = 0;
};

}  // namespace harness
