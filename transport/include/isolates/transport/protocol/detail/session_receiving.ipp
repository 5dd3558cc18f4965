// Frames become messages and replies, inside the link's isolate.

namespace isolates::detail {

/// The payload and the attachments of a message or a reply. Taking the attachments in counts them,
/// whatever becomes of the payload.
class session::incoming_body {
public:
    incoming_body(session& at, byte_span body, urgency lane)
        : session_(at),
          lane_(lane),
          payload_(payload_of(body)),
          rest(body.subspan(payload_length_size + payload_.size())) {
        for (auto left = rest.next<std::size_t>(); left != 0; --left) {
            take_in(rest.next<attachment_kind>());
        }
    }

    std::size_t cost() const noexcept {
        return cost_of(payload_.size(), attachments_.items.size());
    }

    /// Null if the payload is not what `read` expects.
    envelope_ptr decode(envelope_reader read, receipt owed) noexcept {
        envelope_ptr mail = try_to_read(read, std::move(owed));
        if (mail) {
            refuse_calls(no_error);
        }
        return mail;
    }

    /// Makes a message for another process. `known` may be empty, and need not fit all of it.
    envelope_ptr relay(std::string_view type, message_codec const& known, receipt owed) {
        if (known.read != nullptr && !attachments_.items.empty()) {
            attachments_.is_survey = true;
            try_to_read(known.read, {});
        }
        envelope_ptr mail(new relayed_envelope(known.content, std::move(owed)));
        content_of<relayed_message>(*mail).take(type, payload_, attachments_);
        refuse_calls(no_error);
        return mail;
    }

    /// Reads what follows the address of a message. `type` is the one in that address, or null if
    /// the frame has no address of its own.
    void read_attributes(std::string* type) {
        while (rest.has_more()) [[unlikely]] {
            read_attribute(rest.next<attribute>(), type);
        }
    }

    /// Whether it has a required attribute that this release does not know.
    bool is_from_later_release() const noexcept { return is_from_later_release_; }

    context_ref take_context() noexcept { return std::move(context_); }

    bool overtakes() const noexcept { return lane_ == urgency::overtakes; }

    /// A join, which overtakes, is no request.
    bool has_request() const noexcept { return !calls_.empty() && !overtakes(); }

    void address_requests(port const& target) noexcept {
        for (ref<remote_call> const& each : calls_) {
            each->target.store(&target, std::memory_order_relaxed);
        }
    }

    void refuse_calls(error why) noexcept {
        for (ref<remote_call> const& each : calls_) {
            each->refusal = why;
        }
    }

private:
    ISOLATES_OUT_OF_LINE void read_attribute(attribute kind, std::string* type) {
        switch (kind) {
        case attribute::type:
            if (type == nullptr) {
                throw_transport_error(transport_error::protocol_violated);
            }
            std::tie(*type) = read_fields<std::string>(rest);
            break;
        case attribute::request_id: {
            auto const [position, id] = read_fields<std::size_t, std::string>(rest);
            identify_caller(position, id);
            break;
        }
        case attribute::context:
            context_ = decode_context(std::get<0>(read_fields<encoded_context>(rest)));
            break;
        default:
            read_fields<>(rest);
            is_from_later_release_ = is_from_later_release_ || is_required(kind);
        }
    }

    void identify_caller(std::size_t position, std::string_view id) {
        auto const& items = attachments_.items;
        if (position == 0 || position > items.size() || items[position - 1].caller == nullptr ||
            id.empty() || id.size() > request_id::max_size) {
            throw_transport_error(transport_error::protocol_violated);
        }
        items[position - 1].caller->id = std::make_unique<request_id const>(id);
    }

    envelope_ptr try_to_read(envelope_reader read, receipt owed) noexcept {
        try {
            wire::reader in(payload_, session_.wire_limits(), &attachments_);
            return read(in, std::move(owed));
        } catch (...) {  // A `serialize` function may throw anything.
            return nullptr;
        }
    }

    static byte_span payload_of(byte_span body) {
        if (body.size() < payload_length_size ||
            load_length(body.data()) > body.size() - payload_length_size) {
            throw_transport_error(transport_error::protocol_violated);
        }
        return body.subspan(payload_length_size, load_length(body.data()));
    }

