// The less travelled paths of a send: a port that is counted exactly, full or closed.
#pragma once

#include <isolates/actors/core/detail/delivery.hpp>

#include <limits>

namespace isolates::detail {

void refuse_message(port& target, envelope_ptr mail) noexcept {
    if (!target.is_gateway && !sender_is_muted() &&
        target.owner().runtime().simulation->refuses_on_arrival(target.owner())) {
        mail->is_void = true;
        queue_message(target, std::move(mail));
    } else {
        envelope::reject(std::move(mail), target.owner(), target.why_closed());
    }
}

void drop_muted_message(port& target, envelope_ptr mail) noexcept {
    target.cancel_admission(mail->weight);
    envelope::reject(std::move(mail), target.owner(), error::died);
}

admission port::admit_next(std::uint8_t& weight, counting how) noexcept {
    std::uint8_t const wanted = port_load::next_weight(how, load_.limit());
    admission const verdict = take_place(weights::count_of(wanted), load_.limit());
    weight = verdict == admission::granted ? wanted : 0;
    return verdict;
}

admission port::admit_urgent(std::uint8_t& weight) noexcept {
    weight = weights::none;
    if (is_closed_to_sender(counting::always)) {
        return admission::closed;
    }
    admission const verdict = admit_next(weight, counting::always);
    return verdict == admission::full ? admit_to_reserve(weight) : verdict;
}

admission port::admit_to_reserve(std::uint8_t& weight) noexcept {
    // Sequential: see `cancel_admission`.
    std::uint8_t used = reserve_used_.load();
    do {
        if (used >= places_for_urgent_mail) {
            return admission::full;
        }
    } while (!reserve_used_.compare_exchange_weak(used, static_cast<std::uint8_t>(used + 1)));

    if (take_place(1, std::numeric_limits<std::int32_t>::max()) != admission::granted) {
        leave_reserve(weights::reserved);
        return admission::closed;
    }
    weight = weights::reserved;
    return admission::granted;
}

std::uint8_t port::readmit_to_stash(std::int32_t stashed) noexcept {
    // Only the owner adds to a reserve that is full, so the count can't wrap. Relaxed: a sender
    // that misses the addition lets one more message in.
    if (stashed < load_.limit() ||
        reserve_used_.load(std::memory_order_relaxed) >= 2 * places_for_urgent_mail) {
        return readmit();
    }
    reserve_used_.fetch_add(1, std::memory_order_relaxed);
    load_.add(1);
    return weights::reserved;
}

admission port::admit_if_own() noexcept {
    return is_gateway || !owner_.is_current() ? admission::full
                                              : take_place(1, load_.limit() + places_for_own_sends);
}

void port::cancel_admission(std::uint8_t weight) noexcept {
    if (weight == 0) {
        return;
    }
    // Sequential, as is add_waiter: either we see the waiter, or the owner sees the room.
    load_.cancel(weight);
    leave_reserve(weight);
    if (status_.load() == status::draining) {
        owner_.nudge();
    }
    try {
        if (waiters_.load() != 0) {
            owner_.post_control(
                *make_event([self = ref<port>(this)] { self->offer_room(); }).release());
        }
    } catch (std::bad_alloc const&) {  // The next message that is taken offers the room.
    }
}

ISOLATES_INLINE bool port::is_closed_to_sender(counting how) noexcept {
    simulation_hooks& simulation = *owner_.runtime().simulation;
    if (!is_open() || (owner_.is_simulated() && simulation.delays_stop_for(owner_))) [[unlikely]] {
        if (how == counting::always) {
            simulation.on_direct_effect(&owner_);
        }
        return true;
    }
    return false;
}

admission port::admit_slowly(std::uint32_t count, counting how) noexcept {
    if (is_closed_to_sender(how)) [[unlikely]] {
        return admission::closed;
    }
    return has_waiters() ? admission::full : take_place(count, load_.limit());
}

void envelope::reject(envelope_ptr mail, runtime_state& runtime, isolate_id addressee,
                      error reason) noexcept {
    if (!mail->is_notice) {
        runtime.reports.report(dead_letter{addressee, &mail->type(), reason});
    } else if (error_notice const* const unheard = mail->as_error_notice()) {
        runtime.report_unheard(*unheard, {});
    }
    mail->fail_request(reason);
}

}  // namespace isolates::detail
