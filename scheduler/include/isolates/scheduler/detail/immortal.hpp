#pragma once

#include <cstddef>
#include <new>

namespace isolates::detail {

/// A `T` that is never destroyed. As a function's static, it works in any static constructor or
/// destructor. `constinit` would not do, since MinGW's `std::mutex` does not allow it.
template <class T>
class immortal {
public:
    immortal() noexcept : object_(*::new(storage_) T) {}

    T& operator*() const noexcept { return object_; }

private:
    alignas(T) std::byte storage_[sizeof(T)];
    T& object_;
};

}  // namespace isolates::detail
