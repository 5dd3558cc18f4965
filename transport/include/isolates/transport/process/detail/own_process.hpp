// A child's calls on its own process. They are particular to Linux.
#pragma once

#include <isolates/transport/process/detail/descendants.hpp>
#include <isolates/transport/process/detail/journal.hpp>
#include <isolates/transport/process/detail/launch.hpp>
#include <isolates/transport/protocol/detail/inbox.hpp>
#include <isolates/transport/streams/detail/system.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <new>
#include <optional>
#include <span>
#include <thread>

namespace isolates::detail {

/// Has this process become the parent of its descendants that lose theirs, so that a kill finds
/// them.
inline void adopt_orphans() noexcept {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1UL);
}

inline void kill_own_descendants() noexcept {
    siginfo_t any{};
    if (::waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) == 0) {  // There is a child.
        kill_descendants(::getpid());
    }
}

/// Ends this process and its descendants as soon as its parent has gone, whatever its other threads
/// are doing.
///
/// The system's own signal for that would come when the parent's spawning thread ends, and a pool
/// retires threads.
class parent_watch {
public:
    /// The link's socket hangs up after a clean goodbye too, so the parent is watched directly.
    parent_watch() {
        pid_t const parent = credentials_of_peer(child_socket).pid;
        descriptor handle = open_process(parent);

        // A group that the parent has made for this child also has what a script has started.
        std::optional<process_entry> const leader = read_process_entry(::getpgrp());
        bool const has_own_group = leader && leader->parent == parent;

        // If the parent died before `open_process`, its id may be another's by now.
        pollfd link{child_socket, 0, 0};
        if (!handle || ::poll(&link, 1, 0) != 0) {
            std::_Exit(EXIT_FAILURE);
        }
        auto [ours, theirs] = open_socket_pair();
        stop_signal_ = std::move(ours);
        thread_ = std::thread(&watch, std::move(handle), std::move(theirs), has_own_group);
    }

    parent_watch(parent_watch const&) = delete;
    parent_watch& operator=(parent_watch const&) = delete;

    ~parent_watch() {
        ::shutdown(stop_signal_.get(), SHUT_RDWR);
        thread_.join();
    }

private:
    static void watch(descriptor const& parent, descriptor const& stop_signal,
                      bool has_own_group) noexcept {
        name_this_thread("iso-parent");
        pollfd events[] = {{parent.get(), POLLIN, 0}, {stop_signal.get(), POLLIN, 0}};
        while (::poll(events, 2, -1) < 0) {
        }
        if (events[0].revents != 0) {
            kill_own_descendants();
            if (has_own_group) {
                ::kill(0, SIGKILL);
            }
            std::_Exit(EXIT_FAILURE);
        }
    }

    descriptor stop_signal_;
    std::thread thread_;
};

/// Waits for the parent's hello, which comes in one piece, and leaves it for the link. If there is
/// none, the link fails whatever its limits are.
inline link_limits parents_limits() {
    pollfd arrival{child_socket, POLLIN, 0};
    while (::poll(&arrival, 1, -1) < 0) {
    }

    inbox frames(0);
    std::span<std::byte> const room = frames.room();
    frames.commit(static_cast<std::size_t>(
        std::max<ssize_t>(::recv(child_socket, room.data(), room.size(), MSG_PEEK), 0)));
    try {
        std::optional<frame> const first = frames.next();
        return first ? read_hello(*first).limits : link_limits{};
    } catch (boost::system::system_error const&) {
        return {};
    }
}

/// Takes the link's socket, and keeps it from this child's own children.
inline descriptor take_parents_socket() {
    checked_call(::fcntl(child_socket, F_SETFD, FD_CLOEXEC), "the link to the parent");
    // A terminal and a service manager send these to the whole family, and the parent decides how
    // its children end. Unlike SIG_IGN, a handler is not passed on to programs that this one
    // starts.
    for (int const each : {SIGINT, SIGTERM}) {
        if (std::signal(each, [](int) {}) == SIG_IGN) {
            std::signal(each, SIG_IGN);
        }
    }
    return descriptor(child_socket);
}

/// Empty if the parent has passed none, and the descriptor is then somebody else's.
inline output_journal take_parents_journal() noexcept {
    output_journal taken(child_journal);
    if (taken) {
        ::close(child_journal);
    }
    return taken;
}

/// From here on the process may take `bytes` more of private memory, and ends when it needs more.
inline void limit_memory(std::uint64_t bytes) {
    std::ifstream sizes("/proc/self/statm");
    std::uint64_t data_pages = 0;
    for (int field = 0; field < 6; ++field) {
        sizes >> data_pages;
    }
    std::uint64_t const in_use = data_pages * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));

    rlimit limit{};
    checked_call(::getrlimit(RLIMIT_DATA, &limit), "getrlimit");
    limit.rlim_cur = std::min(limit.rlim_cur, in_use + std::min(bytes, RLIM_INFINITY - in_use));
    checked_call(::setrlimit(RLIMIT_DATA, &limit), "setrlimit");
    std::set_new_handler([] { std::_Exit(out_of_memory_status); });
}

}  // namespace isolates::detail
