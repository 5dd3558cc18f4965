// How a link gets a connection, and what it does when it has lost one.

namespace isolates::detail {

ISOLATES_TRANSPORT_COMPILED void link_cell::open(stream_ptr stream) {
    phase_ = phase::greeting;
    connection_ = std::make_unique<connection>(std::move(stream), schedules(),
                                               session::largest_body(settings_.own.limits));
    connection_->report_to(this);
    await_greeting();
    request();
}

ISOLATES_TRANSPORT_COMPILED void link_cell::await_greeting() {
    ticks_left_ = greeting_ticks;
    extra_ticks_left_ = most_extra_ticks;
    timer_.cancel();
    timer_ = every(settings_.peer_timeout.as_ticks() / greeting_ticks, [this] {
        if (!backlog_.is_empty() && extra_ticks_left_ != 0) {
            --extra_ticks_left_;
        } else if (--ticks_left_ == 0) {
            lose(boost::asio::error::timed_out);
        }
    });
}

ISOLATES_TRANSPORT_COMPILED void link_cell::dial() {
    open(settings_.dial(attempts_++, settings_.key));
    say_hello();
}

/// Repeats the attempt with the node's other key, unless that has been refused too.
ISOLATES_TRANSPORT_COMPILED bool link_cell::try_other_key(error_code const& cause) noexcept {
    bool const is_due = cause == transport_error::not_authenticated && settings_.dial &&
                        settings_.has_two_keys && !has_changed_key_;
    has_changed_key_ = is_due;
    if (is_due) {
        settings_.key =
            settings_.key == which_key::current ? which_key::previous : which_key::current;
        --attempts_;
        attempt([this] { dial(); });
    }
    return is_due;
}

ISOLATES_TRANSPORT_COMPILED void link_cell::say_hello() {
    connection_->write_frame(frame_kind::hello, hello::protocol, hello::version, settings_.own);
}

ISOLATES_TRANSPORT_COMPILED void link_cell::on_hello(frame const& first) {
    if (settings_.dial) {
        hello const peer = read_hello(first);
        check(peer);
        begin_flow(peer);
        return;
    }

    hello peer;
    cell_ref server;
    try {
        peer = read_hello(first);
        check(peer);
        server = host_->find_link(*this, peer);
    } catch (boost::system::system_error const& refused) {
        if (refused.code().category() == transport_category()) {
            auto const why = static_cast<transport_error>(refused.code().value());
            connection_->write_frame(frame_kind::refusal, why);
        }
        throw;
    }
    if (!server) {
        say_hello();
        begin_flow(peer);
        return;
    }

    // If that one ends first, so does this connection. The peer calls again, and gets a new link.
    connection_->report_to(nullptr);
    auto& known = static_cast<link_cell&>(*server);
    call_inside(known, [&known, called = std::move(connection_), peer]() mutable {
        known.attempt_if_live([&] { known.take_over(std::move(called), peer); });
    });
    finish();
}

/// A node refuses itself, or somebody could turn its own call back to it.
ISOLATES_TRANSPORT_COMPILED void link_cell::check(hello const& peer) {
    hello const& own = settings_.own;
    if (!connection_->authenticates(peer.name)) {
        throw_transport_error(transport_error::not_authenticated);
    }
    if (peer.node == own.node || (!own.wanted_name.empty() && peer.name != own.wanted_name) ||
        (!peer.wanted_name.empty() && peer.wanted_name != own.name) ||
        (!settings_.certified_name.empty() &&
         !connection_->authenticates(settings_.certified_name))) {
        throw_transport_error(transport_error::wrong_peer);
    }
}

/// The peer has given up the old connection, although this end may not have noticed yet.
ISOLATES_TRANSPORT_COMPILED void link_cell::take_over(std::unique_ptr<connection> called,
                                                      hello const& peer) {
    if (phase_ == phase::connected) {
        end_flow(boost::asio::error::connection_reset);
    }
    if (is_closing_) {
        finish();
        return;
    }
    phase_ = phase::greeting;
    connection_ = std::move(called);
    connection_->report_to(this);
    say_hello();
    begin_flow(peer);
    request();
}

ISOLATES_TRANSPORT_COMPILED void link_cell::begin_flow(hello const& peer) {
    timer_.cancel();
    backoff_ = shortest_backoff;
    failure_details_.clear();
    has_changed_key_ = false;
    bool const has_restarted = peer_ && peer_->node != peer.node;
    if (peer_ && peer_->link != peer.link) {
        session_.forget_peer();
    }
    {
        std::lock_guard const lock(peer_name_mutex_);
        peer_ = peer;
    }

    // Both ends beat at the quicker one's pace.
    if (std::uint64_t const own = settings_.own.heartbeat_ms; own != 0) {
        std::chrono::milliseconds const interval(
            std::clamp<std::uint64_t>(peer.heartbeat_ms, 1, own));
        most_silent_beats_ = settings_.peer_timeout.as_ticks() / interval;
        connection_->beat_every(interval);
    }
    silent_beats_ = stalled_beats_ = 0;

    session_.connect(peer.name, peer.limits);
    phase_ = phase::connected;
    counts_->open.fetch_add(1, std::memory_order_relaxed);
    tell({peer.name, link_state::connected, {}, has_restarted});

    if (settings_.on_demand) {
        expire_after(settings_.on_demand->idle_timeout);
    }
    if (is_closing_) {
        begin_closing(time_point::max());  // The close had waited, to send early messages.
    } else if (!first_result_.try_commit()) {
        begin_closing(time_point::min());
    }
    first_result_.succeed(std::move(on_success_));
}

ISOLATES_TRANSPORT_COMPILED void link_cell::lose(error_code const& cause) noexcept {
    backlog_.leave();
    bool const peer_has_left = phase_ == phase::connected && has_heard_goodbye_;
    if (phase_ == phase::connected) {
        end_flow(peer_has_left && is_flushed_ ? error_code() : cause);
    }
    failure_details_ = connection_ ? connection_->failure_details() : std::string();
    connection_.reset();
    timer_.cancel();
    phase_ = phase::down;
    if (try_other_key(cause)) {
        return;
    }
    explain_loss(cause);

    try {
        bool const goes_on = !is_closing_ && should_reconnect(cause, peer_has_left);
        goes_on ? await_next_connection(peer_has_left) : finish();
    } catch (std::bad_alloc const&) {
        finish();
    }
}

ISOLATES_TRANSPORT_COMPILED bool link_cell::should_reconnect(error_code const& cause,
                                                             bool peer_has_left) noexcept {
    if (settings_.reconnect == reconnect_policy::until_overdue) {
        // No message leaves before the peer's hello, so until then a failed attempt loses nothing.
        bool const was_refused = !peer_ && cause.category() == transport_category();
        return !was_refused && !peer_has_left && schedules().now() < expiry_;
    }
    if (settings_.reconnect == reconnect_policy::if_resumable) {
        return peer_ && !peer_has_left && session_.is_worth_keeping();
    }
    return peer_ && settings_.reconnect == reconnect_policy::always;
}

/// Says why there is no connection, where no notice does.
ISOLATES_TRANSPORT_COMPILED void link_cell::explain_loss(error_code const& cause) noexcept {
    if (buffers_early_messages()) {
        last_notice_.cause = cause;  // `drop_early_messages` reports this.
    } else if (!peer_) {
        if (!first_result_ || !failure_details_.empty()) {  // An error code has no room for those.
            host_->on_refused(*this, cause, failure_details_);
        }
        first_result_.fail(cause);
    } else if (settings_.dial && cause.category() == transport_category() &&
               std::exchange(last_notice_.cause, cause) != cause) {
        host_->on_refused(*this, cause, failure_details_);
    }
}

/// `cause` is clear after a goodbye in each direction.
ISOLATES_TRANSPORT_COMPILED void link_cell::end_flow(error_code const& cause) noexcept {
    connection_.reset();
    phase_ = phase::down;
    has_said_goodbye_ = has_heard_goodbye_ = false;
    expire_after(settings_.reconnect_window);
    counts_->open.fetch_sub(1, std::memory_order_relaxed);
    if (cause) {
        counts_->lost.fetch_add(1, std::memory_order_relaxed);
        was_clean_ = was_clean_ && !is_closing_;
        note_cut_off();
    }

    // Nothing can be sent from here on, so whoever sees the notice sees all of the gap.
    std::size_t const unsent = session_.disconnect();
    if (cause || !is_closing_) {
        tell({peer_->name, link_state::disconnected, cause}, unsent);
    }
    end_drain();
}

ISOLATES_TRANSPORT_COMPILED void link_cell::await_next_connection(bool peer_has_left) {
    if (peer_has_left) {
        session_.forget_peer();
    }
    if (!settings_.dial) {
        set_timer(settings_.reconnect_window, [this] { finish(); });
        return;
    }

    // Links that were lost together don't all call again together.
    auto const spread = std::to_integer<int>(settings_.own.link.front());
    set_timer(backoff_ - backoff_ * spread / 1024, [this] { dial(); });
    backoff_ = std::min(2 * backoff_, longest_backoff);
}

ISOLATES_TRANSPORT_COMPILED void link_cell::tell(link_notice notice, std::size_t unsent) noexcept {
    last_notice_ = std::move(notice);
    bool const host_has_told = host_->on_notice(last_notice_);
    if (listeners_.tell(last_notice_) || host_has_told || !last_notice_.cause) {
        return;
    }
    runtime().reports.report(diagnostic_kind::link, id(), [&] {
        return describe() + " lost its connection to \"" + printable(last_notice_.peer) +
               "\": " + last_notice_.cause.message() +
               (failure_details_.empty() ? "" : " (" + failure_details_ + ')') +
               (unsent != 0 ? "; " + std::to_string(unsent) + " bytes had not been sent" : "");
    });
}

}  // namespace isolates::detail
