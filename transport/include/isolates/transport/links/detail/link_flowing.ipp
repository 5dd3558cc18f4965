// What a link does with a connection, and how it closes.
//
// A close is a goodbye in each direction, behind all that was accepted. An end that has both sent
// and heard one closes its output, and reads on until the other does. To close the socket sooner
// could make the system discard what the peer has not read yet.

namespace isolates::detail {

ISOLATES_TRANSPORT_COMPILED void link_cell::turn() {
    backlog_.leave();
    attempt([this] {
        if (connection_) {
            read();
        }
        if (connection_) {
            write();
        }
        if (connection_ && (session_.may_owe_credit() || connection_->frames.has_spare_memory())) {
            schedule_cleanup();
        }
        if (connection_ && connection_->take_beat()) {
            on_beat();
        }
        if (!drain_tokens_.empty() && !session_.awaits_earlier_answers()) {
            end_drain();
        }
    });
}

ISOLATES_TRANSPORT_COMPILED void link_cell::read() {
    if (!is_finishing_ && session_.is_full()) {
        silent_beats_ = 0;
        return;
    }

    error_code const end = connection_->read();
    if (phase_ == phase::greeting && connection_->take_progress()) {
        await_greeting();
    }
    while (std::optional<frame> const next = connection_->frames.next()) {
        if (phase_ == phase::greeting) {
            on_hello(*next);
            if (!connection_) {
                return;  // Another link has taken it.
            }
        } else if (next->kind == frame_kind::goodbye) {
            has_heard_goodbye_ = true;
            note_cut_off();
            say_goodbye();
        } else if (next->kind != frame_kind::heartbeat) {
            session_.receive(*next);
        }
    }
    session_.end_batch();

    if (end) {
        lose(end);
    } else if (connection_->may_have_input()) {
        request();
    }
}

ISOLATES_TRANSPORT_COMPILED void link_cell::write() {
    if (phase_ == phase::greeting) {
        connection_->write([](wire::buffer&, std::size_t) {});  // Only the hello may leave.
        return;
    }
    if (is_closing_ && !has_said_goodbye_) {
        has_said_goodbye_ = session_.say_goodbye_if_answered();
    }

    auto left = session::output::none;
    bool const has_left = connection_->write([&](wire::buffer& out, std::size_t room) {
        left = session_.take_output(out, room);
        stalled_beats_ = room != 0 && !out.empty() ? 0 : stalled_beats_;
    });
    is_flushed_ = has_left && left == session::output::none;

    if (has_left && left == session::output::ready) {
        request();
    } else if (is_flushed_ && has_heard_goodbye_) {
        connection_->close_output();
    }
}

/// Reports credit and frees memory that a busy link would keep for the next message.
ISOLATES_TRANSPORT_COMPILED void link_cell::schedule_cleanup() {
    constexpr std::chrono::milliseconds delay{10};
    if (cleanup_timer_.active()) {
        return;
    }
    cleanup_timer_ = after(delay, [this] {
        attempt([this] {
            if (connection_) {
                connection_->frames.trim();
                session_.settle_credit();
                write();
                if (connection_->frames.has_spare_memory()) {
                    schedule_cleanup();
                }
            }
        });
    });
}

ISOLATES_TRANSPORT_COMPILED void link_cell::on_beat() {
    silent_beats_ = connection_->take_has_input() ? 0 : silent_beats_ + 1;
    stalled_beats_ += has_said_goodbye_ ? 1 : 0;

    // A link that closes waits half as long, or a silent peer would use up a shutdown's grace.
    std::int64_t const silence_allowed =
        has_said_goodbye_ ? most_silent_beats_ / 2 + 1 : most_silent_beats_;

    if (silent_beats_ >= silence_allowed) {
        lose(transport_error::peer_is_silent);
    } else if (stalled_beats_ > most_silent_beats_) {
        lose(transport_error::peer_is_not_reading);
    } else if (settings_.on_demand && schedules().now() >= expiry_) {
        expire_after(settings_.on_demand->idle_timeout);
        if (session_.leave_if_unused()) {
            begin_closing(time_point::min());
        }
    }
}

ISOLATES_TRANSPORT_COMPILED void link_cell::drop_early_messages() noexcept {
    session_.rule_out_reconnection();
    if (std::size_t const unsent = session_.disconnect(); unsent != 0) {
        was_clean_ = false;
        error_code const cause = last_notice_.cause;
        tell({settings_.own.wanted_name, link_state::disconnected,
              cause ? cause : boost::asio::error::operation_aborted},
             unsent);
    }
}

/// A later call can shorten the grace period, and never lengthen it.
ISOLATES_TRANSPORT_COMPILED duration link_cell::grace_left(time_point deadline) noexcept {
    time_point const now = schedules().now();
    deadline_ = std::min(deadline_.value_or(deadline), deadline);
    return std::max(*deadline_, now) - now;
}

ISOLATES_TRANSPORT_COMPILED void link_cell::begin_drain(time_point deadline, drain_token token) {
    drain_tokens_.push_back(std::move(token));
    session_.begin_draining();
    drain_timer_.cancel();
    drain_timer_ = after(grace_left(deadline), [this] {
        was_clean_ = was_clean_ && !session_.awaits_earlier_answers();
        end_drain();
    });
    request();
}

ISOLATES_TRANSPORT_COMPILED void link_cell::end_drain() noexcept {
    drain_timer_.cancel();
    std::exchange(drain_tokens_, {});
}

/// No more answers will pass, which is a loss if the link was told to wait for them.
ISOLATES_TRANSPORT_COMPILED void link_cell::note_cut_off() noexcept {
    was_clean_ = was_clean_ && !(deadline_ && session_.awaits_answers());
}

ISOLATES_TRANSPORT_COMPILED void link_cell::begin_closing(time_point deadline) {
    session_.rule_out_reconnection();
    async_state().set_pending(pending_work::unfinished, is_closing_, true);
    duration const left = grace_left(deadline);
    if (phase_ != phase::connected) {
        if (!buffers_early_messages()) {
            finish();
        }
    } else if (left.is_zero()) {
        say_goodbye();
    } else {
        session_.begin_draining();
        set_timer(left, [this] {
            was_clean_ = was_clean_ && has_said_goodbye_;
            say_goodbye();
        });
    }
    request();
}

/// A shutdown stops a link from inside it.
ISOLATES_TRANSPORT_COMPILED void link_cell::begin_draining() noexcept {
    if (is_current()) {
        close();
    }
}

ISOLATES_TRANSPORT_COMPILED void link_cell::say_goodbye() noexcept {
    if (!std::exchange(has_said_goodbye_, true)) {
        session_.say_goodbye();
    }
}

/// A link that ends by itself leaves a shutdown nothing to report.
ISOLATES_TRANSPORT_COMPILED void link_cell::finish() noexcept {
    async_state().set_pending(pending_work::unfinished, is_closing_, false);
    request_exit(exit_reason::normal);
}

ISOLATES_TRANSPORT_COMPILED void link_cell::destroy_state() noexcept {
    if (phase_ == phase::connected) {
        is_closing_ = true;
        end_flow(boost::asio::error::operation_aborted);
    }
    if (buffers_early_messages()) {
        drop_early_messages();
    }
    phase_ = phase::ended;
    backlog_.leave();
    connection_.reset();
    first_caller_.reset();
    session_.end();

    first_result_.fail(transport_error::node_closed);
    on_success_.reset();
    if (peer_) {
        tell({peer_->name, link_state::closed});
    }
    std::exchange(host_, nullptr)->on_end(*this, was_clean_);

    // These may refer back to the link.
    listeners_ = {};
    settings_.dial = nullptr;
    timer_ = cleanup_timer_ = drain_timer_ = {};
    std::exchange(drain_tokens_, {});
}

}  // namespace isolates::detail
