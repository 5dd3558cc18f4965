#pragma once

#include <isolates/serialization/is_sendable.hpp>

#include <boost/assert.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace isolates {

/// One thread-safe object, such as a logger, that several isolates use. Made by `share`.
///
/// Copies refer to the same `T`, which is destroyed by whichever thread drops its last owner.
/// `T` may be incomplete.
template <class T>
class shared {
public:
    /// An empty handle, as is one that was moved from.
    shared() noexcept = default;

    /// Converts as `shared_ptr` does: to a base class, or to `const`.
    template <class U>
        requires std::is_convertible_v<U*, T*>
    shared(shared<U> other) noexcept : object_(std::move(other.object_)) {}

    /// @pre The handle is not empty.
    T& operator*() const noexcept {
        BOOST_ASSERT(object_);
        return *object_;
    }

    /// @pre The handle is not empty.
    T* operator->() const noexcept { return std::addressof(**this); }

    /// Whether the handle refers to an object.
    explicit operator bool() const noexcept { return object_ != nullptr; }

private:
    template <class U>
    friend class shared;

    template <class U>
    friend shared<U> share(std::shared_ptr<U> object) noexcept;

    std::shared_ptr<T> object_;
};

/// Vouches that any thread may use and destroy `*object`; nothing checks it. A null pointer gives
/// an empty handle.
template <class T>
[[nodiscard]] shared<T> share(std::shared_ptr<T> object) noexcept {
    shared<T> handle;
    handle.object_ = std::move(object);
    return handle;
}

template <class T>
struct is_sendable<shared<T>> : std::true_type {};

}  // namespace isolates
