#pragma once

#include <isolates/actors/async/detail/wait.hpp>

namespace isolates::detail {

wait::wait(isolate_cell& cell, completion_ptr waiting) : cell_(cell) {
    async_state& own = cell.make_async_state();
    connect(*waiting);
    completion_ = std::move(waiting);
    own.resources.push_back(*this);
    cell_.work_started();
}

void wait::complete_later(error_code error) noexcept {
    isolate_cell& cell = cell_;
    cell.post(*finish(error));
}

void wait::cancel() noexcept {
    if (!try_abandon()) {
        return;
    }
    if (cell_.is_current() && cell_.is_live()) {
        async_state& own = cell_.async_state();
        own.microtasks.push_back(*finish(boost::asio::error::operation_aborted));
    } else {
        complete_later(boost::asio::error::operation_aborted);
    }
}

void wait::connect(completion& waiting) {
    if (!waiting.slot.is_connected()) {
        return;
    }
    if (waiting.where == runs_in::initiator) {
        waiting.slot.assign([this](boost::asio::cancellation_type type) {
            if (type != boost::asio::cancellation_type::none) {
                cancel();
            }
        });
    } else {
        connect_from_elsewhere(waiting.slot);
    }
}

void wait::connect_from_elsewhere(boost::asio::cancellation_slot slot) {
    relay_ = std::make_shared<wait*>(this);
    slot.assign([relay = relay_, cell = cell_ref(&cell_)](boost::asio::cancellation_type type) {
        if (type != boost::asio::cancellation_type::none) {
            cell->post(*make_event([relay] {
                            if (*relay != nullptr) {
                                (*relay)->cancel();
                            }
                        }).release());
        }
    });
}

}  // namespace isolates::detail
