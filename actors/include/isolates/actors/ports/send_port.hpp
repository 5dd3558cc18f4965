#pragma once

#include <isolates/actors/ports/detail/sender.hpp>
#include <isolates/actors/ports/messages.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <array>
#include <cstdint>
#include <functional>

namespace isolates {

/// The sending end of a port that takes the types `Ms`, which may be incomplete here. A
/// `messages<...>` among them stands for its types.
///
/// It is sendable and hashable, may be used from any thread, and stays safe after its isolate and
/// its runtime are gone. Sending through an empty one throws `usage_error`. Its members are those
/// of `detail::sender`: `send`, `try_send`, `send_or_drop`, `async_send`, `async_request`,
/// `blocking_request`, `is_closed` and `add_close_listener`.
template <class... Ms>
class send_port : public detail::sender<send_port<Ms...>> {
    using list = detail::flatten<Ms...>;
    using index_array = std::array<std::uint8_t, list::size>;

public:
    send_port() = default;

    /// The same port, for fewer of its types or in another order.
    template <class... Wider>
        requires detail::is_subset<list, detail::flatten<Wider...>>
    send_port(send_port<Wider...> wider) noexcept
        : detail::sender<send_port>(std::move(detail::access::inside(wider))),
          indices_(wider.indices_of(list{})) {}

    using detail::sender<send_port>::async_request;

    template <class... Args>
    [[nodiscard]] auto async_request(Args&&... args) && {
        return async_request(std::forward<Args>(args)...);
    }

    // Only a port that comes straight from a spawn or from `open_port` is const; see moved.hpp.
    template <class... Args>
    [[nodiscard]] auto async_request(Args&&... args) const&& {
        detail::require_named_handle<decltype(async_request(std::forward<Args>(args)...))>();
        return async_request(std::forward<Args>(args)...);
    }

private:
    template <class...>
    friend class send_port;
    friend detail::sender<send_port>;
    friend detail::access;

    /// For a `target` that takes exactly `Ms`, in this order.
    explicit send_port(detail::port_ref target) noexcept
        : detail::sender<send_port>(std::move(target)) {
        for (std::size_t i = 0; i < indices_.size(); ++i) {
            indices_[i] = static_cast<std::uint8_t>(i);
        }
    }

    send_port(detail::port_ref target, index_array indices) noexcept
        : detail::sender<send_port>(std::move(target)), indices_(indices) {}

    static constexpr list message_list() noexcept { return {}; }

    template <class... Some>
    std::array<std::uint8_t, sizeof...(Some)>
    indices_of(detail::flat_list<Some...>) const noexcept {
        return {indices_[detail::index_in<Some>(list{})]...};
    }

    std::uint8_t index_at_port(std::size_t index) const noexcept { return indices_[index]; }

    index_array indices_{};
};

template <class... Ms>
struct is_sendable<send_port<Ms...>> : std::true_type {};

}  // namespace isolates

template <class... Ms>
struct std::hash<isolates::send_port<Ms...>> : isolates::detail::sender_hash {};
