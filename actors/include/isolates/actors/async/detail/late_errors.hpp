// Errors of callbacks that the library runs inside a user's call, such as `on_done` inside `close`.
//
// As in Dart, one that no zone takes reaches the isolate after the current event, and ahead of the
// microtasks.
#pragma once

#include <isolates/actors/core/detail/core.hpp>

#include <exception>
#include <list>
#include <utility>

namespace isolates::detail {

class late_errors final : public keyed_feature<"late errors">, embedded_event {
public:
    explicit late_errors(isolate_cell& cell) : cell_(cell) { cell.make_async_state(); }

    void add(std::exception_ptr error) {
        waiting_.push_back(std::move(error));
        if (waiting_.size() == 1) {
            cell_.async_state().microtasks.push_front(*this);
        }
    }

private:
    void run() override {
        std::exception_ptr const oldest = std::move(waiting_.front());
        waiting_.pop_front();
        if (!waiting_.empty()) {
            cell_.async_state().microtasks.push_front(*this);
        }
        std::rethrow_exception(oldest);
    }

    void discard() noexcept override { waiting_.clear(); }

    isolate_cell& cell_;
    std::list<std::exception_ptr> waiting_;
};

/// As `home.run(cell, function)`, but an error that no zone takes waits for the end of the event.
template <class Function>
void run_inside_call(isolate_cell& cell, zone_binding const& home, Function&& function) noexcept {
    home.run(cell, [&] {
        try {
            function();
        } catch (...) {
            if (!cell.is_live()) {
                throw;
            }
            if (current_zone == nullptr || !current_zone->catch_current_exception()) {
                cell.features().find_or_make<late_errors>(cell).add(std::current_exception());
            }
        }
    });
}

}  // namespace isolates::detail
