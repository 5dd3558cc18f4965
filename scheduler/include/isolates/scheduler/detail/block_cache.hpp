// Recycles the small blocks that messages, timers and isolates live in.
//
// A burst of messages overflows malloc's own per-thread cache, and a message is often freed by
// another thread than the one that made it. So each thread keeps up to two magazines of blocks per
// size, and trades whole magazines with the depot: one lock per magazine, not per block.
#pragma once

#include <isolates/scheduler/config.hpp>
#include <isolates/scheduler/detail/platform.hpp>
#include <isolates/scheduler/detail/slab_depot.hpp>

#include <array>
#include <cstddef>
#include <new>
#include <utility>

#if defined(__SANITIZE_ADDRESS__)
#define ISOLATES_DETAIL_NO_BLOCK_CACHE
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ISOLATES_DETAIL_NO_BLOCK_CACHE
#endif
#endif

namespace isolates::detail::blocks {

/// AddressSanitizer can only see a use after free if blocks are really freed.
#if defined(ISOLATES_DETAIL_NO_BLOCK_CACHE)
inline constexpr bool recycling = false;
#else
inline constexpr bool recycling = has_sound_thread_exit;  // A thread must return its blocks.
#endif

/// One thread's blocks of one size.
struct free_list {
    block* open = nullptr;
    std::size_t room = 0;    // How many more `open` takes. Zero sends a free down the slow path.
    block* spare = nullptr;  // A full magazine, or null.
};

struct thread_cache {
    std::array<free_list, class_count> lists{};
    bool closed = false;  // The thread is exiting.
};

ISOLATES_VISIBLE inline constinit thread_local thread_cache this_thread_cache;

/// Returns the blocks that the calling thread keeps.
ISOLATES_COLD void flush_this_thread() noexcept {
    for (std::size_t size_class = 0; size_class < class_count; ++size_class) {
        free_list const kept = std::exchange(this_thread_cache.lists[size_class], {});
        shared_depot().put(size_class, kept.open);
        shared_depot().put(size_class, kept.spare);
    }
}

/// Frees every slab that is neither in use nor in another thread's cache.
ISOLATES_COLD void release_spare_memory() noexcept {
    flush_this_thread();
    shared_depot().trim();
}

/// Returns whether the calling thread may keep blocks, and if so has them returned when it exits.
ISOLATES_VISIBLE inline bool may_keep_blocks() noexcept {
    struct closer {
        ~closer() {
            flush_this_thread();
            this_thread_cache.closed = true;
        }
    };
    if (this_thread_cache.closed) {
        return false;
    }
    thread_local closer const at_exit;
    return true;
}

ISOLATES_OUT_OF_LINE void* allocate_from_empty_list(std::size_t size_class) {
    if (!may_keep_blocks()) {
        return shared_depot().take(size_class, 1).first;
    }
    free_list& kept = this_thread_cache.lists[size_class];
    magazine const opened = kept.spare != nullptr
                                ? magazine{std::exchange(kept.spare, nullptr), magazine_size}
                                : shared_depot().take_magazine(size_class);
    kept.open = opened.first->next;
    kept.room = magazine_size - opened.count + 1;
    return opened.first;
}

ISOLATES_OUT_OF_LINE void free_to_full_list(void* memory, std::size_t size_class) noexcept {
    auto* const freed = ::new (memory) block{};
    if (!may_keep_blocks()) {
        shared_depot().put(size_class, freed);
        return;
    }
    free_list& kept = this_thread_cache.lists[size_class];
    if (block* const full = std::exchange(kept.spare, kept.open)) {
        shared_depot().put_full(size_class, full);
    }
    kept.open = freed;
    kept.room = magazine_size - 1;
}

ISOLATES_INLINE void* allocate(std::size_t size) {
    std::size_t const size_class = class_of(size);
    if (!recycling || size_class >= class_count) {
        return ::operator new(size);
    }
    free_list& kept = this_thread_cache.lists[size_class];
    if (kept.open == nullptr) {
        return allocate_from_empty_list(size_class);
    }
    ++kept.room;
    return std::exchange(kept.open, kept.open->next);
}

ISOLATES_INLINE void deallocate(void* memory, std::size_t size) noexcept {
    std::size_t const size_class = class_of(size);
    if (!recycling || size_class >= class_count) {
        ::operator delete(memory);
        return;
    }
    free_list& kept = this_thread_cache.lists[size_class];
    if (kept.room == 0) {
        free_to_full_list(memory, size_class);
        return;
    }
    --kept.room;
    auto* const freed = ::new (memory) block;
    freed->next = std::exchange(kept.open, freed);
}

}  // namespace isolates::detail::blocks

namespace isolates::detail {

/// Makes `new` and `delete` of a derived class use the block cache.
struct recycled {
    ISOLATES_INLINE static void* operator new(std::size_t size) { return blocks::allocate(size); }

    ISOLATES_INLINE static void operator delete(void* memory, std::size_t size) noexcept {
        blocks::deallocate(memory, size);
    }

    static void* operator new(std::size_t size, std::align_val_t alignment) {
        return ::operator new(size, alignment);
    }

    static void operator delete(void* memory, std::align_val_t alignment) noexcept {
        ::operator delete(memory, alignment);
    }
};

}  // namespace isolates::detail
