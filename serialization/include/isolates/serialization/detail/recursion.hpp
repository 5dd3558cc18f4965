#pragma once

// Keeps the recursion of a deep copy on the stack, whatever size that has.
//
// What a level takes depends on the types, the compiler and its flags, so no count of levels is
// safe. Nor may a copy give up when the stack runs low, since Boost would leak what it has loaded
// so far. The copy goes on with the stack of a new thread, while the old one waits.

#include <boost/config.hpp>

#ifdef __linux__
#include <pthread.h>
#elif defined(_MSC_VER)
#include <intrin.h>
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <stdexcept>
#include <utility>

namespace isolates::detail::sending {

struct stack_bounds {
    std::uintptr_t lowest = 0;
    std::size_t size = 0;
};

/// Empty where the system does not tell.
inline stack_bounds find_stack_bounds() noexcept {
    void* lowest = nullptr;
    std::size_t size = 0;
#ifdef __linux__
    if (pthread_attr_t attributes; ::pthread_getattr_np(::pthread_self(), &attributes) == 0) {
        ::pthread_attr_getstack(&attributes, &lowest, &size);
        ::pthread_attr_destroy(&attributes);
    }
#endif
    return {reinterpret_cast<std::uintptr_t>(lowest), size};
}

class recursion {
public:
    /// Calls `step`, which follows a pointer or enters a container. Throws `std::length_error` if
    /// that is one too many.
    template <class Step>
    void descend(Step step) {
        if (++depth_ > deepest) {
            throw std::length_error("isolates: the message's pointers and containers nest over "
                                    "1000 deep; use a flat container or a value");
        }
        call(step);
        --depth_;
    }

    /// Calls `step` where there is room for a few more levels.
    template <class Step>
    void call(Step step) {
        if (stack_position() > floor_) [[likely]]
            step();
        else
            call_on_new_thread(std::ref(step));
    }

private:
    /// The copy is destroyed by recursion too, and that can't be given more stack.
    static constexpr std::size_t deepest = 1000;

    /// Far more than a level takes, and less than any system gives a thread by default.
    static constexpr std::size_t margin = std::size_t{256} << 10;

    /// Under AddressSanitizer, a local variable may be elsewhere.
    BOOST_FORCEINLINE static std::uintptr_t stack_position() noexcept {
#if defined(_MSC_VER)
        return reinterpret_cast<std::uintptr_t>(_AddressOfReturnAddress());
#else
        return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
#endif
    }

    /// A stack of unknown size, such as a fiber's, is trusted with the margin.
    static std::uintptr_t find_floor() noexcept {
        thread_local stack_bounds const own = find_stack_bounds();
        std::uintptr_t const here = stack_position();
        return here - own.lowest < own.size ? own.lowest + std::min(margin, own.size / 2)
                                            : here - margin;
    }

    BOOST_NOINLINE void call_on_new_thread(std::function<void()> const& step) {
        std::uintptr_t const own_floor = floor_;
        std::future<void> done = std::async(std::launch::async, [&] {
            floor_ = find_floor();
            step();
        });
        done.wait();
        floor_ = own_floor;
        done.get();
    }

    std::uintptr_t floor_ = find_floor();
    std::size_t depth_ = 0;
};

}  // namespace isolates::detail::sending
