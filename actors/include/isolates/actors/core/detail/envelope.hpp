#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/detail/event.hpp>
#include <isolates/actors/core/detail/port.hpp>
#include <isolates/actors/core/diagnostics.hpp>

#include <typeinfo>

namespace isolates::detail {

class receipt;
class responder;

/// A message on its way: one allocation that is both the value and its node in the queue.
class envelope : public event {
public:
    void run() final { target->deliver(*this); }

    void discard() noexcept final { reject(envelope_ptr(this), *current_cell, error::died); }

    event_kind kind() const noexcept final {
        return is_for_mailbox ? event_kind::duty : event_kind::mail;
    }

    event_summary summary() noexcept final { return {nullptr, this}; }

    /// The message's type, and that of what holds it: they differ for a request.
    virtual std::type_info const& type() const noexcept = 0;
    virtual std::type_info const& content_type() const noexcept = 0;

    /// Who waits for the answer, if this is a request.
    virtual responder* caller() noexcept = 0;

    /// Null unless its sender has to learn that it has been handled.
    virtual receipt* find_receipt() noexcept { return nullptr; }

    /// Destroys a message for `addressee` that won't be handled, and says so.
    static void reject(envelope_ptr mail, isolate_cell& addressee, error reason) noexcept {
        reject(std::move(mail), addressee.runtime(), addressee.id(), reason);
    }

    ISOLATES_COMPILED_OUT_OF_LINE static void reject(envelope_ptr mail, runtime_state& runtime,
                                                     isolate_id addressee, error reason) noexcept;

    port* target = nullptr;
    context_ref context = current_context;  ///< The sender's values, for the handler.
    std::uint8_t index = 0;                 ///< Of the message's type, among the target's.
    bool is_notice = false;  ///< The runtime's own. It is never muted, and no loss if undelivered.
    bool is_for_mailbox = false;
    bool is_void = false;     ///< It has been refused or failed already, and is not handled.
    bool is_urgent = false;   ///< It goes ahead of its port's ordinary mail.
    std::uint8_t weight = 0;  ///< In its port's load.

protected:
    virtual error_notice const* as_error_notice() const noexcept = 0;
    virtual void fail_request(error reason) noexcept = 0;
};

inline void port::deliver(envelope& mail) {
    delete &mail;
}

template <class T>
struct message_traits {
    using message_type = T;
    static void fail(T&, error) noexcept {}
    static responder* caller(T&) noexcept { return nullptr; }
};

template <class T>
class envelope_of : public envelope {
public:
    template <class... Args>
    explicit envelope_of(std::in_place_t, Args&&... args) : content(std::forward<Args>(args)...) {}

    ISOLATES_INLINE ~envelope_of() override = default;

    T content;

private:
    std::type_info const& type() const noexcept override {
        return typeid(typename message_traits<T>::message_type);
    }

    std::type_info const& content_type() const noexcept override { return typeid(T); }

    error_notice const* as_error_notice() const noexcept override {
        if constexpr (std::is_same_v<T, error_notice>) {
            return &content;
        } else {
            return nullptr;
        }
    }

    responder* caller() noexcept override { return message_traits<T>::caller(content); }

    void fail_request(error reason) noexcept override { message_traits<T>::fail(content, reason); }
};

template <class T, class... Args>
ISOLATES_INLINE envelope_ptr make_envelope(Args&&... args) {
    return envelope_ptr(new envelope_of<T>(std::in_place, std::forward<Args>(args)...));
}

/// @pre `mail` holds a `T`.
template <class T>
T& content_of(envelope& mail) noexcept {
    BOOST_ASSERT(mail.content_type() == typeid(T));
    return static_cast<envelope_of<T>&>(mail).content;
}

}  // namespace isolates::detail
