#pragma once

#include <isolates/actors/core/error.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace isolates {

/// The caller's name for a request, by which its target can tell a repeat from a new one.
///
/// It holds a copy of its text, which may have any bytes. An empty one stands for no id.
class request_id {
public:
    static constexpr std::size_t max_size = 128;

    request_id() = default;

    /// Throws `usage_error` if `text` has more than `max_size` bytes.
    template <class Text>
        requires std::is_convertible_v<Text const&, std::string_view>
    request_id(Text const& text) {
        std::string_view const whole = text;
        if (whole.size() > max_size) {
            detail::throw_usage_error("a request_id", "can have at most 128 bytes");
        }
        size_ = static_cast<std::uint8_t>(whole.copy(bytes_, max_size));
    }

    bool empty() const noexcept { return size_ == 0; }

    /// Valid for as long as this object is.
    std::string_view view() const noexcept { return {bytes_, size_}; }

    friend bool operator==(request_id const& a, request_id const& b) noexcept {
        return a.view() == b.view();
    }

private:
    // No `std::string`, because GCC 12 destroys braced options twice inside `co_await`.
    char bytes_[max_size]{};
    std::uint8_t size_ = 0;
};

template <>
struct is_sendable<request_id> : std::true_type {};

}  // namespace isolates
