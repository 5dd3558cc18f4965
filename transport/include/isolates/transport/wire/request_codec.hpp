#pragma once

#include <isolates/actors/ports/request.hpp>
#include <isolates/transport/wire/detail/attachments.hpp>

#include <optional>
#include <tuple>
#include <type_traits>

/// A request crosses with its caller as an attachment, so it can be answered from any process that
/// it is passed on to. Sending it over a link spends it.
template <class M>
struct isolates::wire::codec<isolates::request<M>> {
    using reply_type = typename M::reply_type;
    using parts =
        std::conditional_t<std::is_void_v<reply_type>, std::tuple<M>, std::tuple<M, reply_type>>;

    static void write(writer& out, request<M> const& asked) {
        if (!asked) {
            detail::encoding::fail(error::not_serializable);
        }
        // The link owns the message, and takes the caller out once it is certain to send it.
        auto& caller = const_cast<detail::responder&>(detail::access::inside(asked));
        std::size_t const position =
            caller ? detail::outgoing_attachments::of(out).add({{}, &caller, reply_codec().read})
                   : 0;
        out.write(std::tie(position, asked.message()));
    }

    static void read(reader& in, request<M>& asked) {
        asked = request<M>(std::in_place, M());
        std::size_t position = 0;
        auto fields = std::tie(position, asked.message());
        in.read(fields);
        if (position == 0) {
            return;
        }

        detail::incoming_attachments::item& attached =
            detail::incoming_attachments::at(in, position);
        if (detail::incoming_attachments::are_surveyed(in)) {
            attached.read_reply = reply_codec().read;
            return;
        }

        detail::foreign_caller* const caller = std::exchange(attached.caller, nullptr);
        if (caller == nullptr) {
            detail::encoding::fail(error::malformed);
        }
        caller->write_reply = reply_codec().write;
        detail::access::inside(asked) = detail::responder(*caller);
    }

private:
    static detail::message_codec reply_codec() noexcept {
        if constexpr (std::is_void_v<reply_type>) {
            return {&typeid(void)};
        } else {
            return detail::codec_of_content<reply_type>();
        }
    }
};
