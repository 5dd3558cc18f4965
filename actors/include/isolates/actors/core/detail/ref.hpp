#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <atomic>
#include <cstdint>

namespace isolates::detail {

template <class T>
concept counted = requires(T& object) {
    object.add_ref();
    object.release();
};

template <counted T>
void intrusive_ptr_add_ref(T* object) noexcept {
    object->add_ref();
}

template <counted T>
void intrusive_ptr_release(T* object) noexcept {
    object->release();
}

/// A pointer to an object that counts its own references, by `add_ref` and `release`.
template <class T>
using ref = boost::intrusive_ptr<T>;

/// Takes over a reference that is already counted.
template <class T>
ref<T> adopt(T* object) noexcept {
    return ref<T>(object, false);
}

/// For an object that was found in a table which its destructor takes it out of.
template <class Count>
bool increment_unless_zero(std::atomic<Count>& count, Count step = 1) noexcept {
    // Relaxed: the table's lock orders the object.
    Count seen = count.load(std::memory_order_relaxed);
    while (seen != 0 &&
           !count.compare_exchange_weak(seen, seen + step, std::memory_order_relaxed)) {
    }
    return seen != 0;
}

/// A count of references from any thread.
class ref_count {
public:
    explicit ref_count(std::uint32_t initial = 1) noexcept : count_(initial) {}

    /// Returns whether the count was zero. Relaxed: the caller has the object already.
    bool add() noexcept { return count_.fetch_add(1, std::memory_order_relaxed) == 0; }

    [[nodiscard]] bool try_add() noexcept { return increment_unless_zero(count_); }

    /// Returns whether that was the last. Release, then acquire, so that the last owner sees every
    /// other owner's use.
    [[nodiscard]] bool drop(std::uint32_t count = 1) noexcept {
        return count_.fetch_sub(count, std::memory_order_acq_rel) == count;
    }

    /// Acquire as in `drop`.
    bool is(std::uint32_t count) const noexcept {
        return count_.load(std::memory_order_acquire) == count;
    }

private:
    std::atomic<std::uint32_t> count_;
};

/// The base of a `Derived` that starts with one reference, and is deleted with its last.
template <class Derived>
class ref_counted {
public:
    void add_ref() noexcept { refs_.add(); }

    void release() noexcept {
        if (refs_.drop()) {
            delete static_cast<Derived*>(this);
        }
    }

private:
    friend Derived;

    ref_counted() = default;

    ref_count refs_;
};

}  // namespace isolates::detail
