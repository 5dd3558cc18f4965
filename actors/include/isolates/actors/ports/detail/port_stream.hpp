// The buffer behind a receive_port, and its two kinds of reader.
//
// A listener gets what is buffered one message per microtask, as in Dart. A waiting `async_receive`
// gets it as the next event, and leaves the message in the buffer until the moment of its call, so
// that cancelling it loses nothing. One that finds the port closed and empty queues like any other
// event: there is no end to those, and a loop of them would let nothing else run.
#pragma once

#include <isolates/actors/async/detail/late_errors.hpp>
#include <isolates/actors/async/detail/wait.hpp>
#include <isolates/actors/async/microtask.hpp>
#include <isolates/actors/core/detail/mail_queue.hpp>
#include <isolates/actors/ports/detail/local_port.hpp>

#include <utility>

namespace isolates::detail {

class port_stream final : public receiver {
public:
    using staleness_test = bool (*)(envelope&) noexcept;

    /// Makes a stream the receiver of `adopted`.
    static void adopt(local_port& adopted, staleness_test is_stale) {
        adopted.set_receiver(ref<receiver>(new port_stream(adopted, is_stale)));
        adopted.is_adopted = true;
    }

    /// Null once the isolate has ended.
    static port_stream* of(local_port& adopted) noexcept {
        return static_cast<port_stream*>(adopted.current_receiver());
    }

    ~port_stream() override { drop_buffer(); }

    void receive(completion_ptr waiting) {
        auto const role = resource::role::receive;
        waiters_.push_back(*new listed_wait(cell_, std::move(waiting), role));
        is_read_ = true;
        if (open_port_ == nullptr && buffer_.empty() && begin_flush()) {
            add_ref();
            cell_.post(flush_);
        }
        update();
    }

    /// Between these two, no `async_receive` completes unless it is cancelled.
    void begin_withholding() noexcept { ++withholders_; }

    void end_withholding() noexcept {
        --withholders_;
        update();
    }

    void listen(ref<receiver> on_message, event_ptr on_done) noexcept {
        listener_ = std::move(on_message);
        on_done_ = std::move(on_done);
        home_.zone = current_zone;
        fail_waiters();
        update();
    }

    bool is_paused() const noexcept { return pauses_ != 0; }

    void pause() noexcept { ++pauses_; }

    void resume() noexcept {
        if (is_paused() && --pauses_ == 0) {
            if (in_listener_ && has_news()) {
                queue_flush();
            }
            update();
        }
    }

    /// Closes the port and forgets the readers and the buffer.
    void cancel() noexcept {
        ref<receiver> const kept(this);
        listener_ = nullptr;
        on_done_ = nullptr;
        if (open_port_ != nullptr) {
            open_port_->close();
        }
        fail_waiters();
        drop_buffer();
    }

    void take(envelope_ptr mail) override {
        if (buffer_.empty() && listener_is_ready()) {
            call_listener(handed_on(std::move(mail)), false);
        } else if (buffer_.empty() && waiter_is_ready() && !is_stale_(*mail)) {
            mail = handed_on(std::move(mail));
            cell_.handled.add(1);
            waiters_.front().complete({}, std::move(mail));
        } else {
            bool const precedes_owed = mail->is_urgent && owed_ != 0;
            owed_ += !cell_.is_stopping() || precedes_owed ? 1U : 0U;
            buffer_.push(std::move(mail));
            update();
        }
    }

    bool on_close() noexcept override {
        open_port_ = nullptr;
        if (buffer_.empty() && listener_is_ready() && !flush_is_queued_) {
            finish_listener();
        } else if (in_listener_ && listener_ && !is_paused() && !in_flush_) {
            queue_flush();  // Ahead of the microtasks that the listener goes on to schedule.
        }
        update();
        return false;
    }

    event_queue const* buffer() const noexcept override { return &buffer_.events(); }

    void on_interrupt() noexcept override {
        open_port_ = nullptr;
        add_to_backlog(cell_, buffer_.take_all());
        update();
    }

private:
    /// Gives one buffered message, or the news of the close, to a reader. It has a reference.
    struct flush_event final : event {
        explicit flush_event(port_stream& flushed) noexcept : stream(flushed) {}

        void run() override {
            ref<receiver> const kept = detail::adopt<receiver>(&stream);
            stream.flush();
        }

        void discard() noexcept override { stream.release(); }

        port_stream& stream;
    };

    port_stream(local_port& adopted, staleness_test is_stale) noexcept
        : cell_(adopted.owner()),
          open_port_(adopted.is_open() ? &adopted : nullptr),
          is_stale_(is_stale),
          flush_(*this) {}

