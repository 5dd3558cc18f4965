// What a message refers to, as opposed to what it contains: ports, and callers that wait for a
// reply.
//
// They travel beside the payload, which holds only their positions. So a link can account for each
// of them, also in a message that it can't decode or in a field that it skips.
#pragma once

#include <isolates/actors/ports/send_port.hpp>
#include <isolates/transport/wire/detail/message_codec.hpp>

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace isolates::detail {

/// A type that a port takes, and its position there.
struct accepted_type {
    message_codec const* codec = nullptr;
    std::uint8_t index = 0;
};

/// A port, and the types that a peer may send to it.
struct port_offer {
    accepted_type const* find(std::string_view wire_name) const noexcept {
        return find_if([&](message_codec const& each) {
            return each.read != nullptr && each.name == wire_name;
        });
    }

    accepted_type const* find(std::type_info const& content) const noexcept {
        return find_if([&](message_codec const& each) { return *each.content == content; });
    }

    /// Whether one of the types has the name of a different one of `other`'s.
    bool clashes_with(port_offer const& other) const noexcept {
        return std::ranges::any_of(types, [&](accepted_type const& each) {
            accepted_type const* const namesake = other.find(each.codec->name);
            return namesake != nullptr && *namesake->codec->content != *each.codec->content;
        });
    }

    template <class Predicate>
    accepted_type const* find_if(Predicate matches) const noexcept {
        auto const found = std::find_if(types.begin(), types.end(),
                                        [&](auto const& each) { return matches(*each.codec); });
        return found != types.end() ? &*found : nullptr;
    }

    port_ref target;
    std::vector<accepted_type> types{};
    bool is_control = false;  ///< It takes orders for its owner, and is known by that.

    /// For a port of another process, in a field that this program does not know. Whatever is sent
    /// to it is passed on, and its owner checks the type.
    bool takes_any_type = false;
};

template <class Port, class... Ms>
port_offer offer_of(Port const& port, flat_list<Ms...>) {
    [[maybe_unused]] message_codec const* codec = codecs_of<Ms...>().data();
    return {access::inside(port), {{codec++, message_factory::index_of<Ms>(port)}...}};
}

template <class... Ms>
port_offer offer_of(send_port<Ms...> const& port) {
    return offer_of(port, messages<Ms...>{});
}

/// A gateway to other processes, which finds a message's codec by the type, and so can be used
/// through a `send_port` of any types that it has learnt, in any order.
class foreign_port : public port {
public:
    /// Any thread.
    void learn(std::span<message_codec const> codecs) {
        // Acquire, here and below, sees what the release has published.
        lesson* newest = lessons_.load(std::memory_order_acquire);
        for (lesson const* each = newest; each != nullptr; each = each->older) {
            if (each->codecs.data() == codecs.data()) {
                return;
            }
        }
        auto* const added = new lesson{{}, codecs, newest};
        while (!lessons_.compare_exchange_weak(added->older, added, std::memory_order_acq_rel)) {
        }
    }

    /// Null if `mail` can't leave this process.
    message_codec const* codec_for(envelope const& mail) const noexcept {
        std::type_info const& content = mail.content_type();
        for (lesson const* each = lessons_.load(std::memory_order_acquire); each != nullptr;
             each = each->older) {
            if (mail.index < each->codecs.size() && *each->codecs[mail.index].content == content) {
                message_codec const& found = each->codecs[mail.index];
                return found.write != nullptr ? &found : nullptr;
            }
        }
        return nullptr;
    }

    template <class... Ms>
    send_port<Ms...> as() {
        learn(codecs_of<Ms...>());
        return access::make<send_port<Ms...>>(port_ref(this));
    }

protected:
    explicit foreign_port(isolate_cell& owner) noexcept : port(owner, 0) {}

    ~foreign_port() {
        for (lesson* each = lessons_.load(std::memory_order_acquire); each != nullptr;) {
            delete std::exchange(each, each->older);
        }
    }

private:
    struct lesson : recycled {
        std::span<message_codec const> codecs;
        lesson* older;
    };

    std::atomic<lesson*> lessons_{nullptr};
};

/// The way back to a caller in another process.
class foreign_caller : public reply_channel {
public:
    /// Set by the request that takes it; null for a reply of `void`.
    void (*write_reply)(wire::writer&, envelope&) = nullptr;

protected:
    ~foreign_caller() = default;
};

/// Collects the attachments of a message that is being encoded.
class outgoing_attachments final : public wire::context {
public:
    /// A port, or else a caller.
    struct item {
        port_offer port{};
        responder* caller = nullptr;  ///< Inside the message.
        envelope_reader read_reply = nullptr;
    };

    /// `link` is the isolate that the message leaves through.
    explicit outgoing_attachments(isolate_cell const& link) noexcept : through(link) {}

    /// Throws unless `out` writes for a link.
    static outgoing_attachments& of(wire::writer const& out) {
        if (out.get_context() == nullptr) {
            encoding::fail(wire::error::not_serializable);
        }
        return static_cast<outgoing_attachments&>(*out.get_context());
    }

    /// Returns its position, from one. Zero stands for none.
    std::size_t add(item added) {
        items.push_back(std::move(added));
        return items.size();
    }

    isolate_cell const& through;
    boost::container::small_vector<item, 1> items;
};

/// The attachments of a message that is being decoded.
class incoming_attachments final : public wire::context {
public:
    /// One of: a port of this process that has come back, a port of the peer, and a caller.
    struct item {
        port_offer own{};
        ref<foreign_port> foreign{};
        foreign_caller* caller = nullptr;  ///< Null again once a request has taken it.

        // What a survey has found.
        port_offer read_as{};
        envelope_reader read_reply = nullptr;
    };

    incoming_attachments() = default;
    incoming_attachments(incoming_attachments const&) = delete;
    incoming_attachments& operator=(incoming_attachments const&) = delete;

    ~incoming_attachments() override {
        for (item const& each : items) {
            if (each.caller != nullptr) {
                each.caller->settle(error::dropped, nullptr);
            }
        }
    }

    static item& at(wire::reader const& in, std::size_t position) {
        auto* const all = static_cast<incoming_attachments*>(in.get_context());
        if (all == nullptr || position == 0 || position > all->items.size()) {
            encoding::fail(wire::error::malformed);
        }
        return all->items[position - 1];
    }

    /// Whether `in` decodes a message that is passed on, only to learn its attachments' types.
    static bool are_surveyed(wire::reader const& in) noexcept {
        auto const* const all = static_cast<incoming_attachments const*>(in.get_context());
        return all != nullptr && all->is_survey;
    }

    boost::container::small_vector<item, 1> items;
    bool is_survey = false;
};

}  // namespace isolates::detail