    void take_in(attachment_kind kind) {
        if (attachments_.items.size() == most_attachments) {
            throw_transport_error(transport_error::protocol_violated);
        }
        incoming_attachments::item& added = attachments_.items.emplace_back();
        if (kind == attachment_kind::port) {
            auto const id = rest.next<random_id>();
            auto const capacity = rest.next<std::uint32_t>();
            added.foreign = session_.import_port(id, std::max(capacity, 1U));
        } else if (kind == attachment_kind::returned_port) {
            take_in_returned(rest.next<random_id>(), added);
        } else if (kind == attachment_kind::caller) {
            added.caller = take_in_caller(rest.next<std::uint64_t>());
        } else {
            throw_transport_error(transport_error::protocol_violated);
        }
    }

    /// One that is no longer exported, or never was, is a closed port.
    void take_in_returned(random_id const& id, incoming_attachments::item& added) {
        added.own = session_.offer_at(id);
        if (added.own.takes_any_type) {
            added.foreign = static_cast<foreign_port*>(added.own.target.get());
        } else if (!added.own.target) {
            auto closed = adopt(new remote_port(session_, session_.home_, id, {}));
            closed->mark_closed();
            added.foreign = std::move(closed);
        }
    }

    remote_call* take_in_caller(std::uint64_t number) {
        remote_call& call = *calls_.emplace_back(adopt(new remote_call(session_, number, lane_)));
        if (session_.abandoned_early_.erase(number) != 0) {
            call.abandon();
            call.is_awaited = false;
        }
        std::lock_guard const lock(session_.mutex_);
        if (!session_.peers_calls_.emplace(number, &call).second) {
            throw_transport_error(transport_error::protocol_violated);
        }
        session_.unanswered_ += call.is_awaited ? 1 : 0;
        call.add_ref();
        return &call;
    }