    bool listener_is_ready() const noexcept {
        return listener_ && !is_paused() && !in_listener_ && cell_.is_live();
    }

    bool waiter_is_ready() const noexcept { return !waiters_.empty() && withholders_ == 0; }

    envelope_ptr pop() noexcept {
        owed_ -= owed_ != 0 ? 1U : 0U;
        return handed_on(buffer_.pop());
    }

    envelope_ptr handed_on(envelope_ptr mail) noexcept {
        if (mail && open_port_ != nullptr) {
            open_port_->vacate(mail->weight);
        }
        return mail;
    }

    bool has_news() const noexcept { return !buffer_.empty() || open_port_ == nullptr; }

    void flush() {
        flush_is_queued_ = false;
        if (listener_is_ready()) {
            if (!buffer_.empty()) {
                call_listener(pop(), true);
            } else if (open_port_ == nullptr) {
                finish_listener();
            }
        } else if (waiter_is_ready()) {
            serve_waiter();
        }
    }

    void serve_waiter() {
        envelope_ptr mail = pop();
        if (mail && is_stale_(*mail)) {
            envelope::reject(std::move(mail), cell_, error::timed_out);
            update();
        } else if (mail || open_port_ == nullptr) {
            error_code const outcome = mail ? error_code() : error::closed;
            cell_.handled.add(mail ? 1 : 0);
            run_guarded(cell_, [&] { waiters_.front().complete(outcome, std::move(mail)); });
            update();
        }
    }

    void call_listener(envelope_ptr mail, bool was_buffered) noexcept {
        ref<receiver> const listener = listener_;
        in_listener_ = true;
        in_flush_ = was_buffered;
        home_.run(cell_, [&] { listener->take(std::move(mail)); });
        in_listener_ = false;
        update();
    }

    void finish_listener() noexcept {
        listener_ = nullptr;
        if (on_done_) {
            run_inside_call(cell_, home_, [this] { on_done_.release()->run(); });
        }
    }

    void fail_waiters() noexcept {
        while (!waiters_.empty()) {
            waiters_.front().complete_later(error::closed);
        }
    }

    void drop_buffer() noexcept {
        while (envelope_ptr mail = pop()) {
            envelope::reject(std::move(mail), cell_, error::closed);
        }
        update_pending_work();
    }

    /// Queues a flush if a reader can go on.
    void update() noexcept {
        update_pending_work();
        if (has_news() && (listener_is_ready() || waiter_is_ready())) {
            queue_flush();
        }
    }

    /// Returns whether the caller is to queue it.
    bool begin_flush() noexcept {
        return cell_.is_live() && !std::exchange(flush_is_queued_, true);
    }

    void queue_flush() noexcept {
        if (!begin_flush()) {
            return;
        }
        if (listener_ && current_zone != nullptr) {
            flush_in_zone();
        } else {
            add_ref();
            listener_ ? cell_.async_state().microtasks.push_back(flush_) : cell_.post_first(flush_);
        }
    }

    /// The flush is a microtask like any other, so the zone's hook is given it.
    void flush_in_zone() noexcept {
        run_inside_call(cell_, {}, [this] {
            schedule_microtask([this, kept = ref<receiver>(this)] { flush(); });
        });
    }

    /// A stop waits for what was buffered before it, if `async_receive` is reading this port.
    void update_pending_work() noexcept {
        cell_.async_state().set_pending(pending_work::unread, counts_unread_, !buffer_.empty());
        cell_.async_state().set_pending(pending_work::unfinished, counts_unfinished_,
                                        is_read_ && owed_ != 0 && !buffer_.empty());
    }

    isolate_cell& cell_;
    local_port* open_port_;  // A closed port may be gone.
    staleness_test is_stale_;
    mail_queue buffer_;
    std::size_t owed_ = 0;  // How many of the buffered messages came before any stop.
    wait_list waiters_;
    ref<receiver> listener_;
    event_ptr on_done_;
    zone_binding home_{nullptr, nullptr};  // The listener's zone. Each message brings its values.
    flush_event flush_;
    std::uint32_t pauses_ = 0;
    std::uint32_t withholders_ = 0;
    bool flush_is_queued_ = false;
    bool in_listener_ = false;
    bool in_flush_ = false;  // Whether the listener's message came from the buffer.
    bool is_read_ = false;
    bool counts_unread_ = false;
    bool counts_unfinished_ = false;
};

}  // namespace isolates::detail
