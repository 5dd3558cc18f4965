#pragma once

#include <isolates/actors/ports/detail/local_port.hpp>

namespace isolates::detail {

ref<local_port> local_port::open(isolate_cell& cell, ref<receiver> handler, std::size_t capacity) {
    std::uint32_t const most = capacity != 0 ? checked_capacity(capacity) : port_capacity::of(cell);
    cell.make_async_state();
    return ref<local_port>(new local_port(cell, std::move(handler), most));
}

void local_port::close() noexcept {
    if (!is_open()) {
        return;
    }
    set_keeps_alive(false);
    mark_closed();
    if (ref<receiver> const told = receiver_; told && told->on_close()) {
        receiver_ = nullptr;
    }
    release();
}

void local_port::deliver(envelope& arrived) {
    envelope_ptr mail(&arrived);
    if (!is_adopted) {
        vacate(mail->weight);  // A buffer does that when it hands the message on.
    }
    if (!is_open() || !receiver_) {
        envelope::reject(std::move(mail), *cell_, is_open() ? error::dropped : error::closed);
        return;
    }
    ref<receiver> const handler = receiver_;
    handler->take(std::move(mail));
}

local_port::local_port(isolate_cell& cell, ref<receiver> handler, std::uint32_t capacity) noexcept
    : port(cell, capacity), cell_(&cell), receiver_(std::move(handler)) {
    cell.async_state().resources.push_back(*this);
    set_keeps_alive(true);
}

void local_port::interrupt() noexcept {
    if (receiver_) {
        receiver_->on_interrupt();
    }
    if (is_open()) {
        set_keeps_alive(false);
        mark_closed();
        release();
    }
}

}  // namespace isolates::detail
