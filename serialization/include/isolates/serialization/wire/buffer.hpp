#pragma once

#include <boost/assert.hpp>
#include <boost/config.hpp>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <functional>
#include <memory>
#include <new>
#include <span>
#include <utility>

namespace isolates::wire {

/// Bytes that grow at the end. Unlike a vector, it does not zero what it adds.
///
/// Growing beyond `capacity()` moves the bytes. A move leaves the source empty.
class buffer {
public:
    buffer() noexcept = default;

    buffer(buffer&& other) noexcept
        : data_(std::move(other.data_)),
          size_(std::exchange(other.size_, 0)),
          capacity_(std::exchange(other.capacity_, 0)) {}

    buffer& operator=(buffer&& other) noexcept {
        data_ = std::move(other.data_);
        size_ = std::exchange(other.size_, 0);
        capacity_ = std::exchange(other.capacity_, 0);
        return *this;
    }

    std::byte* data() noexcept { return data_.get(); }
    std::byte const* data() const noexcept { return data_.get(); }
    std::span<std::byte const> bytes() const noexcept { return {data(), size_}; }

    std::size_t size() const noexcept { return size_; }
    std::size_t capacity() const noexcept { return capacity_; }
    bool empty() const noexcept { return size_ == 0; }

    /// Keeps the capacity, as `truncate` does.
    void clear() noexcept { size_ = 0; }

    /// @pre `size <= this->size()`
    void truncate(std::size_t size) noexcept {
        BOOST_ASSERT(size <= size_);
        size_ = size;
    }

    void reserve(std::size_t capacity) {
        if (capacity > capacity_)
            reallocate(capacity);
    }

    /// Grows by `count` bytes of no particular value, and returns the first of them.
    std::byte* extend(std::size_t count) {
        if (count > capacity_ - size_) [[unlikely]]
            make_room(count);
        return data() + std::exchange(size_, size_ + count);
    }

    /// @pre `more` is no part of this buffer.
    void append(std::span<std::byte const> more) {
        BOOST_ASSERT(more.empty() || std::less<>()(more.data(), data()) ||
                     !std::less<>()(more.data(), data() + capacity_));
        if (!more.empty())
            std::memcpy(extend(more.size()), more.data(), more.size());
    }

private:
    // So that a few bytes after a large block don't move it all again.
    static constexpr std::size_t slack = 128;

    BOOST_NOINLINE void make_room(std::size_t count) {
        if (size_ + count < size_)
            throw std::bad_alloc();
        reallocate(std::max({size_ + count, size_ + count + slack, 2 * capacity_}));
    }

    void reallocate(std::size_t capacity) {
        auto larger = std::make_unique_for_overwrite<std::byte[]>(capacity);
        std::copy_n(data(), size_, larger.get());
        data_ = std::move(larger);
        capacity_ = capacity;
    }

    std::unique_ptr<std::byte[]> data_;
    std::size_t size_ = 0;
    std::size_t capacity_ = 0;
};

}  // namespace isolates::wire
