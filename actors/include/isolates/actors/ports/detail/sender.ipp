#pragma once

#include <isolates/actors/ports/detail/sender.hpp>
#include <isolates/actors/ports/detail/watchers.hpp>

namespace isolates::detail {

inline void connect_caller(request_start& start, completion_ptr waiting) {
    isolate_cell const& asked = start.prepared.target->owner();
    *start.caller = open_reply(asked.runtime(), std::move(waiting),
                               {resource::role::request, asked.id()}, start.timeout);
}

inline void send_or_fail(mail_kind kind, request_start& start, admission verdict) noexcept {
    addressed_message& prepared = start.prepared;
    switch (verdict) {
    case admission::granted:
        prepared.target->add_bulk(prepared.mail->weight, start.bytes);
        post_as(kind, *prepared.target, std::move(prepared.mail));
        break;
    case admission::full:
        start.caller->fail(error::full);
        break;
    case admission::closed:
        refuse_message(*prepared.target, std::move(prepared.mail));
        break;
    }
}

ISOLATES_FLATTEN void request_start::operator()(completion_ptr waiting) {
    connect_caller(*this, std::move(waiting));
    send_or_fail(mail_kind::ordinary, *this,
                 prepared.target->admit(prepared.mail->weight, counting::by_capacity));
}

admission admit_own_or_throw(port& full) {
    admission const verdict = full.admit_if_own();
    if (verdict == admission::full) {
        throw_refusal(full, error::full);
    }
    return verdict;
}

error drop_unadmitted(port& target, admission verdict, std::type_info const& type) noexcept {
    isolate_cell& owner = target.owner();
    error const why = verdict == admission::full ? error::full : target.why_closed();
    if (why == error::closed) {
        owner.runtime().simulation->on_direct_effect(&owner);
    } else {
        owner.runtime().reports.report(dead_letter{owner.id(), &type, why});
    }
    return why;
}

ISOLATES_INLINE admission admit_awaited(mail_kind kind, port& target, std::uint8_t& weight,
                                        bool blocks_actor) noexcept {
    admission verdict =
        sender_is_muted() ? admission::granted : admit_in_turn(kind, target, weight);

    // A handler that waited for room in its own mailbox would wait for ever.
    if (verdict == admission::full && target.is_mailbox && blocks_actor) [[unlikely]] {
        verdict = target.admit_if_own();
        weight = verdict == admission::granted ? weights::single : weights::none;
    }
    return verdict;
}

void request_start_with_options::operator()(completion_ptr waiting) {
    auto& [prepared, caller, timeout, bytes] = request;
    port& asked = target();
    bool const blocks_actor = waiting->blocks_actor;
    connect_caller(request, std::move(waiting));
    caller->channel()->id = std::move(id);

    std::uint8_t& weight = prepared.mail->weight;
    admission const verdict = waits_for_room ? admit_awaited(kind, asked, weight, blocks_actor)
                                             : admit_as(kind, asked, weight, counting::by_capacity);
    if (verdict != admission::full || !waits_for_room) {
        send_or_fail(kind, request, verdict);
        return;
    }

    cell_ref const owner(&asked.owner());
    try {
        auto waiter = make_owned<waiting_send>(std::move(prepared), bytes);
        waiter->caller = caller;
        waiter->urgency = kind;
        caller->channel()->begin_waiting_for_room();
        owner->post_control(*waiter.release());
    } catch (std::bad_alloc const&) {  // The operation has begun, so it must complete.
        caller->fail(error::full);
    }
}

inline void wait_for_room(mail_kind kind, isolate_cell& target_owner,
                          owner_ptr<waiting_send> waiter, completion_ptr waiting) {
    cell_ref const owner(&target_owner);
    waiter->urgency = kind;
    waiter->sender =
        open_reply(owner->runtime(), std::move(waiting), {resource::role::send, owner->id()});
    owner->post_control(*waiter.release());
}

ISOLATES_INLINE void start_send(mail_kind kind, send_start& start, completion_ptr waiting) {
    port& target = *start.prepared.target;
    envelope_ptr& mail = start.prepared.mail;
    admission const verdict = admit_awaited(kind, target, mail->weight, waiting->blocks_actor);
    if (verdict == admission::full) {
        auto waiter = make_owned<waiting_send>(std::move(start.prepared), start.bytes);
        wait_for_room(kind, target.owner(), std::move(waiter), std::move(waiting));
        return;
    }
    if (verdict == admission::granted) {
        target.add_bulk(mail->weight, start.bytes);
    }
    error const outcome = verdict == admission::granted ? post_as(kind, target, std::move(mail))
                                                        : target.why_closed();
    complete_soon(target.owner().runtime(), std::move(waiting), code_of(outcome));
}

ISOLATES_INLINE void start_send(mail_kind kind, moved_send_start& start, completion_ptr waiting) {
    auto& [target, message, bytes] = start;
    std::uint8_t weight = 0;
    admission const verdict = admit_awaited(kind, *target, weight, waiting->blocks_actor);
    if (verdict == admission::full) {
        auto waiter =
            make_owned<waiting_send>(addressed_message{target, nullptr}, bytes, message.get());
        waiting->attachment = make_event([returned = std::move(message)] {});
        wait_for_room(kind, target->owner(), std::move(waiter), std::move(waiting));
        return;
    }
    error outcome = no_error;
    if (verdict == admission::granted) {
        envelope_ptr mail = message.take();
        mail->weight = weight;
        target->add_bulk(mail->weight, bytes);
        outcome = post_as(kind, *target, std::move(mail));
    } else {
        message.get()->give_back();
        outcome = target->why_closed();
    }
    complete_soon(target->owner().runtime(), std::move(waiting), code_of(outcome));
}

void send_start::operator()(completion_ptr waiting) {
    start_send(mail_kind::ordinary, *this, std::move(waiting));
}

void send_start::start_urgently(completion_ptr waiting) {
    start_send(mail_kind::urgent, *this, std::move(waiting));
}

void moved_send_start::operator()(completion_ptr waiting) {
    start_send(mail_kind::ordinary, *this, std::move(waiting));
}

void moved_send_start::start_urgently(completion_ptr waiting) {
    start_send(mail_kind::urgent, *this, std::move(waiting));
}

void listen_for_close(port_ref const& watched, owner_ptr<listener> added) {
    // All that serving it could need is allocated here, where the sender hears of a failure.
    auto serve = [watched, spare = make_owned<watchers_of_port>(),
                  one = listener_set(std::move(added))](isolate_cell&) mutable {
        if (watched->is_closed()) {
            one.tell(close_notice{});
            return;
        }
        if (!watched->watchers) {
            watched->watchers = std::move(spare);
        }
        static_cast<watchers_of_port&>(*watched->watchers).listeners.merge(std::move(one));
    };
    cell_ref const owner(&watched->owner());
    owner->post_control(*make_control("add listener", std::move(serve)).release());
}

/// The request keeps `removed`, so that no other port can take its address meanwhile.
void stop_listening_for_close(port_ref const& watched, port_ref removed) {
    auto serve = [watched, removed = std::move(removed)](isolate_cell&) {
        if (auto* const present = static_cast<watchers_of_port*>(watched->watchers.get())) {
            present->listeners.remove(removed.get());
        }
    };
    cell_ref const owner(&watched->owner());
    owner->post_control(*make_control("remove listener", std::move(serve)).release());
}

}  // namespace isolates::detail
