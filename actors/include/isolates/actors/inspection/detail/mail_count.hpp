#pragma once

#include <isolates/actors/inspection/detail/cell_kind.hpp>
#include <isolates/actors/inspection/detail/cell_reader.hpp>
#include <isolates/actors/ports/detail/local_port.hpp>
#include <isolates/actors/spawn/detail/mail_buffer.hpp>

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

/// Counts messages one by one, but so few that the isolate is not held up. Beyond that, the loads
/// of its ports are near enough.
/// @pre The caller owns the strand.
inline mail_count count_mail(isolate_cell& cell) noexcept {
    constexpr std::uint64_t most_steps = 10'000;
    std::uint64_t steps = 0;
    std::uint64_t letters = 0;
    auto const count = [&](event const& queued) {
        letters += dynamic_cast<envelope const*>(&queued) != nullptr ? 1U : 0U;
        return ++steps > most_steps;
    };

    cell_reader::visit_queue(cell, count);
    if (auto const* const buffer = cell.features().find<mail_buffer>()) {
        buffer->waiting().any_of(count);
        buffer->stashed().any_of(count);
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
        return {letters, true};
    }
    if (mailbox const* const box = mailbox_of(cell)) {
        add_load(*box);
    }
    return {std::max(port_loads, letters), loads_are_exact};
}

}  // namespace isolates::detail
