#pragma once

#include <isolates/actors/async/detail/late_errors.hpp>
#include <list>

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

void add_late_error(isolate_cell& cell) {
    cell.features().find_or_make<late_errors>(cell).add(std::current_exception());
}

}  // namespace isolates::detail
