// Gives a moved message back to the caller of an `async_send` that fails.
//
// The call moves the message at once, for the operation may start later, when the argument is gone.
// Whether it is gone by the time of a failure is told by an `argument_scope`: a default argument of
// the call, which lives until the end of the caller's full expression, `co_await` included.
#pragma once

#include <isolates/actors/async/moved.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/ports/request.hpp>

#include <mutex>
#include <type_traits>
#include <utility>

namespace isolates::detail {

/// Keeps a message until its port takes it, and knows the object that it was moved from.
class moved_message final : public recycled {
public:
    /// `source` holds a `T`, which `mail` has the arrival of.
    template <class T>
    moved_message(envelope_ptr mail, T& source, bool is_named) noexcept
        : move_back_(&move_back<T>),
          caller_(is_named ? nullptr : calling_context()),
          mail_(std::move(mail)),
          source_(std::addressof(source)) {}

    /// For the operation itself, before it has shared this with the port.
    envelope_ptr take_unshared() noexcept { return std::move(mail_); }

    /// Null if it has been given back.
    envelope_ptr take() noexcept {
        std::lock_guard const lock(mutex_);
        return std::move(mail_);
    }

    /// For the trace of a simulation, which has no other thread.
    envelope* peek() const noexcept { return mail_.get(); }

    /// Does nothing if the port has taken the message. Destroys it if the source may be gone, or if
    /// the caller has been killed and would never look.
    void give_back() noexcept {
        envelope_ptr unsent;  // It outlasts the lock.
        std::lock_guard const lock(mutex_);
        unsent = std::move(mail_);
        // A temporary may be destroyed just before its scope, so only its own thread can tell.
        bool const is_ending =
            current_cell != nullptr && current_cell == cell_ && !current_cell->is_live();
        if (unsent && source_ != nullptr && !is_ending &&
            (caller_ == nullptr || caller_ == calling_context())) {
            move_back_(*unsent, source_);
        }
    }

    /// In place of `release`, for the scope.
    void forget_source() noexcept {
        if (refs_.is(1)) {
            delete this;
            return;
        }
        {
            std::lock_guard const lock(mutex_);
            source_ = nullptr;
        }
        release();
    }

    void add_ref() noexcept { refs_.add(); }

    void release() noexcept {
        if (refs_.drop()) {
            delete this;
        }
    }

private:
    /// The isolate, or else the thread.
    static void const* calling_context() noexcept {
        return current_cell != nullptr ? static_cast<void const*>(current_cell)
                                       : static_cast<void const*>(&current_cell);
    }

    /// A container that has been filled again keeps its newer content.
    template <class T>
    static void move_back(envelope& mail, void* source) noexcept {
        try {
            if constexpr (requires(T const& left) { left.empty(); }) {
                if (!static_cast<T*>(source)->empty()) {
                    return;
                }
            }
            if constexpr (request_message<T>) {
                *static_cast<T*>(source) = std::move(content_of<request<T>>(mail).message());
            } else {
                *static_cast<T*>(source) = std::move(content_of<T>(mail));
            }
        } catch (...) {  // The source stays as the send left it.
        }
    }

    void (*const move_back_)(envelope&, void*) noexcept;
    void const* const caller_;  // Null if the source is no temporary.
    isolate_cell const* const cell_ = current_cell;
    ref_count refs_{2};  // The scope's and the operation's.

    brief_lock mutex_;  // Guards the two below.
    envelope_ptr mail_;
    void* source_;
};

/// The operation's share of a `moved_message`. However the operation ends, also before it has
/// begun, this gives back what the port has not taken.
class message_return {
public:
    explicit message_return(ref<moved_message> moved) noexcept : moved_(std::move(moved)) {}

    message_return(message_return&&) noexcept = default;
    message_return& operator=(message_return&&) = delete;

    ~message_return() {
        if (moved_) {
            moved_->give_back();
        }
    }

    ref<moved_message> const& get() const noexcept { return moved_; }

    /// For the operation itself, when the port has room at once.
    envelope_ptr take() noexcept { return std::exchange(moved_, nullptr)->take_unshared(); }

private:
    ref<moved_message> moved_;
};

/// Lives until the end of the full expression that calls `async_send`.
class argument_scope {
public:
    argument_scope() = default;
    argument_scope(argument_scope const&) = delete;
    argument_scope& operator=(argument_scope const&) = delete;

    ~argument_scope() {
        if (moved_ != nullptr) {
            moved_->forget_source();
        }
    }

    template <class T>
    message_return watch(envelope_ptr mail, T& source, bool is_named) {
        moved_ = new moved_message(std::move(mail), source, is_named);
        return message_return(adopt(moved_));
    }

private:
    moved_message* moved_ = nullptr;
};

/// Whether a send takes something from an `Argument` that could be given back.
template <class Argument, class T = std::remove_reference_t<Argument>>
concept is_moved_by_sending =
    !std::is_trivially_copyable_v<T> && std::is_move_assignable_v<T> && !std::is_const_v<T> &&
    (!std::is_lvalue_reference_v<Argument> || requires { &spent_by_sending<T>::check; });

struct no_scope {};

template <class Message>
using scope_for =
    std::conditional_t<is_moved_by_sending<unwrapped<Message>>, argument_scope, no_scope>;

}  // namespace isolates::detail
