// Recycles the small blocks that messages, timers and isolates live in.
//
// A burst of messages overflows malloc's own per-thread cache, and a message is often freed by
// another thread than the one that made it. So each thread keeps up to two magazines of blocks per
// size, and trades full magazines with a bounded depot: one lock per magazine, not per block.
#pragma once

#include <isolates/scheduler/config.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>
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
inline constexpr bool recycling = true;
#endif

inline constexpr std::size_t class_count = 24;
inline constexpr std::size_t magazine_size = 128;
inline constexpr std::size_t depot_limit = std::size_t{16} << 20;  // Bytes.

// Sizes are 8 more than a multiple of 16, which is what malloc hands out without padding.
constexpr std::size_t class_of(std::size_t size) noexcept {
    return size <= 24 ? 0 : (size - 9) / 16;
}

constexpr std::size_t size_of(std::size_t size_class) noexcept {
    return size_class * 16 + 24;
}

struct block {
    block* next;
    block* next_magazine;  // Set in the first block of a magazine that is in the depot.
};

inline void free_all(block* list) noexcept {
    while (list != nullptr) {
        ::operator delete(std::exchange(list, list->next));
    }
}

/// Full magazines that no thread needs at the moment.
class depot {
public:
    void put(std::size_t size_class, block* magazine) noexcept {
        std::unique_lock lock(mutex_);
        if (bytes_ >= depot_limit) {
            lock.unlock();
            free_all(magazine);
            return;
        }
        bytes_ += magazine_size * size_of(size_class);
        magazine->next_magazine = stacks_[size_class].load(std::memory_order_relaxed);
        stacks_[size_class].store(magazine, std::memory_order_relaxed);
    }

    block* take(std::size_t size_class) noexcept {
        if (stacks_[size_class].load(std::memory_order_relaxed) == nullptr) {
            return nullptr;
        }
        std::lock_guard const lock(mutex_);
        block* const magazine = stacks_[size_class].load(std::memory_order_relaxed);
        if (magazine != nullptr) {
            bytes_ -= magazine_size * size_of(size_class);
            stacks_[size_class].store(magazine->next_magazine, std::memory_order_relaxed);
        }
        return magazine;
    }

    /// Frees up to `most` magazines. Returns whether that emptied the depot.
    bool trim(std::size_t most) noexcept {
        for (std::size_t size_class = 0; size_class < class_count; ++size_class) {
            while (block* const magazine = take(size_class)) {
                free_all(magazine);
                if (--most == 0) {
                    return false;
                }
            }
        }
        return true;
    }

private:
    std::mutex mutex_;
    std::size_t bytes_ = 0;  // Guarded by mutex_.
    // Changed under mutex_, which orders the blocks' contents. An unlocked read is only a hint.
    std::array<std::atomic<block*>, class_count> stacks_{};
};

/// One thread's blocks of one size.
struct shelf {
    block* open = nullptr;
    std::size_t room = 0;    // How many more `open` takes. Zero sends a free down the slow path.
    block* spare = nullptr;  // A full magazine, or null.
};

struct thread_cache {
    std::array<shelf, class_count> shelves{};
    bool closed = false;  // The thread is exiting.
};

ISOLATES_VISIBLE inline constinit depot shared_depot;
ISOLATES_VISIBLE inline constinit thread_local thread_cache this_thread_cache;

/// Frees the blocks that the calling thread keeps.
inline void flush_this_thread() noexcept {
    for (shelf& kept : this_thread_cache.shelves) {
        free_all(kept.open);
        free_all(kept.spare);
        kept = {};
    }
}

/// Frees all blocks but those that other threads keep.
inline void release_spare_memory() noexcept {
    flush_this_thread();
    shared_depot.trim(depot_limit);
}

/// Returns whether the calling thread may keep blocks, and if so has them freed when it exits.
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

ISOLATES_COLD void* allocate_from_empty_shelf(std::size_t size_class) {
    shelf& kept = this_thread_cache.shelves[size_class];
    block* magazine = std::exchange(kept.spare, nullptr);
    if (magazine == nullptr && may_keep_blocks()) {
        magazine = shared_depot.take(size_class);
    }
    if (magazine == nullptr) {
        return ::operator new(size_of(size_class));
    }
    kept.open = magazine->next;
    kept.room = 1;
    return magazine;
}

ISOLATES_COLD void free_to_full_shelf(void* memory, std::size_t size_class) noexcept {
    if (!may_keep_blocks()) {
        ::operator delete(memory);
        return;
    }
    shelf& kept = this_thread_cache.shelves[size_class];
    if (block* const surplus = std::exchange(kept.spare, kept.open)) {
        shared_depot.put(size_class, surplus);
    }
    kept.open = ::new (memory) block{nullptr, nullptr};
    kept.room = magazine_size - 1;
}

inline void* allocate(std::size_t size) {
    std::size_t const size_class = class_of(size);
    if (!recycling || size_class >= class_count) {
        return ::operator new(size);
    }
    shelf& kept = this_thread_cache.shelves[size_class];
    if (kept.open == nullptr) {
        return allocate_from_empty_shelf(size_class);
    }
    ++kept.room;
    return std::exchange(kept.open, kept.open->next);
}

inline void deallocate(void* memory, std::size_t size) noexcept {
    std::size_t const size_class = class_of(size);
    if (!recycling || size_class >= class_count) {
        ::operator delete(memory);
        return;
    }
    shelf& kept = this_thread_cache.shelves[size_class];
    if (kept.room == 0) {
        free_to_full_shelf(memory, size_class);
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
    static void* operator new(std::size_t size) { return blocks::allocate(size); }

    static void operator delete(void* memory, std::size_t size) noexcept {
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
