#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace isolates::detail {

/// `std::unique_ptr` with the default deleter. The library owns objects of some fifty types, and
/// the standard one costs about forty functions and a tuple for each. With it, GCC 12 takes a fifth
/// more time and memory for a small header-only program.
template <class T>
class owner_ptr {
public:
    owner_ptr() = default;
    owner_ptr(std::nullptr_t) noexcept {}
    explicit owner_ptr(T* object) noexcept : object_(object) {}
    owner_ptr(owner_ptr&& other) noexcept : object_(other.release()) {}

    template <class Derived>
        requires std::is_convertible_v<Derived*, T*>
    owner_ptr(owner_ptr<Derived>&& other) noexcept : object_(other.release()) {}

    owner_ptr& operator=(owner_ptr&& other) noexcept {
        reset(other.release());
        return *this;
    }

    ~owner_ptr() { delete object_; }

    T* get() const noexcept { return object_; }
    T& operator*() const noexcept { return *object_; }
    T* operator->() const noexcept { return object_; }
    explicit operator bool() const noexcept { return object_ != nullptr; }
    bool operator==(std::nullptr_t) const noexcept { return object_ == nullptr; }

    T* release() noexcept {
        T* const released = object_;
        object_ = nullptr;
        return released;
    }

    void reset(T* object = nullptr) noexcept {
        T* const old = release();
        object_ = object;
        delete old;
    }

private:
    T* object_ = nullptr;
};

template <class T, class... Args>
owner_ptr<T> make_owned(Args&&... args) {
    return owner_ptr<T>(new T(std::forward<Args>(args)...));
}

}  // namespace isolates::detail
