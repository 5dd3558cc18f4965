#pragma once

#include <isolates/actors/core/detail/core.hpp>

#include <utility>

namespace isolates::detail {

/// The isolate stands for its whole process, which may outlive it. So it answers pings even after
/// its exit.
struct answers_for_process final : keyed_feature<"answers for its process"> {};

struct send_pong {
    void operator()(isolate_cell& cell) noexcept {
        if (may_go_on(cell) || cell.features().find<answers_for_process>() != nullptr) {
            std::move(pong).post();
        }
    }

    addressed_message pong;
};

class ping_request final : public control_request<send_pong> {
public:
    ping_request(addressed_message pong, priority when)
        : control_request("ping", when, send_pong{std::move(pong)}) {}

private:
    /// The ping was waiting for the next event, and none will come.
    void discard() noexcept override {
        event_ptr const self(this);
        if (current_cell != nullptr) {
            serve_(*current_cell);
        }
    }
};

}  // namespace isolates::detail
