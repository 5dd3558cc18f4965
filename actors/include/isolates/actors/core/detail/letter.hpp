#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/detail/event.hpp>
#include <isolates/actors/core/detail/ref.hpp>
#include <isolates/actors/core/diagnostics.hpp>

#include <atomic>
#include <memory>
#include <typeinfo>

namespace isolates::detail {

using letter_ptr = std::unique_ptr<letter>;

/// Where letters are sent: an open port, or an actor's mailbox.
///
/// Letters in flight don't count as references. A port that loses its last reference must stay
/// until the owner's queue has passed that point.
class port {
public:
    port(port const&) = delete;
    port& operator=(port const&) = delete;

    isolate_cell& owner() const noexcept { return owner_; }

    // Relaxed: a letter that slips past is turned away on delivery.
    bool is_open() const noexcept { return open_.load(std::memory_order_relaxed); }

    void add_ref() noexcept { refs.add(); }

    void release() noexcept {
        if (refs.drop()) {
            on_unreferenced();
        }
    }

    /// Called inside the owner, as an event.
    virtual void deliver(letter_ptr mail) = 0;

    virtual event_kind kind_of_mail() const noexcept = 0;

protected:
    explicit port(isolate_cell& owner) noexcept : owner_(owner) {}
    ~port() = default;

    void mark_closed() noexcept { open_.store(false, std::memory_order_relaxed); }

    /// Called on any thread.
    virtual void on_unreferenced() noexcept = 0;

private:
    isolate_cell& owner_;
    std::atomic<bool> open_{true};

protected:
    ref_count refs;
};

using port_ref = ref<port>;

/// A message on its way: one allocation that is both the value and its place in the queue.
class letter : public event {
public:
    void run() final { target->deliver(letter_ptr(this)); }

    void discard() noexcept final { reject(letter_ptr(this), *current_cell, error::died); }

    event_kind kind() const noexcept final { return target->kind_of_mail(); }

    event_summary summary() noexcept final { return {nullptr, this}; }

    /// The message's type, and that of what holds it: they differ for a request.
    virtual std::type_info const& type() const noexcept = 0;
    virtual std::type_info const& content_type() const noexcept = 0;

    /// Destroys a letter for `addressee` that won't be handled, and says so.
    static void reject(letter_ptr mail, isolate_cell& addressee, error reason) noexcept {
        reject(std::move(mail), addressee.runtime(), addressee.id(), reason);
    }

    BOOST_NOINLINE static void reject(letter_ptr mail, runtime_state& runtime, isolate_id addressee,
                                      error reason) noexcept {
        if (!mail->is_notice) {
            runtime.reports.report(dead_letter{addressee, &mail->type(), reason});
        }
        mail->fail_request(reason);
    }

    port* target = nullptr;
    std::uint8_t index = 0;  ///< Of the message's type, among the target's.
    bool is_notice = false;  ///< The runtime's own. It is never muted, and no loss if undelivered.

protected:
    virtual void fail_request(error reason) noexcept = 0;
};

template <class T>
struct message_traits {
    using message_type = T;
    static void fail(T&, error) noexcept {}
};

template <class T>
class letter_of final : public letter {
public:
    template <class... Args>
    explicit letter_of(std::in_place_t, Args&&... args) : content(std::forward<Args>(args)...) {}

    T content;

private:
    std::type_info const& type() const noexcept override {
        return typeid(typename message_traits<T>::message_type);
    }

    std::type_info const& content_type() const noexcept override { return typeid(T); }

    void fail_request(error reason) noexcept override { message_traits<T>::fail(content, reason); }
};

template <class T, class... Args>
letter_ptr make_letter(Args&&... args) {
    return letter_ptr(new letter_of<T>(std::in_place, std::forward<Args>(args)...));
}

/// @pre `mail` holds a `T`.
template <class T>
T& content_of(letter& mail) noexcept {
    return static_cast<letter_of<T>&>(mail).content;
}

/// Whether the calling code is in an isolate that a kill or an exit has landed in.
inline bool sender_is_muted() noexcept {
    return current_cell != nullptr && current_cell->is_muted();
}

/// Sends `mail`, whose index is set. The caller keeps `target` alive.
inline void post_letter(port& target, letter_ptr mail) noexcept {
    if (!target.is_open()) [[unlikely]] {
        letter::reject(std::move(mail), target.owner(), error::closed);
    } else if (sender_is_muted() && !mail->is_notice) [[unlikely]] {
        letter::reject(std::move(mail), target.owner(), error::died);
    } else {
        mail->target = &target;
        target.owner().post(*mail.release());
    }
}

/// A letter that is ready to be sent later, when sending must not fail.
struct envelope {
    void post() && noexcept { post_letter(*target, std::move(mail)); }

    port_ref target;
    letter_ptr mail;
};

/// The library's way into its public classes.
struct access {
    template <class Public, class... Args>
    static Public make(Args&&... args) {
        return Public(std::forward<Args>(args)...);
    }

    template <class Public>
    static auto& inside(Public& object) noexcept {
        return object.inside_;
    }
};

}  // namespace isolates::detail
