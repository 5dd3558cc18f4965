#pragma once

#include <isolates/actors/async/request_id.hpp>
#include <isolates/actors/ports/messages.hpp>
#include <isolates/actors/spawn/detail/mail_buffer.hpp>

#include <utility>

namespace isolates {

/// A message that an `actor_manager` is shown before the actor gets it. It is valid during that
/// call. Once it is put back, rejected or taken, no member may be called again.
class managed_mail {
public:
    /// Calls `function(content)` with the message, which for a request is its `request<M>`.
    /// `Messages` must be the actor's own.
    template <class Messages, class Function>
    void visit(Function function) const {
        detail::visit_message(Messages{}, mail_->index, [&]<class Entry>(Entry) {
            function(detail::content_of<detail::arrival<typename Entry::type>>(*mail_));
        });
    }

    /// The same, with the message's context values current, and then the actor does not get it.
    template <class Messages, class Function>
    void take(Function function) {
        detail::envelope_ptr taken = std::move(mail_);
        detail::context_scope const values(std::move(taken->context));
        managed_mail(taken, box_).visit<Messages>(std::move(function));
    }

    /// Whether it is a request that has a caller, as one that came by a plain `send` has not.
    bool has_caller() const noexcept {
        detail::responder const* const caller = mail_->caller();
        return caller != nullptr && *caller;
    }

    /// Null unless it is a request that has an id.
    request_id const* id() const noexcept {
        detail::responder const* const caller = mail_->caller();
        return caller != nullptr ? caller->id() : nullptr;
    }

    /// Makes it the first of the waiting mail, and holds that as `actor_manager::hold_mail` does.
    void put_back() {
        detail::mail_buffer& buffer = detail::mail_buffer::of(box_);
        buffer.set_held(true);
        buffer.put_back(std::move(mail_));
    }

    /// Makes it a dead letter. A request fails with `why`.
    void reject(error why) noexcept {
        detail::envelope::reject(std::move(mail_), box_.owner(), why);
    }

private:
    friend detail::access;

    managed_mail(detail::envelope_ptr& mail, detail::mailbox& box) noexcept
        : mail_(mail), box_(box) {}

    detail::envelope_ptr& mail_;
    detail::mailbox& box_;
};

}  // namespace isolates
