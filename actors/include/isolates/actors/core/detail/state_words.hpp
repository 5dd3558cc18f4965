#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace isolates::detail {

/// An actor's state as machine words, for a search that knows nothing of its type.
class state_words {
public:
    /// A type that holds a pointer would be aligned for one, so any other has no words.
    explicit state_words(std::span<std::byte const> state) noexcept
        : first_(state.data()), size_(address(0) % word == 0 ? state.size() / word : 0) {}

    std::size_t size() const noexcept { return size_; }

    std::uintptr_t address(std::size_t index) const noexcept {
        return reinterpret_cast<std::uintptr_t>(first_ + index * word);
    }

    /// The bytes may be padding, or a buffer that is being filled, so sanitizers must not look.
#if defined(__GNUC__) || defined(__clang__)
    __attribute__((no_sanitize("address", "thread"), noinline)) std::uintptr_t
    operator[](std::size_t index) const noexcept {
        using any_word [[gnu::may_alias]] = std::uintptr_t;
        return __atomic_load_n(reinterpret_cast<any_word const*>(first_) + index, __ATOMIC_RELAXED);
    }
#else
    __declspec(no_sanitize_address) __declspec(noinline) std::uintptr_t
    operator[](std::size_t index) const noexcept {
        // MSVC has no aliasing rules by type, and reads an aligned volatile word in one piece.
        return reinterpret_cast<std::uintptr_t const volatile*>(first_)[index];
    }
#endif

private:
    static constexpr std::size_t word = sizeof(std::uintptr_t);

    std::byte const* first_;
    std::size_t size_;
};

}  // namespace isolates::detail
