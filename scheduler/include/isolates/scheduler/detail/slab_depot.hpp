// Where small blocks come from: slabs, each cut into blocks of one size. Threads take and return
// blocks a magazine at a time, and a slab whose blocks have all come back can be freed.
#pragma once

#include <isolates/scheduler/config.hpp>
#include <isolates/scheduler/detail/immortal.hpp>
#include <isolates/scheduler/detail/platform.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>
#include <utility>

namespace isolates::detail::blocks {

// Blocks are whole cache lines. Neighbours end up with different threads, each of which uses its
// own again and again, and a line that they shared would cost more than all the rest of a message.
inline constexpr std::size_t granule = 64;
inline constexpr std::size_t class_count = 8;
inline constexpr std::size_t magazine_size = 128;

constexpr std::size_t class_of(std::size_t size) noexcept {
    return (size - 1) / granule;
}

constexpr std::size_t size_of(std::size_t size_class) noexcept {
    return (size_class + 1) * granule;
}

struct block {
    block* next;
    block* next_magazine;  // In the first block of one that the depot keeps whole.
};

struct magazine {
    block* first = nullptr;
    std::size_t count = 0;
};

/// The head of a slab. Slabs are aligned to their size, so a block finds its own by its address.
struct alignas(64) slab {
    static constexpr std::size_t alignment = std::size_t{64} << 10;
    // Leaves room for malloc's own header, so that one slab can directly follow another.
    static constexpr std::size_t size = alignment - 16;

    static slab& of(block* inside) noexcept {
        auto const offset = reinterpret_cast<std::uintptr_t>(inside) % alignment;
        return *reinterpret_cast<slab*>(reinterpret_cast<std::byte*>(inside) - offset);
    }

    bool has_block(std::size_t block_size) const noexcept {
        return returned != nullptr || cut + block_size <= size;
    }

    block* take(std::size_t block_size) noexcept {
        ++lent;
        if (returned != nullptr) {
            return std::exchange(returned, returned->next);
        }
        return ::new (reinterpret_cast<std::byte*>(this) + std::exchange(cut, cut + block_size))
            block;
    }

    void link(slab*& list) noexcept {
        next = std::exchange(list, this);
        link_to_this = &list;
        if (next != nullptr) {
            next->link_to_this = &next;
        }
    }

    void unlink() noexcept {
        if (next != nullptr) {
            next->link_to_this = link_to_this;
        }
        *std::exchange(link_to_this, nullptr) = next;
    }

    slab* next = nullptr;
    slab** link_to_this = nullptr;  // Null while all its blocks are out.
    block* returned = nullptr;
    std::size_t cut = 64;  // Bytes from here on have never been handed out.
    std::size_t lent = 0;
};

class slab_depot {
public:
    /// At least one block and at most `most`, or throws.
    magazine take(std::size_t size_class, std::size_t most) {
        std::size_t const block_size = size_of(size_class);
        stock& own = stocks_[size_class];
        std::lock_guard const lock(own.mutex);
        if (own.with_blocks == nullptr) {
            new_slab(own.slabs++ != 0).link(own.with_blocks);
        }

        magazine taken;
        block** end = &taken.first;
        while (taken.count < most && own.with_blocks != nullptr) {
            slab& source = *own.with_blocks;
            *end = source.take(block_size);
            end = &(*end)->next;
            ++taken.count;
            if (!source.has_block(block_size)) {
                source.unlink();
            }
        }
        *end = nullptr;
        return taken;
    }

    void put(std::size_t size_class, block* list) noexcept {
        if (list == nullptr) {
            return;
        }
        stock& own = stocks_[size_class];
        std::lock_guard const lock(own.mutex);
        while (list != nullptr) {
            block* const returned = std::exchange(list, list->next);
            slab& home = slab::of(returned);
            returned->next = std::exchange(home.returned, returned);
            if (home.link_to_this == nullptr) {
                home.link(own.with_blocks);
            }
            if (--home.lent == 0) {
                home.unlink();
                --own.slabs;
                keep_or_free(home);
            }
        }
    }

    /// Like `take`, for up to a magazine. A new one is half full, or a thread that frees one block
    /// more than it has taken would swap its magazines for every message.
    magazine take_magazine(std::size_t size_class) {
        block* const full = take_full(size_class);
        return full != nullptr ? magazine{full, magazine_size}
                               : take(size_class, magazine_size / 2);
    }

    /// Like `put`, for a whole magazine. Keeping it whole saves a visit to each block, twice.
    void put_full(std::size_t size_class, block* full) noexcept {
        stock& own = stocks_[size_class];
        std::unique_lock lock(own.mutex);
        if (own.full_count * magazine_size * size_of(size_class) < most_bytes_kept_whole) {
            ++own.full_count;
            full->next_magazine = std::exchange(own.full, full);
        } else {
            lock.unlock();
            put(size_class, full);
        }
    }

    /// Frees what is kept for the next burst.
    void trim() noexcept {
        for (std::size_t size_class = 0; size_class < class_count; ++size_class) {
            while (block* const full = take_full(size_class)) {
                put(size_class, full);
            }
        }
        while (slab* const unused = take_empty()) {
            free_slab(*unused);
        }
    }

private:
    static constexpr std::size_t most_empty_slabs = 256;                        // 16 MiB.
    static constexpr std::size_t most_bytes_kept_whole = std::size_t{8} << 20;  // Of each size.

    struct alignas(64) stock {
        std::mutex mutex;  // Guards the lists, and every slab of this size.
        slab* with_blocks = nullptr;
        std::size_t slabs = 0;
        block* full = nullptr;
        std::size_t full_count = 0;
    };

    block* take_full(std::size_t size_class) noexcept {
        stock& own = stocks_[size_class];
        std::lock_guard const lock(own.mutex);
        if (own.full == nullptr) {
            return nullptr;
        }
        --own.full_count;
        return std::exchange(own.full, own.full->next_magazine);
    }

    static void free_slab(slab& unused) noexcept {
        ::operator delete(&unused, std::align_val_t{slab::alignment});
    }

    /// `will_fill` says that a whole slab of this size is in use already.
    slab& new_slab(bool will_fill) {
        void* memory = take_empty();
        if (memory == nullptr) {
            memory = ::operator new(slab::size, std::align_val_t{slab::alignment});
            if (will_fill) {
                prefault(memory, slab::size);
            }
        }
        return *::new (memory) slab;
    }

    slab* take_empty() noexcept {
        std::lock_guard const lock(empty_mutex_);
        if (empty_ == nullptr) {
            return nullptr;
        }
        --empty_count_;
        return std::exchange(empty_, empty_->next);
    }

    void keep_or_free(slab& unused) noexcept {
        std::unique_lock lock(empty_mutex_);
        if (empty_count_ < most_empty_slabs) {
            ++empty_count_;
            unused.next = std::exchange(empty_, &unused);
        } else {
            lock.unlock();
            free_slab(unused);
        }
    }

    std::array<stock, class_count> stocks_{};

    std::mutex empty_mutex_;  // Guards the two below. Taken after a stock's.
    slab* empty_ = nullptr;
    std::size_t empty_count_ = 0;
};

ISOLATES_VISIBLE inline slab_depot& shared_depot() noexcept {
    static immortal<slab_depot> depot;
    return *depot;
}

}  // namespace isolates::detail::blocks
