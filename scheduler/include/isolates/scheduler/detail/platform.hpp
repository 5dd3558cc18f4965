// Every call that is particular to one system.
#pragma once

#include <cstddef>
#include <cstdio>
#include <thread>

#if defined(__linux__)
#include <pthread.h>
#include <sched.h>
#endif

#if defined(_WIN32)
#include <winsock2.h>
#else
#include <unistd.h>
#endif

namespace isolates::detail {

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

/// Gives the calling thread a name that debuggers show. Linux keeps at most 15 bytes.
inline void name_this_thread([[maybe_unused]] char const* name) noexcept {
#if defined(__linux__)
    char kept[16] = {};
    std::snprintf(kept, sizeof kept, "%s", name);
    pthread_setname_np(pthread_self(), kept);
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
