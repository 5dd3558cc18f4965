// How much memory the process has allocated.
#pragma once

#include <malloc.h>

#include <cstddef>

#if defined(__GLIBC__)
// Null unless a sanitizer has replaced malloc.
// NOLINTNEXTLINE(*-reserved-identifier, *-identifier-naming, cert-dcl*)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace heap {

inline std::size_t bytes_in_use() {
#if defined(_WIN32)
    std::size_t bytes = 0;
    for (_HEAPINFO entry{}; _heapwalk(&entry) == _HEAPOK;) {
        bytes += entry._useflag == _USEDENTRY ? entry._size : 0;
    }
    return bytes;
#else
    if (__sanitizer_get_current_allocated_bytes != nullptr) {
        return __sanitizer_get_current_allocated_bytes();
    }
    auto const counts = mallinfo2();
    return counts.uordblks + counts.hblkhd;
#endif
}

}  // namespace heap
