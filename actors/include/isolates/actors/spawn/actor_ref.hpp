#pragma once

#include <isolates/actors/control/isolate.hpp>
#include <isolates/actors/ports/detail/sender.hpp>
#include <isolates/actors/ports/send_port.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <functional>
#include <utility>

namespace isolates {

namespace detail {

template <class... Ms>
send_port<Ms...> port_for(flat_list<Ms...>, port_ref target) noexcept {
    return access::make<send_port<Ms...>>(std::move(target));
}

}  // namespace detail

/// A reference to an actor of class `A`, which may be incomplete here.
///
/// It is a send port for `A::messages` that also gives full control of the actor's isolate. To hand
/// out less, hand out `port()`. An actor that no reference or port refers to finishes its mail and
/// ends, unless something else keeps its isolate alive.
template <class A>
class actor_ref : public detail::sender<actor_ref<A>> {
public:
    actor_ref() = default;

    /// A `send_port` of all the actor's types.
    auto port() const& noexcept { return detail::port_for(message_list(), this->inside_); }

    // The result is const; see `send_port::async_request`.
    decltype(auto) port() && noexcept { return static_cast<decltype(port()) const>(port()); }

    /// The actor's port, for some of its types.
    template <class... Ms, class Actor = A>
        requires std::is_convertible_v<decltype(detail::port_for(typename Actor::messages{}, {})),
                                       send_port<Ms...>>
    operator send_port<Ms...>() const noexcept {
        return port();
    }

    // The result is const only so that GCC 12 can tell it from that of a spawn; see moved.hpp.
    isolates::isolate const isolate() const& {  // NOLINT(readability-const-return-type)
        if (this->inside_ && this->inside_->is_gateway) {
            detail::throw_usage_error("an actor_ref",
                                      "that came from another process gives no control; have that "
                                      "process send the isolate handle");
        }
        return this->inside_ ? detail::access::make<isolates::isolate>(this->inside_->owner())
                             : isolates::isolate();
    }

    isolates::isolate isolate() && { return isolate(); }

    /// See `isolate::add_restart_listener`.
    template <class... Args>
    void add_restart_listener(Args&&... args) const {
        isolate().add_restart_listener(std::forward<Args>(args)...);
    }

    void remove_restart_listener(detail::any_sender const& port) const {
        isolate().remove_restart_listener(port);
    }

    /// See `isolate::stop`.
    void stop() const { isolate().stop(); }

    using detail::sender<actor_ref>::async_request;

    template <class... Args>
    [[nodiscard]] auto async_request(Args&&... args) && {
        detail::require_named_handle<decltype(async_request(std::forward<Args>(args)...))>();
        return async_request(std::forward<Args>(args)...);
    }

private:
    friend detail::sender<actor_ref>;
    friend detail::access;

    explicit actor_ref(detail::port_ref mailbox) noexcept
        : detail::sender<actor_ref>(std::move(mailbox)) {}

    static constexpr auto message_list() noexcept { return typename A::messages{}; }

    static std::uint8_t index_at_port(std::size_t index) noexcept {
        return static_cast<std::uint8_t>(index);
    }
};

template <class A>
struct is_sendable<actor_ref<A>> : std::true_type {};

}  // namespace isolates

template <class A>
struct std::hash<isolates::actor_ref<A>> : isolates::detail::sender_hash {};
