#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/actors/core/detail/core.hpp>

#include <memory>

namespace isolates::detail {

/// An asynchronous operation that an isolate is waiting for. It keeps the isolate alive, can be
/// cancelled, and drops its handler when the isolate ends. Used inside that isolate only.
class wait : public resource {
public:
    wait(wait const&) = delete;
    wait& operator=(wait const&) = delete;

    bool is_waiting() const noexcept { return completion_ != nullptr; }

    /// Calls the handler now, which only an event of its own may do.
    void complete(error_code const& error, envelope_ptr result = nullptr) {
        completion* const waiting = finish(error);
        waiting->result = std::move(result);
        waiting->run();
    }

    /// Calls the handler in a later event.
    ISOLATES_COMPILED_OUT_OF_LINE void complete_later(error_code error) noexcept;

    void interrupt() noexcept final { finish({})->discard(); }

    void on_state_destroyed() noexcept final { interrupt(); }

protected:
    ISOLATES_COMPILED wait(isolate_cell& cell, completion_ptr waiting);

    /// Only a constructor that throws leaves the wait unfinished.
    virtual ~wait() {
        if (is_waiting()) {
            disconnect();
        }
    }

    /// Leaves whatever the operation was waiting in. It may delete this.
    virtual void withdraw() noexcept = 0;

    /// Returns false if it is too late to cancel.
    virtual bool try_abandon() noexcept { return true; }

    isolate_cell& cell() const noexcept { return cell_; }

    bool blocks_actor() const noexcept { return completion_->blocks_actor; }

    bool is_cancellable() const noexcept { return completion_->slot.is_connected(); }

private:
    /// The handler is called ahead of the next event. In `a || b || c`, Asio cancels `c` only when
    /// `b` has come back from its cancellation, and would drop what `c` got in between.
    ISOLATES_COMPILED void cancel() noexcept;

    ISOLATES_COMPILED void connect(completion& waiting);

    /// The signal is emitted on another executor, so it has to travel here.
    ISOLATES_COMPILED_COLD void connect_from_elsewhere(boost::asio::cancellation_slot slot);

    void disconnect() noexcept {
        if (relay_) {
            *relay_ = nullptr;
        } else {
            completion_->slot.clear();
        }
        unlink();
        cell_.work_finished();
    }

    completion* finish(error_code const& error) noexcept {
        disconnect();
        completion* const waiting = completion_.release();
        if (error) {
            waiting->error = error;
        }
        withdraw();
        return waiting;
    }

    isolate_cell& cell_;
    completion_ptr completion_;
    std::shared_ptr<wait*> relay_;
};

/// A wait in a list of like ones, oldest first. It deletes itself when it is over.
class listed_wait final : public wait, public recycled {
public:
    using hook = boost::intrusive::list_member_hook<
        boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

    listed_wait(isolate_cell& cell, completion_ptr waiting, role shown_as)
        : wait(cell, std::move(waiting)), role_(shown_as) {}

    // Only a coroutine's operations are connected to a signal without the user's doing.
    role current_role() const noexcept override {
        return role_ == role::receive && is_cancellable() ? role::receiving_coroutine : role_;
    }

    hook place;

private:
    void withdraw() noexcept override { delete this; }

    role role_;
};

using wait_list = boost::intrusive::list<
    listed_wait, boost::intrusive::member_hook<listed_wait, listed_wait::hook, &listed_wait::place>,
    boost::intrusive::constant_time_size<false>>;

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/async/detail/wait.ipp>
#endif
