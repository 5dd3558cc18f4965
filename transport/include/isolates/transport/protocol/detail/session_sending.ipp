// Messages and replies become frames. They are encoded on the sender's thread and outside the lock,
// so that the sender hears of a failure, and the link never holds more than it has counted.

namespace isolates::detail {

/// A body in the making: the payload's length, the payload, the attachments, the address, and the
/// attributes.
struct session::outgoing_body {
    explicit outgoing_body(isolate_cell const& link) noexcept : attachments(link) {}

    std::size_t payload = 0;
    wire::buffer body;
    outgoing_attachments attachments;
    outgoing_attributes attributes;
    context_base* context = nullptr;  // To be added to those.
    std::vector<export_table::entry> new_exports;
};

/// Tells the peer that an exported port has closed.
class session::export_watcher final : public listener {
public:
    export_watcher(session& peer, export_table::entry const& watched) noexcept
        : session_(peer), link_(&peer.home_), export_(watched), id_(watched->id) {}

    void const* key() const noexcept override { return this; }

    bool has_lost_interest() const noexcept override { return export_.expired(); }

    using listener::hear;

    void hear(close_notice const&) noexcept override { session_.on_export_closed(id_); }

private:
    session& session_;
    cell_ref link_;
    std::weak_ptr<port_export> export_;
    random_id id_;
};

ISOLATES_TRANSPORT_COMPILED admission session::admit(remote_port& to) noexcept {
    admission verdict = admission::full;
    locked([&] {
        if (state_ != state::open) {
            verdict = admission::closed;
        } else if (rule_.allows(to.unhandled_, to.peers_capacity_, sent_ - credited_)) {
            verdict = admission::granted;
        } else if (!to.is_blocked_) {
            if (blocked_.empty()) {
                tell_locked(frame_kind::want_credit);
            }
            blocked_.emplace_back(&to);
            to.is_blocked_ = true;
        }
    });
    return verdict;
}

ISOLATES_TRANSPORT_COMPILED error session::send(remote_port& to, envelope& mail,
                                                urgency lane) noexcept {
    message_codec const* codec = to.codec_for(mail);
    codec = codec != nullptr ? codec : relayed_message::codec_for(mail);
    if (codec == nullptr || codec->name.size() > longest_name) {
        return error::not_serializable;
    }
    if (!home_.is_current()) {
        home_.runtime().simulation->on_direct_effect();
    }

    outgoing_body sent(home_);
    if (to.had_large_message_.load(std::memory_order_relaxed)) {
        std::lock_guard const lock(mutex_);
        sent.body = outbox_.take_spare();
    }
    // Control and notices must not fail for the size of their sender's context values.
    if (lane == urgency::in_order && !mail.is_notice) {
        sent.context = mail.context.get();
    }
    error outcome = pack(sent, codec->write, &mail);
    if (outcome == no_error) {
        outcome = error::disconnected;
        locked([&] { outcome = send_locked(to, *codec, sent, lane); });
        watch_new_exports(sent);
    }
    return outcome;
}

ISOLATES_TRANSPORT_COMPILED error session::send_locked(remote_port& to, message_codec const& codec,
                                                       outgoing_body& sent, urgency lane) {
    // A port of a forgotten peer has been closed before the next connection is open.
    if (state_ != state::open || !to.is_open()) {
        return to.why_closed();
    }
    if (!fits_locked(sent, lane)) {
        return error::too_large;
    }
    attach_locked(sent, lane);
    frame_kind const kind = address_locked(to, codec.name, sent, lane);
    was_used_ = true;

    std::size_t const cost = cost_of(sent.payload, sent.attachments.items.size());
    to.unhandled_.add(cost);
    if (to.may_have_capacity_ && !to.while_loaded_) {
        to.while_loaded_ = &to;
    }
    sent_ += static_cast<std::int64_t>(cost);
    if (lane == urgency::in_order && sent_ - credited_ > rule_.most_on_the_wire()) {
        outbox_.hold_until(sent_ - rule_.most_on_the_wire());
    }
    to.had_large_message_.store(sent.body.size() > largest_frame_body, std::memory_order_relaxed);
    outbox_.add(kind, sent.body);
    to.had_room_.store(rule_.allows(to.unhandled_, to.peers_capacity_, sent_ - credited_),
                       std::memory_order_relaxed);
    return no_error;
}

/// Appends the address, unless it is that of the last message, and then the attributes.
ISOLATES_TRANSPORT_COMPILED frame_kind session::address_locked(remote_port const& to,
                                                               std::string_view type,
                                                               outgoing_body& sent, urgency lane) {
    // Release 1.0.0 would ignore a required attribute, but it refuses a message without a type.
    if (sent.attributes.has_required()) [[unlikely]] {
        sent.attributes.add(attribute::type, std::exchange(type, {}));
    }

    frame_kind kind = frame_kind::urgent_message;
    if (lane == urgency::in_order) {
        bool const is_again = last_port_ == to.id_ && last_type_ == type && !type.empty();
        kind = is_again ? frame_kind::message_again : frame_kind::message;
    }
    if (kind == frame_kind::message) {
        last_port_ = to.id_;
        last_type_ = type;
    }
    if (kind != frame_kind::message_again) {
        append_values(sent.body, to.id_, to.name_, type);
    }
    if (!sent.attributes.bytes().empty()) [[unlikely]] {
        sent.body.append(sent.attributes.bytes());
    }
    return kind;
}

ISOLATES_TRANSPORT_COMPILED void session::answer(remote_call& call, error_code failure,
                                                 envelope_ptr value) noexcept {
    outgoing_body sent(home_);
    error refusal = no_error;
    if (!failure) {
        refusal = pack(sent, call.write_reply, value.get());
    }
    if (sent.attributes.has_required()) {
        refusal = error::not_serializable;  // A reply has no attributes.
    }

    std::vector<ref<remote_call>> shed;
    locked([&] {
        if (call.connection == connections_ && peers_calls_.erase(call.number) != 0) {
            stop_awaiting_locked(call.is_awaited);
        }
        if (call.connection != connections_ || state_ != state::open) {
            refusal = error::disconnected;
            return;
        }
        if (!failure && refusal == no_error && !fits_locked(sent, urgency::in_order)) {
            refusal = error::too_large;
        }
        if (call.is_shed && failure == error::timed_out) {
            failure = error::full;
        }
        if (failure || refusal != no_error) {
            tell_failure_locked(call, failure ? failure : refusal);
            return;
        }

        attach_locked(sent, urgency::in_order);
        append_values(sent.body, call.number);
        // A reply that is no larger than its request was is bounded by that one's credit.
        if (is_congested_locked() && sent.body.size() > cost_of(0, 1)) {
            backlog_.exempt(frame_header_size + sent.body.size());
            shed = shed_locked(call);
        }
        outbox_.add(frame_kind::reply, sent.body);
    });

    for (ref<remote_call> const& each : shed) {
        each->abandon();
    }
    watch_new_exports(sent);

    if (value && refusal != no_error) {
        envelope::reject(std::move(value), home_, refusal);
    }
}

/// See `on_failure` for the value that follows the error.
ISOLATES_TRANSPORT_COMPILED void session::tell_failure_locked(remote_call const& call,
                                                              error_code why) {
    call.id ? tell_locked(frame_kind::failure, call.number, why, true)
            : tell_locked(frame_kind::failure, call.number, why);
}

/// A port makes replies faster than they leave. Returns those of its other requests that have not
/// started. They never do, and their callers hear `full`.
ISOLATES_TRANSPORT_COMPILED std::vector<ref<session::remote_call>>
session::shed_locked(remote_call const& answered) {
    std::vector<ref<remote_call>> shed;
    port const* const target = answered.target.load(std::memory_order_relaxed);
    if (answered.was_considered || target == nullptr) {
        return shed;
    }
    for (auto const& [number, each] : peers_calls_) {
        if (each->target.load(std::memory_order_relaxed) == target &&
            !std::exchange(each->was_considered, true) && each->try_refuse()) {
            each->is_shed = true;
            shed.push_back(each);
        }
    }
    return shed;
}

ISOLATES_TRANSPORT_COMPILED void session::stop_awaiting_locked(bool& is_awaited) noexcept {
    unanswered_ -= std::exchange(is_awaited, false) ? 1U : 0U;
}

/// Without `write` or `mail`, the payload is empty.
ISOLATES_TRANSPORT_COMPILED error session::pack(outgoing_body& packed,
                                                void (*write)(wire::writer&, envelope&),
                                                envelope* mail) const noexcept {
    constexpr std::size_t usual_size = 256;
    try {
        packed.body.reserve(usual_size);
        packed.body.extend(payload_length_size);
        if (write != nullptr && mail != nullptr) {
            wire::writer out(packed.body, wire_limits(), &packed.attachments);
            write(out, *mail);
            add_attributes(packed, *mail);
        }
        packed.payload = packed.body.size() - payload_length_size;
        store_length(packed.body.data(), packed.payload);
        return no_error;
    } catch (boost::system::system_error const& failed) {
        return failed.code() == wire::error::too_large || failed.code() == wire::error::too_deep
                   ? error::too_large
                   : error::not_serializable;
    } catch (std::bad_alloc const&) {
        return error::too_large;
    } catch (...) {  // From a `serialize` function.
        return error::not_serializable;
    }
}

/// `packed` has the payload and the attachments of `mail`.
ISOLATES_TRANSPORT_COMPILED void session::add_attributes(outgoing_body& packed,
                                                         envelope const& /*mail*/) {
    std::size_t position = 0;
    for (outgoing_attachments::item const& each : packed.attachments.items) {
        ++position;
        if (each.caller != nullptr && each.caller->id() != nullptr) [[unlikely]] {
            packed.attributes.add(attribute::request_id, position, each.caller->id()->view());
        }
    }
    if (packed.context != nullptr) [[unlikely]] {
        if (encoded_context const named = encode_context(packed.context); !named.empty()) {
            packed.attributes.add(attribute::context, named);
        }
    }
}

ISOLATES_TRANSPORT_COMPILED bool session::fits_locked(outgoing_body const& sent,
                                                      urgency lane) const noexcept {
    std::size_t const count = sent.attachments.items.size();
    std::size_t const size =
        cost_of(sent.payload + sent.attributes.bytes().size(), count) - cost_of(0, 0);
    return count <= most_attachments && size <= agreed_.message_size &&
           (lane == urgency::in_order || size <= largest_frame_body - 4 * longest_name);
}

ISOLATES_TRANSPORT_COMPILED void session::attach_locked(outgoing_body& sent, urgency lane) {
    append_values(sent.body, sent.attachments.items.size());
    for (outgoing_attachments::item& each : sent.attachments.items) {
        each.caller != nullptr ? attach_caller_locked(sent, each, lane)
                               : attach_port_locked(sent, each.port);
    }
}

ISOLATES_TRANSPORT_COMPILED void session::attach_port_locked(outgoing_body& sent,
                                                             port_offer const& offer) {
    port const& target = *offer.target;
    auto const* const remote =
        target.is_gateway ? dynamic_cast<remote_port const*>(&target) : nullptr;
    if (remote != nullptr && &remote->session_ == this && remote->name_.empty()) {
        append_values(sent.body, attachment_kind::returned_port, remote->id_);
        return;
    }

    bool is_new = false;
    export_table::entry const& exported = exports_.add(offer, home_.runtime(), is_new);
    if (is_new && !offer.is_control) {
        sent.new_exports.push_back(exported);
    }
    append_values(sent.body, attachment_kind::port, exported->id, capacity_of(target));
}

ISOLATES_TRANSPORT_COMPILED void session::attach_caller_locked(outgoing_body& sent,
                                                               outgoing_attachments::item& attached,
                                                               urgency lane) {
    std::uint64_t const number = ++last_call_;
    append_values(sent.body, attachment_kind::caller, number);

    // The first frame reaches a request that has arrived. The second follows the request, so the
    // peer knows how long to remember the first.
    event_ptr withdrawal = make_event([this, link = cell_ref(&home_), number] {
        locked([&] {
            if (auto const found = our_calls_.find(number); found != our_calls_.end()) {
                stop_awaiting_locked(found->second.is_awaited);
                tell_locked(frame_kind::abandon, number);
                tell_locked(frame_kind::abandon_done, number);
            }
        });
    });
    bool const is_abandoned = attached.caller->is_abandoned();
    if (is_abandoned) {
        tell_locked(frame_kind::abandon, number);
    }

    pending_call& call = our_calls_[number];

    // No code here will see the reply to a caller in a third process.
    auto* const origin = dynamic_cast<remote_call*>(attached.caller->channel());
    if (origin != nullptr) {
        origin->write_reply = &relayed_message::write;
    }
    attached.caller->on_abandonment(std::move(withdrawal));
    call = {std::move(*attached.caller), attached.read_reply,
            lane == urgency::in_order && !is_abandoned, origin != nullptr};
    unanswered_ += call.is_awaited ? 1 : 0;
}

ISOLATES_TRANSPORT_COMPILED void session::watch_new_exports(outgoing_body& sent) noexcept {
    try {
        for (export_table::entry const& each : sent.new_exports) {
            listen_for_close(each->offer.target, make_owned<export_watcher>(*this, each));
        }
    } catch (std::bad_alloc const&) {  // The peer's messages are refused one by one instead.
    }
}

ISOLATES_TRANSPORT_COMPILED void session::on_export_closed(random_id const& id) noexcept {
    export_table::entry removed;
    locked([&] {
        removed = exports_.remove(id);
        if (removed) {
            tell_locked(frame_kind::closed, id);
        }
    });
}

ISOLATES_TRANSPORT_COMPILED void session::on_import_dropped(remote_port& dropped) noexcept {
    locked([&] {
        if (auto const named = named_.find(dropped.name_);
            named != named_.end() && named->second == &dropped) {
            named_.erase(named);
        }
        // Otherwise it has been closed, or a successor has taken over its count.
        if (auto const found = imports_.find(dropped.id_);
            found != imports_.end() && found->second == &dropped) {
            imports_.erase(found);
            if (dropped.name_.empty()) {
                tell_locked(frame_kind::release, dropped.id_, dropped.times_received_);
            }
        }
    });
}

ISOLATES_TRANSPORT_COMPILED ref<remote_port> session::named_port(std::string const& name) {
    auto made = adopt(new remote_port(*this, home_, make_random_id(home_.runtime()), name));
    std::unique_lock lock(mutex_);
    if (state_ == state::ended) {
        made->mark_closed();
        return made;
    }
    if (auto const found = named_.find(name); found != named_.end()) {
        if (ref<remote_port> known = found->second->try_refer()) {
            return known;
        }
    }
    imports_[made->id_] = made.get();
    named_[name] = made.get();
    lock.unlock();

    locked([&] { ask_for_capacity_locked(*made); });
    return made;
}

ISOLATES_TRANSPORT_COMPILED void session::report_locked(std::vector<credit> const& report) {
    for (credit const& each : report) {
        tell_locked(frame_kind::credit, each.port, each.amount.messages, each.amount.bytes,
                    each.capacity);
    }
}

/// The library's own ports have no capacity to speak of.
ISOLATES_TRANSPORT_COMPILED void session::ask_for_capacity_locked(remote_port const& named) {
    if (connections_ != 0 && named.has_users_name()) {
        tell_locked(frame_kind::want_credit, named.id_, named.name_);
    }
}

ISOLATES_TRANSPORT_COMPILED void session::feed_sink_locked() {
    while (sink_ && outbox_.has_ready(credited_)) {
        for_sink_.clear();
        outbox_.take(for_sink_, largest_frame_body, credited_);
        sink_(for_sink_.bytes());
    }
}

ISOLATES_TRANSPORT_COMPILED session::output session::take_output(wire::buffer& out,
                                                                 std::size_t room) {
    std::lock_guard const lock(mutex_);
    if (failure_) {
        throw boost::system::system_error(failure_);
    }
    if ((driver_knows_ || outbox_.size() != 0) && ledger_.has_exact_credit()) {
        ledger_.want();
    }
    report_locked(ledger_.take_report());
    feed_sink_locked();

    std::size_t const backlog = outbox_.size();
    if (room != 0) {
        outbox_.take(out, room, credited_);
    }
    if (backlog_.is_stalled(outbox_.size(), outbox_.size() != backlog, home_.schedules())) {
        throw_transport_error(transport_error::peer_is_not_reading);
    }

    driver_knows_ = outbox_.has_ready(credited_);
    return driver_knows_         ? output::ready
           : outbox_.size() != 0 ? output::awaits_credit
                                 : output::none;
}

}  // namespace isolates::detail
