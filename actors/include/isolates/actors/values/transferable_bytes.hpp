#pragma once

#include <isolates/actors/core/error.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace isolates {

namespace detail {

struct access;

template <class T>
using element_of = std::remove_cv_t<std::remove_pointer_t<decltype(std::declval<T&>().data())>>;

template <class T>
concept byte_buffer = requires(T const& buffer) { buffer.size(); } &&
                      (std::is_void_v<element_of<T>> || std::is_arithmetic_v<element_of<T>> ||
                       std::is_same_v<element_of<T>, std::byte>);

template <class T>
concept byte_buffers = byte_buffer<T> || byte_buffer<typename T::value_type>;

/// Calls `visit(first, count)` with the bytes of each buffer.
template <class Buffers, class Visit>
void visit_bytes(Buffers const& buffers, Visit visit) {
    if constexpr (byte_buffer<Buffers>) {
        using element = element_of<Buffers>;
        using unit = std::conditional_t<std::is_void_v<element>, std::byte, element>;
        visit(reinterpret_cast<std::byte const*>(buffers.data()), buffers.size() * sizeof(unit));
    } else {
        for (auto const& buffer : buffers)
            detail::visit_bytes(buffer, visit);
    }
}

}  // namespace detail

/// Bytes that are copied once, and then move between isolates in constant time.
///
/// Sending the handle, even as an lvalue, spends it, as do moving and `materialize`. A send that
/// throws before it takes the message does not. Sending a spent handle throws `usage_error`.
class transferable_bytes {
public:
    /// A spent handle.
    transferable_bytes() = default;

    /// Copies `buffers`, one after the other. Each is an Asio buffer, a string, a contiguous
    /// container of bytes or numbers, or a container of those.
    template <detail::byte_buffers... Buffers>
    explicit transferable_bytes(Buffers const&... buffers) : inside_(std::in_place) {
        std::size_t total = 0;
        auto const measure = [&](std::byte const*, std::size_t count) { total += count; };
        (detail::visit_bytes(buffers, measure), ...);
        inside_->reserve(total);

        auto const append = [&](auto const* first, std::size_t count) {
            inside_->insert(inside_->end(), first, first + count);
        };
        (detail::visit_bytes(buffers, append), ...);
    }

    transferable_bytes(transferable_bytes&& other) noexcept
        : inside_(std::exchange(other.inside_, std::nullopt)) {}

    transferable_bytes& operator=(transferable_bytes&& other) noexcept {
        inside_ = std::exchange(other.inside_, std::nullopt);
        return *this;
    }

    bool spent() const noexcept { return !inside_; }

    /// Throws `usage_error` if the handle is spent.
    std::size_t size() const {
        require_unspent();
        return inside_->size();
    }

    /// The bytes that it owns: none if it is spent.
    std::size_t footprint() const noexcept { return inside_ ? inside_->size() : 0; }

    /// Gives up the bytes without a copy. Throws `usage_error` if the handle is spent.
    [[nodiscard]] std::vector<std::byte> materialize() {
        require_unspent();
        return *std::exchange(inside_, std::nullopt);
    }

private:
    friend detail::access;
    friend detail::spent_by_sending<transferable_bytes>;

    void require_unspent() const {
        if (spent()) {
            detail::throw_usage_error("transferable_bytes",
                                      "is spent: it was sent, moved or materialized before");
        }
    }

    std::optional<std::vector<std::byte>> inside_;
};

template <>
struct is_sendable<transferable_bytes> : std::true_type {};

template <>
struct detail::spent_by_sending<transferable_bytes> {
    static void check(transferable_bytes const& handle) { handle.require_unspent(); }
};

}  // namespace isolates
