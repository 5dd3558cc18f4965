#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/ports/detail/dispatch.hpp>

#include <utility>

namespace isolates::detail {

/// What a port gives its messages to. It is counted so that it survives being replaced or closed
/// while it runs. Used inside one isolate only.
class receiver : public recycled {
public:
    virtual ~receiver() = default;

    virtual void take(envelope_ptr mail) = 0;

    /// The port has closed. Returns whether the receiver is done with it.
    virtual bool on_close() noexcept { return true; }

    /// The isolate has begun to end.
    virtual void on_interrupt() noexcept {}

    /// The messages that it has taken and not handed on, if it keeps any.
    virtual event_queue const* buffer() const noexcept { return nullptr; }

    void add_ref() noexcept { ++refs_; }

    void release() noexcept {
        if (--refs_ == 0) {
            delete this;
        }
    }

private:
    std::size_t refs_ = 0;
};

template <class Messages, class Handler>
class handler_receiver final : public receiver {
public:
    explicit handler_receiver(Handler&& handler) : handler_(std::move(handler)) {}

    void take(envelope_ptr mail) override {
        current_cell->handled.add(1);
        dispatch<Messages>(handler_, std::move(mail),
                           [this](envelope&) { return ref<receiver>(this); });
    }

private:
    Handler handler_;
};

template <class Messages, class Handler>
auto make_receiver(Handler handler) {
    if constexpr (std::is_null_pointer_v<Handler>) {
        return ref<receiver>();
    } else {
        require_handlers<Handler>(Messages{});
        return ref<receiver>(new handler_receiver<Messages, Handler>(std::move(handler)));
    }
}

/// A port that an isolate has opened. The isolate has one reference for as long as it is open.
///
/// After the last reference, the port queues itself as an event behind the messages that still
/// point to it, and that event deletes it.
class local_port final : public port, resource, public event {
public:
    /// A `capacity` of zero stands for the isolate's.
    static ref<local_port> open(isolate_cell& cell, ref<receiver> handler,
                                std::size_t capacity = 0) {
        std::uint32_t const most =
            capacity != 0 ? checked_capacity(capacity) : port_capacity::of(cell);
        cell.make_async_state();
        return ref<local_port>(new local_port(cell, std::move(handler), most));
    }

    receiver* current_receiver() const noexcept { return receiver_.get(); }

    void set_receiver(ref<receiver> handler) noexcept { receiver_ = std::move(handler); }

    bool keeps_alive() const noexcept { return keeps_alive_; }

    void set_keeps_alive(bool keep) noexcept {
        if (is_open() && keep != std::exchange(keeps_alive_, keep)) {
            keep ? cell_->work_started() : cell_->work_finished();
        }
    }

    void close() noexcept {
        if (!is_open()) {
            return;
        }
        set_keeps_alive(false);
        mark_closed();
        if (ref<receiver> const told = receiver_; told && told->on_close()) {
            receiver_ = nullptr;
        }
        release();
    }

    void deliver(envelope& arrived) override {
        envelope_ptr mail(&arrived);
        if (!is_adopted) {
            vacate(mail->weight);  // A buffer does that when it hands the message on.
        }
        if (!is_open() || !receiver_) {
            envelope::reject(std::move(mail), *cell_, is_open() ? error::dropped : error::closed);
            return;
        }
        ref<receiver> const handler = receiver_;
        handler->take(std::move(mail));
    }

    /// Whether a `receive_port` has taken this over.
    bool is_adopted = false;

private:
    local_port(isolate_cell& cell, ref<receiver> handler, std::uint32_t capacity) noexcept
        : port(cell, capacity), cell_(&cell), receiver_(std::move(handler)) {
        cell.async_state().resources.push_back(*this);
        set_keeps_alive(true);
    }

    void on_unreferenced() noexcept override {
        if (cell_->is_current() && cell_->is_live() && !cell_->has_queued_events()) {
            delete this;
        } else {
            cell_->post(*this);
        }
    }

    void run() override { delete this; }

    role current_role() const noexcept override { return keeps_alive_ ? role::port : role::other; }

    local_port const* as_port() const noexcept override { return this; }

    /// Closes the port, but keeps the handler, which a coroutine may still be running in.
    void interrupt() noexcept override {
        if (receiver_) {
            receiver_->on_interrupt();
        }
        if (is_open()) {
            set_keeps_alive(false);
            mark_closed();
            release();
        }
    }

    void on_state_destroyed() noexcept override {
        interrupt();
        receiver_ = nullptr;
    }

    cell_ref cell_;
    ref<receiver> receiver_;
    bool keeps_alive_ = false;
};

}  // namespace isolates::detail
