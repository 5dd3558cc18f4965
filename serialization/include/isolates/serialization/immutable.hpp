#pragma once

#include <isolates/serialization/detail/inspect.hpp>
#include <isolates/serialization/detail/json_storage.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <boost/assert.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace isolates {

/// Read-only data that any number of isolates share without a copy. Made by `make_immutable`.
///
/// Copies refer to the same `T`, which is destroyed by whichever thread drops the last of them.
/// `T` may be incomplete.
template <class T>
class immutable {
public:
    /// An empty handle, as is one that was moved from.
    immutable() noexcept = default;

    /// @pre The handle is not empty.
    T const& operator*() const noexcept {
        BOOST_ASSERT(value_);
        return *value_;
    }

    /// @pre The handle is not empty.
    T const* operator->() const noexcept { return std::addressof(**this); }

    /// Whether the handle refers to a value.
    explicit operator bool() const noexcept { return value_ != nullptr; }

private:
    template <class U, class... Args>
    friend immutable<U> make_immutable(Args&&... args);

    explicit immutable(std::shared_ptr<T const> value) noexcept : value_(std::move(value)) {}

    std::shared_ptr<T const> value_;
};

/// Builds a `T` from `args` that nobody can change afterwards.
///
/// `T` must own all that it holds, as a message does, and any `unique_ptr` in it must point to
/// `const`. The compiler checks both.
/// You promise that reading a `T const` writes no `mutable` member without a guard.
template <class T, class... Args>
[[nodiscard]] immutable<T> make_immutable(Args&&... args) {
    detail::sending::report_refusal<T, detail::sending::usage::read_only>();
    auto value = std::make_shared<T>(std::forward<Args>(args)...);
    detail::sending::use_default_storage(*value);
    return immutable<T>(std::move(value));
}

template <class T>
struct is_sendable<immutable<T>> : std::true_type {};

}  // namespace isolates
