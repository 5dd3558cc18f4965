// The calls on descriptors that are particular to Linux. Asio's own would leave each descriptor
// open in every program that the application starts.
#pragma once

#include <boost/system/system_error.hpp>

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace isolates::detail {

inline boost::system::error_code last_system_error() noexcept {
    return {errno, boost::system::system_category()};
}

/// Throws the system's error if `result` is negative.
inline int checked_call(int result, char const* call) {
    if (result < 0) {
        throw boost::system::system_error(last_system_error(), call);
    }
    return result;
}

/// Owns a file descriptor.
class descriptor {
public:
    descriptor() = default;
    explicit descriptor(int number) noexcept : number_(number) {}
    descriptor(descriptor&& other) noexcept : number_(other.release()) {}

    descriptor& operator=(descriptor other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }

    ~descriptor() {
        if (number_ >= 0) {
            ::close(number_);
        }
    }

    explicit operator bool() const noexcept { return number_ >= 0; }
    int get() const noexcept { return number_; }
    int release() noexcept { return std::exchange(number_, -1); }

private:
    int number_ = -1;
};

inline constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

inline descriptor open_socket(int family) {
    return descriptor(checked_call(::socket(family, SOCK_STREAM | socket_flags, 0), "socket"));
}

inline std::pair<descriptor, descriptor> open_socket_pair() {
    int ends[2];
    checked_call(::socketpair(AF_UNIX, SOCK_STREAM | socket_flags, 0, ends), "socketpair");
    return {descriptor(ends[0]), descriptor(ends[1])};
}

/// The result is readable once the process has ended. Empty on failure, which `errno` tells.
inline descriptor open_process(pid_t id) noexcept {
    return descriptor(static_cast<int>(::syscall(SYS_pidfd_open, id, 0)));
}

/// Who is at the other end of a unix socket, or has made a pair. On failure, no process and no
/// user.
inline ucred credentials_of_peer(int socket) noexcept {
    ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
    socklen_t length = sizeof peer;
    ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length);
    return peer;
}

}  // namespace isolates::detail
