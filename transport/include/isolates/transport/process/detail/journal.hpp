// What a child has sent outlasts it, however it ends.
//
// A system call for each message would see to that, at many times the cost of the message. So a
// send copies its frame to a ring in memory that the parent shares, and the link passes the ring's
// bytes to the socket in batches. When the socket has ended, the parent takes from the ring what
// the child had no time to pass on. Bytes are known by their position in the whole stream.
#pragma once

#include <isolates/transport/protocol/detail/frames.hpp>
#include <isolates/transport/streams/detail/system.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

namespace isolates::detail {

class output_journal {
public:
    /// A child that is further ahead of its parent than this and the socket's buffer has to wait.
    static constexpr std::size_t capacity = std::size_t{1} << 20U;

    /// The result's number is at least `lowest`. Empty if the system refuses; the child then does
    /// without.
    static descriptor make_file(int lowest) noexcept {
        // The limit on files holds for this one too, and going past it raises a signal.
        rlimit limit{};
        if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(layout)) {
            return {};
        }
        descriptor const file(::memfd_create("isolates-journal", MFD_CLOEXEC | MFD_ALLOW_SEALING));
        bool const is_made = file && ::ftruncate(file.get(), sizeof(layout)) == 0 &&
                             ::fcntl(file.get(), F_ADD_SEALS, seals) == 0;
        return descriptor(is_made ? ::fcntl(file.get(), F_DUPFD_CLOEXEC, lowest) : -1);
    }

    /// Empty unless `file` is from `make_file`. `file` need not stay open.
    explicit output_journal(int file) noexcept {
        if (::fcntl(file, F_GET_SEALS) == seals && ::lseek(file, 0, SEEK_END) == sizeof(layout)) {
            void* const mapped =
                ::mmap(nullptr, sizeof(layout), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
            shared_.reset(mapped != MAP_FAILED ? static_cast<layout*>(mapped) : nullptr);
        }
    }

    explicit operator bool() const noexcept { return shared_ != nullptr; }

    /// Takes as much of `bytes` as has room beside those from `passed_on` on, and returns how much.
    std::size_t append(byte_span bytes, std::uint64_t passed_on) noexcept {
        // Relaxed: only this end writes them.
        std::uint64_t const end = shared_->end.load(std::memory_order_relaxed);
        if (passed_on == end) {
            // So a link that keeps up touches only the first page.
            shared_->origin.store(end, std::memory_order_relaxed);
        }
        std::span<std::byte> const room =
            run_at(end, std::min<std::uint64_t>(bytes.size(), capacity - (end - passed_on)));
        std::copy_n(bytes.data(), room.size(), room.data());

        // Release publishes the bytes and the origin, to the acquire in `bytes_from`.
        shared_->end.store(end + room.size(), std::memory_order_release);
        return room.size();
    }

    /// The bytes from `position` on, as far as they lie in one piece. A child may have damaged its
    /// memory, so the counts are not trusted.
    byte_span bytes_from(std::uint64_t position) const noexcept {
        std::uint64_t const count =
            shared_ ? shared_->end.load(std::memory_order_acquire) - position : 0;
        return count != 0 && count <= capacity ? run_at(position, count) : byte_span();
    }

private:
    struct layout {
        std::atomic<std::uint64_t> origin;  ///< The position of the ring's first byte.
        std::atomic<std::uint64_t> end;
        std::byte ring[capacity];
    };

    struct unmapper {
        void operator()(layout* mapped) const noexcept { ::munmap(mapped, sizeof(layout)); }
    };

    /// If a child could shrink the file, its parent would crash on reading it.
    static constexpr int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

    std::span<std::byte> run_at(std::uint64_t position, std::uint64_t most) const noexcept {
        // Relaxed: `end` orders it.
        std::uint64_t const offset =
            (position - shared_->origin.load(std::memory_order_relaxed)) % capacity;
        return {shared_->ring + offset, std::min(most, capacity - offset)};
    }

    std::unique_ptr<layout, unmapper> shared_;
};

}  // namespace isolates::detail
