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
    ISOLATES_COMPILED static ref<local_port> open(isolate_cell& cell, ref<receiver> handler,
                                                  std::size_t capacity = 0);

    receiver* current_receiver() const noexcept { return receiver_.get(); }

    void set_receiver(ref<receiver> handler) noexcept { receiver_ = std::move(handler); }

    bool keeps_alive() const noexcept { return keeps_alive_; }

    void set_keeps_alive(bool keep) noexcept {
        if (is_open() && keep != std::exchange(keeps_alive_, keep)) {
            keep ? cell_->work_started() : cell_->work_finished();
        }
    }

    ISOLATES_COMPILED void close() noexcept;

    ISOLATES_COMPILED void deliver(envelope& arrived) override;

    /// Whether a `receive_port` has taken this over.
    bool is_adopted = false;

private:
    ISOLATES_COMPILED local_port(isolate_cell& cell, ref<receiver> handler,
                                 std::uint32_t capacity) noexcept;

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
    ISOLATES_COMPILED void interrupt() noexcept override;

    void on_state_destroyed() noexcept override {
        interrupt();
        receiver_ = nullptr;
    }

    cell_ref cell_;
    ref<receiver> receiver_;
    bool keeps_alive_ = false;
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/ports/detail/local_port.ipp>
#endif
