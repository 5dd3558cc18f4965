#pragma once

#include <isolates/actors/supervision/detail/supervised_child.hpp>
#include <isolates/actors/supervision/detail/supervisor_state.hpp>
#include <isolates/actors/supervision/supervisor.hpp>

namespace isolates::detail {

template <class Void>
owner_ptr<feature> supervision<Void>::make_state(supervisor_options options) {
    return make_owned<supervisor_state<Void>>(options);
}

template <class Void>
void supervision<Void>::start() {
    supervisor_state<Void>::current().start();
}

template <class Void>
event_ptr supervision<Void>::adopt_child(cell_basics& child, isolate_cell& supervisor,
                                         restart policy, bool errors_are_fatal,
                                         std::function<void()> entry) {
    child.add_async_state();
    auto made =
        make_owned<supervised_child>(&supervisor, policy, errors_are_fatal, std::move(entry));
    return child.features.find_or(std::move(made)).first_entry();
}

template <class Void>
void supervision<Void>::shut_down(isolate_cell& supervisor, duration grace,
                                  completion_ptr waiting) {
    /// A supervisor that has exited has nothing left to shut down.
    struct shutdown_request final : event {
        ~shutdown_request() override { reply.succeed(); }

        void run() override {
            event_ptr const self(this);
            supervisor_state<Void>::current().shut_down(allowed, std::move(reply));
        }

        event_kind kind() const noexcept override { return event_kind::duty; }

        duration allowed;
        responder reply;
    };

    auto request = make_owned<shutdown_request>();
    request->allowed = grace;
    request->reply = open_reply(supervisor.runtime(), std::move(waiting),
                                {resource::role::join, supervisor.id()});
    supervisor.post_control(*make_control("resume", &pauses::lift_all).release());
    supervisor.post(*request.release());
}

}  // namespace isolates::detail
