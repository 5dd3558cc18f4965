// Ports cross a link as attachments. Outside one, only an empty port can be encoded.
#pragma once

#include <isolates/actors/spawn/actor_ref.hpp>
#include <isolates/transport/wire/detail/attachments.hpp>
#include <isolates/transport/wire/request_codec.hpp>

#include <array>
#include <cstdint>
#include <utility>

namespace isolates {

template <>
struct is_sendable<detail::port_offer> : std::true_type {};

/// A `port_offer` is read as a `send_port`. A port that a node forwards inside a field that it does
/// not know accepts, at the third node, all the types that the port's owner allows the forwarding
/// node.
template <>
struct wire::codec<detail::port_offer> {
    static void write(writer& out, detail::port_offer offer) {
        detail::outgoing_attachments::item attached;
        attached.port = std::move(offer);
        std::size_t const position =
            attached.port.target ? detail::outgoing_attachments::of(out).add(std::move(attached))
                                 : 0;
        out.write(position);
    }

    static void read(reader&, detail::port_offer&) { detail::encoding::fail(error::malformed); }
};

template <class... Ms>
struct wire::codec<send_port<Ms...>> {
    static constexpr std::string_view name = "isolates.port";

    static void write(writer& out, send_port<Ms...> const& port) {
        codec<detail::port_offer>::write(out, detail::offer_of(port));
    }

    static void read(reader& in, send_port<Ms...>& port) {
        std::size_t position = 0;
        in.read(position);
        port = position != 0 ? typed(detail::incoming_attachments::at(in, position))
                             : send_port<Ms...>();
        if (port && detail::incoming_attachments::are_surveyed(in)) {
            detail::incoming_attachments::at(in, position).read_as = detail::offer_of(port);
        }
    }

private:
    /// A port that comes back has no more types than it left with.
    static send_port<Ms...> typed(detail::incoming_attachments::item const& attached) {
        if (attached.foreign) {
            return attached.foreign->as<Ms...>();
        }
        if (!attached.own.target || attached.own.is_control) {
            detail::encoding::fail(error::malformed);
        }
        return detail::access::make<send_port<Ms...>>(attached.own.target,
                                                      indices_in(attached.own, messages<Ms...>{}));
    }

    template <class... Flat>
    static std::array<std::uint8_t, sizeof...(Flat)> indices_in(detail::port_offer const& offer,
                                                                detail::flat_list<Flat...>) {
        return {index_in(offer, typeid(detail::arrival<Flat>))...};
    }

    static std::uint8_t index_in(detail::port_offer const& offer, std::type_info const& content) {
        detail::accepted_type const* const found = offer.find(content);
        if (found == nullptr) {
            detail::encoding::fail(error::malformed);
        }
        return found->index;
    }
};

/// An `actor_ref` crosses as its port alone, and may be read as a `send_port`.
template <class A>
struct wire::codec<actor_ref<A>> {
    static constexpr std::string_view name = "isolates.port";

    static void write(writer& out, actor_ref<A> const& actor) { out.write(actor.port()); }

    /// A port of this process must be the mailbox of an actor with just those types.
    static void read(reader& in, actor_ref<A>& actor) {
        auto port = actor.port();
        in.read(port);
        detail::port_ref& target = detail::access::inside(port);
        if (target && !target->is_gateway && !is_mailbox_of(port, typename A::messages{})) {
            detail::encoding::fail(error::malformed);
        }
        actor = detail::access::make<actor_ref<A>>(std::move(target));
    }

private:
    template <class... Ms>
    static bool is_mailbox_of(send_port<Ms...> const& port, detail::flat_list<Ms...>) noexcept {
        std::size_t next = 0;
        return detail::access::inside(port)->is_mailbox &&
               ((detail::message_factory::index_of<Ms>(port) == next++) && ...);
    }
};

}  // namespace isolates
