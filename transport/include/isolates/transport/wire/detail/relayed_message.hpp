// A message or a reply that only passes through this process keeps its bytes. Decoded and encoded
// again, it would lose whatever this program's types don't have.
#pragma once

#include <isolates/transport/wire/detail/attachments.hpp>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace isolates::detail {

class relayed_message {
public:
    /// Takes the callers out of `arrived`. A port goes on with the types that a survey has found
    /// for it, and otherwise with all that its owner allows.
    void take(std::string_view type, std::span<std::byte const> payload,
              incoming_attachments& arrived) {
        type_ = type;
        codec_.name = type_;
        payload_.append(payload);
        attachments_.reserve(arrived.items.size());

        for (incoming_attachments::item& each : arrived.items) {
            attachment& kept = attachments_.emplace_back();
            if (each.caller != nullptr) {
                kept.caller = responder(*std::exchange(each.caller, nullptr));
                kept.read_reply = each.read_reply;
            } else {
                kept.origin = each.foreign;
                kept.port = onward_offer(each);
            }
        }
    }

    /// Null if `mail` holds something else.
    static message_codec const* codec_for(envelope& mail) noexcept {
        return mail.content_type() == typeid(relayed_message)
                   ? &content_of<relayed_message>(mail).codec_
                   : nullptr;
    }

    /// The attachments keep their positions, to which the payload refers.
    static void write(wire::writer& out, envelope& mail) {
        auto& self = content_of<relayed_message>(mail);
        std::ranges::copy(self.payload_.bytes(),
                          encoding::access::as<encoding::output>(out).extend(self.payload_.size()));

        outgoing_attachments& onward = outgoing_attachments::of(out);
        for (attachment& each : self.attachments_) {
            if (!each.port.target) {
                onward.add({{}, &each.caller, each.read_reply});
            } else if (each.origin && &each.origin->owner() == &onward.through) {
                onward.add({{each.origin}});
            } else {
                onward.add({each.port});
            }
        }
    }

    void fail_callers(error why) noexcept {
        for (attachment& each : attachments_) {
            each.caller.fail(why);
        }
    }

private:
    /// A port, or else a caller.
    struct attachment {
        port_offer port;
        ref<foreign_port> origin;  ///< Null for a port of this process.
        responder caller;
        envelope_reader read_reply = nullptr;
    };

    static port_offer onward_offer(incoming_attachments::item& arrived) noexcept {
        if (arrived.read_as.target) {
            return std::move(arrived.read_as);
        }
        return arrived.foreign ? port_offer{.target = arrived.foreign, .takes_any_type = true}
                               : std::move(arrived.own);
    }

    std::string type_;
    message_codec codec_{&typeid(relayed_message), {}, &write};
    wire::buffer payload_;
    std::vector<attachment> attachments_;
};

template <>
struct message_traits<relayed_message> {
    using message_type = relayed_message;
    static void fail(relayed_message& failed, error why) noexcept { failed.fail_callers(why); }
    static responder* caller(relayed_message&) noexcept { return nullptr; }
};

class relayed_envelope final : public envelope_with_receipt<relayed_message> {
public:
    /// As a dead letter it is named as `known`, if this program has a type for it.
    relayed_envelope(std::type_info const* known, receipt owed)
        : envelope_with_receipt(std::move(owed)), known_(known) {}

private:
    std::type_info const& type() const noexcept override {
        return known_ != nullptr ? *known_ : typeid(relayed_message);
    }

    std::type_info const* known_;
};

}  // namespace isolates::detail
