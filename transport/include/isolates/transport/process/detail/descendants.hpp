// Kills the processes that descend from one, also those that have left its group or its session.
//
// Each is stopped when it is found, so that it neither starts another nor frees an id by reaping,
// and all are killed once a pass finds no more. One whose parent has exited is found only if a
// subreaper among them has adopted it.
#pragma once

#include <isolates/transport/streams/detail/system.hpp>

#include <dirent.h>
#include <fcntl.h>

#include <charconv>
#include <chrono>
#include <csignal>
#include <memory>
#include <new>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <thread>

namespace isolates::detail {

/// Zero if `digits` does not begin with one.
inline pid_t parse_process_id(std::string_view digits) noexcept {
    pid_t id = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), id);
    return id;
}

struct process_entry {
    pid_t id = 0;
    pid_t parent = 0;
    bool can_fork = false;
};

/// The file begins with "ID (NAME) STATE PARENT", and the name may hold any character.
inline std::optional<process_entry> read_process_entry(pid_t id) {
    descriptor const file(
        ::open(("/proc/" + std::to_string(id) + "/stat").c_str(), O_RDONLY | O_CLOEXEC));
    char start[128];
    ssize_t const length = ::read(file.get(), start, sizeof start);
    std::string_view const text(start, length > 0 ? static_cast<std::size_t>(length) : 0);

    std::size_t const name_end = text.rfind(')');
    if (name_end == std::string_view::npos || name_end + 4 > text.size()) {
        return std::nullopt;
    }
    char const state = text[name_end + 2];
    return process_entry{id, parse_process_id(text.substr(name_end + 4)),
                         state == 'R' || state == 'S'};
}

/// Calls `visit` for no process if /proc is missing, or has the ids of another namespace.
template <class Visit>
void for_each_process(Visit visit) {
    char own[16] = {};
    if (::readlink("/proc/self", own, sizeof own - 1) < 0 || parse_process_id(own) != ::getpid()) {
        return;
    }
    auto const close = [](DIR* opened) { ::closedir(opened); };
    std::unique_ptr<DIR, decltype(close)> const all(::opendir("/proc"), close);

    while (dirent const* const each = all ? ::readdir(all.get()) : nullptr) {
        pid_t const id = parse_process_id(each->d_name);
        if (auto const entry = id > 0 ? read_process_entry(id) : std::nullopt) {
            visit(*entry);
        }
    }
}

/// `root` is this process, or a child that has been sent `SIGSTOP` and so starts no more.
inline void kill_descendants(pid_t root) noexcept {
    // A stop takes effect when its process next runs. The wait for that holds up a worker.
    auto const deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
    std::set<pid_t> found;

    try {
        for (bool has_grown = true, is_moving = false; has_grown || is_moving;) {
            if (!std::exchange(has_grown, false)) {
                std::this_thread::sleep_for(std::chrono::microseconds(100));
            }
            is_moving = false;

            for_each_process([&](process_entry const& each) {
                if (each.id == root || found.contains(each.id)) {
                    is_moving = is_moving || (each.can_fork && each.id != ::getpid());
                } else if (each.parent == root || found.contains(each.parent)) {
                    found.insert(each.id);
                    has_grown = ::kill(each.id, SIGSTOP) == 0 || has_grown;
                }
            });
            is_moving = is_moving && std::chrono::steady_clock::now() < deadline;
        }
    } catch (std::bad_alloc const&) {  // Those that have been found are killed all the same.
    }

    for (auto each = found.rbegin(); each != found.rend(); ++each) {
        ::kill(*each, SIGKILL);
    }
}

}  // namespace isolates::detail
