// Ways for the transport's own parts to take a message or an answer without an event loop.
#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/ports/send_port.hpp>

#include <utility>

namespace isolates::detail {

/// A gateway that calls `handler` with each message and its context values, on the sender's thread.
template <class Handler, class... Ms>
class callback_port final : public port, public recycled {
public:
    callback_port(isolate_cell& owner, Handler&& handler)
        : port(owner, 0), keeps_owner_(&owner), handler_(std::move(handler)) {}

private:
    error forward(envelope_ptr& mail) noexcept override {
        context_scope const values(mail->context);
        try {
            visit_message(messages<Ms...>{}, mail->index, [&]<class Entry>(Entry) {
                handler_(std::move(content_of<arrival<typename Entry::type>>(*mail)));
            });
            return no_error;
        } catch (std::exception const&) {
            return error::handler_threw;
        }
    }

    admission admit_past_capacity() noexcept override { return admission::granted; }

    void on_unreferenced() noexcept override { delete this; }

    cell_ref keeps_owner_;
    Handler handler_;
};

template <class... Ms, class Handler>
send_port<Ms...> make_callback_port(isolate_cell& owner, Handler handler) {
    return access::make<send_port<Ms...>>(
        adopt<port>(new callback_port<Handler, Ms...>(owner, std::move(handler))));
}

/// A responder whose answer calls `handler(error_code, envelope_ptr)`, on the answering thread.
template <class Handler>
responder make_callback_responder(Handler handler) {
    struct callback_channel final : reply_channel, recycled {
        explicit callback_channel(Handler&& given) : called(std::move(given)) {}

        void settle(error_code const& error, envelope_ptr value) noexcept override {
            called(error, std::move(value));
            delete this;
        }

        Handler called;
    };
    return responder(*new callback_channel(std::move(handler)));
}

/// Has `function` called inside `cell`, in any phase. `function` must not throw. A lost call could
/// leave a link or a shutdown waiting for ever, so a lack of memory terminates the process.
template <class Function>
void call_inside(isolate_cell& cell, Function function) noexcept {
    cell_ref const kept(&cell);
    auto serve = [function = std::move(function)](isolate_cell&) mutable { function(); };
    cell.post_control(*make_control(nullptr, std::move(serve)).release());
}

}  // namespace isolates::detail