    session& session_;
    urgency lane_;
    bool is_from_later_release_ = false;
    context_ref context_;
    byte_span payload_;
    incoming_attachments attachments_;
    boost::container::small_vector<ref<remote_call>, 1> calls_;

public:
    body_reader rest;  ///< What follows the attachments.
};

/// Queues a message that has come over a link. Its credit stands in for a place in a local port. If
/// it is to be passed on, it keeps that credit until the next link has room.
inline void hand_over(port& target, envelope_ptr mail) {
    admission verdict = target.is_open() ? admission::granted : admission::closed;
    if (target.is_gateway) {
        verdict = target.admit(mail->weight, counting::always);
    } else if (verdict == admission::granted) {
        mail->weight = target.readmit();
    }

    if (verdict == admission::granted) {
        queue_message(target, std::move(mail));
    } else if (verdict == admission::closed) {
        refuse_message(target, std::move(mail));
    } else {
        target.owner().post_control(*new waiting_send({&target, std::move(mail)}));
    }
}

/// The same for control, which needs no room on the next link either.
inline void hand_over_urgently(port& target, envelope_ptr mail) {
    auto* const remote = target.is_gateway ? dynamic_cast<remote_port*>(&target) : nullptr;
    if (remote == nullptr) {
        hand_over(target, std::move(mail));
    } else if (error const refusal = remote->send(*mail, urgency::overtakes); refusal != no_error) {
        envelope::reject(std::move(mail), target.owner(), refusal);
    }
}

/// As in one process, nobody misses an order or a notice whose port is gone, unless it tells of an
/// error. A spawn that fails tells its caller.
inline bool may_drop_silently(std::string_view type, error why) noexcept {
    bool const is_notice = type.starts_with("isolates.control.") ||
                           (type.starts_with("isolates.") && type.ends_with("_notice") &&
                            type != "isolates.error_notice");
    return type == "isolates.launch" || (is_notice && why == error::closed);
}

ISOLATES_TRANSPORT_COMPILED void session::receive(frame const& received) {
    if (received.kind == frame_kind::message_again || received.kind == frame_kind::message ||
        received.kind == frame_kind::urgent_message) {
        on_message(received);
    } else if (received.kind == frame_kind::reply) {
        on_reply(received.body);
    } else {
        on_bookkeeping(received.kind, body_reader(received.body));
    }
}

ISOLATES_TRANSPORT_COMPILED void session::on_bookkeeping(frame_kind kind, body_reader body) {
    switch (kind) {
    case frame_kind::failure:
        on_failure(body);
        break;
    case frame_kind::credit:
        on_credit({body.next<random_id>(),
                   {body.next<std::int64_t>(), body.next<std::int64_t>()},
                   body.next<std::uint32_t>()});
        break;
    case frame_kind::want_credit:
        if (body.has_more()) {
            auto const id = body.next<random_id>();
            on_capacity_wanted(id, body.next<std::string>());
        } else {
            ledger_.want();
        }
        break;
    case frame_kind::abandon:
        on_abandon(body.next<std::uint64_t>());
        break;
    case frame_kind::abandon_done:
        abandoned_early_.erase(body.next<std::uint64_t>());
        break;
    case frame_kind::release: {
        auto const id = body.next<random_id>();
        on_release(id, body.next<std::uint64_t>());
        break;
    }
    case frame_kind::closed:
        on_closed(body.next<random_id>());
        break;
    case frame_kind::claim:
        on_claim(body.next<random_id>());
        break;
    case frame_kind::claims_done:
        on_claims_done();
        break;
    default:
        throw_transport_error(transport_error::protocol_violated);
    }
}

ISOLATES_TRANSPORT_COMPILED void session::on_message(frame const& received) {
    bool const overtakes = received.kind == frame_kind::urgent_message;
    incoming_body arrived(*this, received.body, overtakes ? urgency::overtakes : urgency::in_order);
    auto const read_address = [&] {
        return address{arrived.rest.next<random_id>(), arrived.rest.next<std::string>(),
                       arrived.rest.next<std::string>()};
    };

    if (overtakes) {
        address to = read_address();
        arrived.read_attributes(&to.type);
        deliver(arrived, to, find_route(to));
        return;
    }
    if (received.kind == frame_kind::message) {
        last_received_ = read_address();
        last_route_.reset();
        arrived.read_attributes(&last_received_.type);
    } else {
        arrived.read_attributes(nullptr);
    }
    if (!last_route_) {
        last_route_ = find_route(last_received_);
    }
    deliver(arrived, last_received_, *last_route_);
}

ISOLATES_TRANSPORT_COMPILED port_offer session::offer_at(random_id const& id) {
    std::lock_guard const lock(mutex_);
    port_export const* const found = exports_.find(id);
    return found != nullptr ? found->offer : port_offer{};
}

ISOLATES_TRANSPORT_COMPILED session::route session::route_through(port_offer const& offer,
                                                                  std::string_view type) noexcept {
    accepted_type const* const found = offer.find(type);
    route made{offer.target, found != nullptr ? *found : accepted_type{}};
    if (found == nullptr && (!offer.takes_any_type || type.empty())) {
        made.refusal = error::unknown_message;
    }
    made.is_relayed = made.target && made.target->is_gateway &&
                      dynamic_cast<foreign_port const*>(made.target.get()) != nullptr;
    return made;
}

ISOLATES_TRANSPORT_COMPILED session::route session::find_route(address const& to) {
    route found;
    if (!to.name.empty()) {
        found = route_through(find_port_(to.name), to.type);
    } else if (std::lock_guard const lock(mutex_); auto const* exported = exports_.find(to.port)) {
        found = route_through(exported->offer, to.type);
    }
    if (!found.target) {
        found.refusal = to.name.empty() ? error::closed : error::unknown_name;
    }
    found.is_for_notices = may_drop_silently(to.type, error::closed);

    std::uint32_t const capacity = found.target ? capacity_of(*found.target) : default_capacity;
    found.account = &ledger_.open(to.port, capacity);
    if (!to.name.empty() && capacity != default_capacity) {
        ledger_.announce(*found.account);  // The name may be newer than the sender's question.
    }
    return found;
}

ISOLATES_TRANSPORT_COMPILED error session::refusal_of_request(address const& to) {
    auto const is_awaited = [](auto const& each) { return each.second.is_awaited; };
    std::lock_guard const lock(mutex_);
    if (is_draining_ && to.name.empty() && std::ranges::none_of(our_calls_, is_awaited)) {
        return error::closed;
    }
    return is_congested_locked() ? error::full : no_error;
}

ISOLATES_TRANSPORT_COMPILED void session::deliver(incoming_body& arrived, address const& to,
                                                  route const& via) {
    static constexpr message_codec no_codec{nullptr};

    receipt owed = ledger_.charge(*via.account, arrived.cost());
    error refusal = arrived.is_from_later_release() ? error::unknown_message : via.refusal;
    if (refusal == no_error && arrived.has_request()) {
        refusal = refusal_of_request(to);
        arrived.address_requests(*via.target);
    }

    message_codec const& known = via.type.codec != nullptr ? *via.type.codec : no_codec;
    if (refusal != no_error) {
        arrived.refuse_calls(refusal);
    } else if (envelope_ptr mail = via.is_relayed ? arrived.relay(to.type, known, std::move(owed))
                                                  : arrived.decode(known.read, std::move(owed))) {
        mail->index = via.type.index;
        mail->context = arrived.take_context();
        if (responder const* const caller = mail->caller();
            caller != nullptr && *caller && !via.target->is_gateway) {
            caller->channel()->mark_refusable();
        }
        mail->is_notice = via.is_for_notices;
        arrived.overtakes() ? hand_over_urgently(*via.target, std::move(mail))
                            : hand_over(*via.target, std::move(mail));
        return;
    } else {
        refusal = error::undecodable;
    }

    if (!may_drop_silently(to.type, refusal)) {
        report_undecoded(to.type, via.target ? via.target->owner().id() : home_.id(), refusal);
    }
}

ISOLATES_TRANSPORT_COMPILED void session::report_undecoded(std::string_view type, isolate_id target,
                                                           error why) const {
    home_.runtime().reports.report(
        dead_letter{target, &typeid(void), why, printable(type), '"' + printable(peer_) + '"'});
}

ISOLATES_TRANSPORT_COMPILED void session::on_reply(byte_span body) {
    incoming_body arrived(*this, body, urgency::in_order);
    pending_call call = take_call(arrived.rest.next<std::uint64_t>());
    if (call.relays_reply) {
        call.caller.succeed(arrived.relay({}, {nullptr, {}, nullptr, call.read_reply}, {}));
    } else if (call.read_reply == nullptr) {
        call.caller.succeed();
    } else if (envelope_ptr value = arrived.decode(call.read_reply, {})) {
        call.caller.succeed(std::move(value));
    } else {
        report_undecoded("reply", home_.id(), error::undecodable);
        call.caller.fail(error::undecodable);
    }
}

/// A peer that has read the request's id adds a value to the frame. Release 1.0.0 does not, and has
/// refused the request for its empty type.
ISOLATES_TRANSPORT_COMPILED void session::on_failure(body_reader& body) {
    auto const number = body.next<std::uint64_t>();
    auto failure = body.next<error_code>();
    pending_call call = take_call(number);
    if (failure == error::unknown_message && call.caller.id() != nullptr && !body.has_more()) {
        failure = error::id_refused;
    }
    call.caller.fail(failure ? failure : error::undecodable);
}

ISOLATES_TRANSPORT_COMPILED session::pending_call session::take_call(std::uint64_t number) {
    std::unique_lock lock(mutex_);
    auto const found = our_calls_.find(number);
    if (found == our_calls_.end()) {
        throw_transport_error(transport_error::protocol_violated);
    }
    pending_call taken = std::move(found->second);
    our_calls_.erase(found);
    stop_awaiting_locked(taken.is_awaited);  // The driver is running, and will look.
    lock.unlock();

    taken.caller.on_abandonment(nullptr);
    return taken;
}

ISOLATES_TRANSPORT_COMPILED void session::on_capacity_wanted(random_id const& id,
                                                             std::string const& name) {
    if (port_ref const target = find_port_(name).target) {
        locked([&] { report_locked({credit{id, {}, capacity_of(*target)}}); });
    }
}

ISOLATES_TRANSPORT_COMPILED void session::on_credit(credit const& given) {
    // No honest count comes near this, and so no sum overflows.
    constexpr std::int64_t absurd = std::int64_t{1} << 50;
    auto const is_absurd = [](load const& amount) {
        return std::max(amount.messages, amount.bytes) > absurd ||
               std::min(amount.messages, amount.bytes) < -absurd;
    };

    ref<remote_port> unloaded;  // Outlasts the lock.
    std::lock_guard const lock(mutex_);
    if (is_absurd(given.amount) || is_absurd({0, sent_ - credited_})) {
        throw_transport_error(transport_error::protocol_violated);
    }
    credited_ += given.amount.bytes;
    if (auto const found = imports_.find(given.port); found != imports_.end()) {
        remote_port& credited = *found->second;
        load const left = credited.unhandled_ - given.amount;
        // The credit may be for a predecessor, which was dropped with messages on their way.
        credited.unhandled_ = {std::clamp<std::int64_t>(left.messages, 0, absurd),
                               std::clamp<std::int64_t>(left.bytes, 0, absurd)};
        credited.peers_capacity_ = std::max(given.capacity, 1U);
        credited.may_have_capacity_ =
            credited.has_users_name() && given.capacity != default_capacity;
        if (!credited.may_have_capacity_ || left.messages <= 0) {
            unloaded = std::move(credited.while_loaded_);
        }
    }
    has_new_credit_ = true;
}

ISOLATES_TRANSPORT_COMPILED void session::end_batch() noexcept {
    last_route_.reset();
    if (std::exchange(has_new_credit_, false)) {
        wake_blocked_senders();
    }
}

ISOLATES_TRANSPORT_COMPILED void session::on_abandon(std::uint64_t number) {
    constexpr std::size_t most_remembered = 1'000'000;
    std::unique_lock lock(mutex_);
    auto const found = peers_calls_.find(number);
    ref<remote_call> const call = found != peers_calls_.end() ? found->second : nullptr;
    if (call) {
        stop_awaiting_locked(call->is_awaited);
    }
    lock.unlock();

    if (call) {
        call->abandon();
    } else if (abandoned_early_.size() < most_remembered) {
        abandoned_early_.insert(number);
    }
}

ISOLATES_TRANSPORT_COMPILED ref<remote_port> session::import_port(random_id const& id,
                                                                  std::uint32_t capacity) {
    ref<remote_port> imported;  // Outlasts the lock.
    std::lock_guard const lock(mutex_);
    auto const found = imports_.find(id);
    remote_port* const known = found != imports_.end() ? found->second : nullptr;
    if (known != nullptr && !known->name_.empty()) {
        throw_transport_error(transport_error::protocol_violated);
    }

    imported = known != nullptr ? known->try_refer() : nullptr;
    if (!imported) {
        imported = adopt(new remote_port(*this, home_, id, {}));
        imported->times_received_ = known != nullptr ? known->times_received_ : 0;
        imported->peers_capacity_ = capacity;
        imports_[id] = imported.get();
    }
    ++imported->times_received_;
    return imported;
}

ISOLATES_TRANSPORT_COMPILED void session::on_release(random_id const& id, std::uint64_t count) {
    export_table::entry ended;  // Outlasts the lock.
    std::lock_guard const lock(mutex_);
    ended = exports_.release(id, count);
}

ISOLATES_TRANSPORT_COMPILED void session::on_closed(random_id const& id) {
    ref<remote_port> closed;
    {
        std::lock_guard const lock(mutex_);
        auto const found = imports_.find(id);
        if (found != imports_.end() && found->second->name_.empty()) {
            closed = found->second->try_refer();
            imports_.erase(found);
        }
    }
    if (closed) {
        closed->mark_closed();
    }
}

ISOLATES_TRANSPORT_COMPILED void session::on_claim(random_id const& id) {
    locked([&] {
        port_export* const claimed = exports_.find(id);
        claimed != nullptr ? void(++claimed->count) : tell_locked(frame_kind::closed, id);
    });
}

ISOLATES_TRANSPORT_COMPILED void session::on_claims_done() {
    std::vector<export_table::entry> unclaimed;  // Outlast the lock.
    std::lock_guard const lock(mutex_);
    unclaimed = exports_.remove_unclaimed();
    credited_ += std::exchange(in_doubt_, 0);
    has_new_credit_ = true;
}

}  // namespace isolates::detail
