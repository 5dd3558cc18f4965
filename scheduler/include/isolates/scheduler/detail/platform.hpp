// Every call that is particular to one system.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <thread>

#if defined(__linux__)
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include <ctime>
#endif

#if defined(_WIN32)
#include <winsock2.h>
#else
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

/// Has the pages of a page-aligned range mapped in one call, which beats a fault for each.
inline void prefault([[maybe_unused]] void* start, [[maybe_unused]] std::size_t size) noexcept {
#if defined(MADV_POPULATE_WRITE)
    madvise(start, size, MADV_POPULATE_WRITE);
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
