#pragma once

#include <isolates/actors/inspection/detail/cell_reader.hpp>
#include <isolates/actors/ports/detail/local_port.hpp>
#include <isolates/actors/ports/detail/urgent_mail.hpp>
#include <isolates/actors/spawn/detail/mail_buffer.hpp>

#include <boost/assert.hpp>

#include <algorithm>
#include <cstdint>

namespace isolates::detail {

struct mail_count {
    std::uint64_t messages = 0;
    bool is_exact = false;
};

inline std::uint64_t load_of(port const& loaded) noexcept {
    return static_cast<std::uint64_t>(std::max(loaded.load(), 0));
}

/// What any thread can tell: the load of an actor's mailbox, as port.hpp counts it.
inline mail_count estimate_mail(isolate_cell const& cell) noexcept {
    mailbox const* const box = mailbox_of(cell);
    return box != nullptr ? mail_count{load_of(*box), box->capacity() <= largest_exact_capacity}
                          : mail_count{};
}

/// Counts an isolate's messages one by one. Walking a long queue would stall the isolate, so beyond
/// `most_steps` events the result is the sum of its ports' loads.
/// @pre The caller owns the strand.
inline mail_count count_mail(isolate_cell& cell) noexcept {
    BOOST_ASSERT(cell_reader::is_owned(cell));
    constexpr std::uint64_t most_steps = 10'000;
    std::uint64_t steps = 0;
    std::uint64_t messages = count_urgent_mail(cell);
    auto const count = [&](event const& queued) {
        messages += dynamic_cast<envelope const*>(&queued) != nullptr ? 1U : 0U;
        return ++steps > most_steps;
    };

    cell.has_queued(count);
    if (auto const* const buffered = cell.features().find<mail_buffer>()) {
        buffered->waiting().any_of(count);
        buffered->stashed().any_of(count);
    }

    std::uint64_t port_loads = 0;
    bool loads_are_exact = true;
    auto const add_load = [&](port const& open) {
        port_loads += load_of(open);
        loads_are_exact &= open.capacity() <= largest_exact_capacity;
    };
    for_each_resource(cell, [&](resource const& each) {
        if (local_port const* const open = each.as_port()) {
            add_load(*open);
            receiver const* const reader = open->current_receiver();
            if (event_queue const* const buffer = reader != nullptr ? reader->buffer() : nullptr) {
                buffer->any_of(count);
            }
        }
    });
    if (steps <= most_steps) {
        return {messages, true};
    }
    if (mailbox const* const box = mailbox_of(cell)) {
        add_load(*box);
    }
    return {std::max(port_loads, messages), loads_are_exact};
}

}  // namespace isolates::detail
