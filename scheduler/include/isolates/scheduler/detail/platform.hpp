// Every call that is particular to one system.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <thread>

#if defined(__linux__)
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <ctime>
#endif

#if defined(_WIN32)
// Otherwise Windows' headers define `min` and `max` as macros, which breaks calls of `std::max`.
#if !defined(NOMINMAX) && !defined(BOOST_ASIO_NO_NOMINMAX)
#define NOMINMAX
#endif
#include <winsock2.h>
#else
#include <sys/socket.h>
#include <unistd.h>
#endif

namespace isolates::detail {

/// MinGW's GCC frees a thread's `thread_local` variables before it runs their destructors.
#if defined(__MINGW32__) && !defined(__clang__)
inline constexpr bool has_sound_thread_exit = false;
#else
inline constexpr bool has_sound_thread_exit = true;
#endif

/// How many processors this thread may run on; zero if that is unknown.
inline std::size_t allowed_processors() noexcept {
#if defined(__linux__)
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return static_cast<std::size_t>(CPU_COUNT(&allowed));
    }
#endif
    return std::thread::hardware_concurrency();
}

/// A moment that the steady clock has not passed yet, and will within about 30 ms. On Linux, it
/// takes a fraction of the time of reading that clock.
inline std::chrono::steady_clock::time_point soon() noexcept {
#if defined(__linux__)
    // The coarse clock is the steady one as of the kernel's last tick, at most 10 ms ago.
    timespec coarse{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse);
    return std::chrono::steady_clock::time_point(std::chrono::seconds(coarse.tv_sec) +
                                                 std::chrono::nanoseconds(coarse.tv_nsec) +
                                                 std::chrono::milliseconds(30));
#else
    return std::chrono::steady_clock::now();
#endif
}

/// Gives the calling thread a name that debuggers show. Linux keeps at most 15 bytes.
inline void name_this_thread([[maybe_unused]] char const* name) noexcept {
#if defined(__linux__) || defined(__WINPTHREADS_VERSION)
    char kept[16] = {};
    std::snprintf(kept, sizeof kept, "%s", name);
    pthread_setname_np(pthread_self(), kept);
#endif
}

/// What `is_runnable` knows the calling thread by.
inline std::uint64_t system_thread_id() noexcept {
#if defined(__linux__)
    static thread_local auto const id = static_cast<std::uint64_t>(syscall(SYS_gettid));
    return id;
#else
    return 0;
#endif
}

/// Whether that thread is known to be running or waiting for a processor, and so is not blocked.
inline bool is_runnable([[maybe_unused]] std::uint64_t thread) noexcept {
#if defined(__linux__)
    char text[64] = {};
    std::snprintf(text, sizeof text, "/proc/self/task/%u/stat", static_cast<unsigned>(thread));
    if (std::FILE* const file = std::fopen(text, "re")) {
        text[std::fread(text, 1, sizeof text - 1, file)] = '\0';
        std::fclose(file);
        // The state follows the thread's name, which is in parentheses.
        char const* const name_end = std::strrchr(text, ')');
        return name_end != nullptr && std::strncmp(name_end, ") R", 3) == 0;
    }
#endif
    return false;
}

/// Has the pages of a page-aligned range mapped in one call, which beats a fault for each.
inline void prefault([[maybe_unused]] void* start, [[maybe_unused]] std::size_t size) noexcept {
#if defined(MADV_POPULATE_WRITE)
    madvise(start, size, MADV_POPULATE_WRITE);
#endif
}

/// Ends a socket's reads and writes. On Windows, where Asio's sockets differ, it does nothing.
inline void shut_down_socket([[maybe_unused]] int descriptor) noexcept {
#if !defined(_WIN32)
    ::shutdown(descriptor, SHUT_RDWR);
#endif
}

/// Closes a socket that no context knows of.
template <class Handle>
void close_socket(Handle handle) noexcept {
#if defined(_WIN32)
    ::closesocket(handle);
#else
    ::close(handle);
#endif
}

}  // namespace isolates::detail
