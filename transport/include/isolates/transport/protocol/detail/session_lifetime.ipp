// Connections come and go. Ports outlast them, and nothing that was on its way does.

namespace isolates::detail {

ISOLATES_TRANSPORT_COMPILED session::session(isolate_cell& home, pump& driver,
                                             port_finder find_port, link_limits const& limits)
    : home_(home),
      driver_(driver),
      find_port_(std::move(find_port)),
      own_limits_(limits),
      ledger_(home, driver, limits.waiting),
      agreed_(limits),
      backlog_(limits),
      rule_(limits) {}

ISOLATES_TRANSPORT_COMPILED session::~session() = default;

ISOLATES_TRANSPORT_COMPILED void session::connect(std::string const& peer,
                                                  link_limits const& peers_limits) {
    peer_ = peer;
    last_received_ = {};
    ledger_.begin_again();

    locked([&] {
        bool const was_open_early = std::exchange(state_, state::open) == state::open;
        ++connections_;
        agree_locked(peers_limits);
        in_doubt_ = was_open_early ? 0 : sent_ - credited_;
        report_locked(ledger_.take_report());

        for (auto const& [id, each] : imports_) {
            each->unhandled_ = was_open_early ? each->unhandled_ : load{};
            if (each->name_.empty()) {
                each->times_received_ = 1;
                tell_locked(frame_kind::claim, id);
            } else {
                ask_for_capacity_locked(*each);
            }
        }
        tell_locked(frame_kind::claims_done);
    });
}

ISOLATES_TRANSPORT_COMPILED void session::open_early(link_limits const& peers_limits) noexcept {
    std::lock_guard const lock(mutex_);
    state_ = state::open;
    agree_locked(peers_limits);
}

ISOLATES_TRANSPORT_COMPILED void session::agree_locked(link_limits const& peers_limits) noexcept {
    agreed_.waiting = std::min(own_limits_.waiting, peers_limits.waiting);
    agreed_.message_size =
        std::min({own_limits_.message_size, peers_limits.message_size, agreed_.waiting / 4});
    rule_ = credit_rule(agreed_);
}

ISOLATES_TRANSPORT_COMPILED std::size_t session::disconnect() noexcept {
    last_route_.reset();
    abandoned_early_.clear();

    std::unique_lock lock(mutex_);
    state_ = state::down;
    failure_ = {};
    std::size_t const unsent = std::exchange(outbox_, {}).size();
    driver_knows_ = false;
    last_type_.clear();
    backlog_ = backlog_watch(own_limits_);
    exports_.await_claims();
    auto ours = std::exchange(our_calls_, {});
    auto const peers = std::exchange(peers_calls_, {});
    unanswered_ = 0;
    std::vector<ref<remote_port>> unloaded;
    for (auto const& [name, each] : named_) {
        if (each->while_loaded_) {
            unloaded.push_back(std::move(each->while_loaded_));
        }
    }
    lock.unlock();

    for (auto& [number, each] : ours) {
        each.caller.on_abandonment(nullptr);
        each.caller.fail(error::disconnected);
    }
    for (auto const& [number, each] : peers) {
        each->abandon();
    }
    wake_blocked_senders();
    return unsent;
}

ISOLATES_TRANSPORT_COMPILED void session::forget(bool for_good) noexcept {
    std::unique_lock lock(mutex_);
    BOOST_ASSERT(for_good || state_ == state::down);
    export_table const exported = std::exchange(exports_, {});
    std::vector<ref<remote_port>> closing;
    boost::unordered::erase_if(imports_, [&](auto const& entry) {
        bool const goes = for_good || entry.second->name_.empty();
        if (goes) {
            closing.push_back(entry.second->try_refer());
            entry.second->while_loaded_ = nullptr;  // That was not its last reference.
        }
        return goes;
    });
    if (for_good) {
        state_ = state::ended;
        named_.clear();
    }
    lock.unlock();

    for (ref<remote_port> const& each : closing) {
        if (each) {
            each->mark_closed();
        }
    }
}

/// Lets the senders that wait for room try again. Those that are refused ask for more.
ISOLATES_TRANSPORT_COMPILED void session::wake_blocked_senders() noexcept {
    std::unique_lock lock(mutex_);
    std::vector<ref<remote_port>> const fed = std::exchange(blocked_, {});
    for (ref<remote_port> const& each : fed) {
        each->is_blocked_ = false;
    }
    lock.unlock();

    for (ref<remote_port> const& each : fed) {
        each->offer_room();
    }
}

ISOLATES_TRANSPORT_COMPILED bool session::is_worth_keeping() noexcept {
    std::lock_guard const lock(mutex_);
    return !exports_.empty() || !imports_.empty() || ledger_.has_unhandled();
}

ISOLATES_TRANSPORT_COMPILED bool session::has_shared_state_locked() const noexcept {
    return !exports_.empty() || imports_.size() != named_.size() || !our_calls_.empty() ||
           !peers_calls_.empty() || outbox_.size() != 0;
}

ISOLATES_TRANSPORT_COMPILED bool session::leave_if_unused() noexcept {
    bool is_unused = false;
    locked([&] {
        // The next link would have fresh credit, and could overtake what the peer has not read.
        bool const is_all_handled = sent_ == credited_;
        is_unused = !std::exchange(was_used_, false) && state_ == state::open && is_all_handled &&
                    !has_shared_state_locked();
        if (is_unused) {
            rule_out_reconnection();
            tell_locked(frame_kind::goodbye);
            state_ = state::leaving;
        }
    });
    return is_unused;
}

ISOLATES_TRANSPORT_COMPILED bool session::give_up_if_down() noexcept {
    std::lock_guard const lock(mutex_);
    if (state_ != state::down || has_shared_state_locked()) {
        return false;
    }
    rule_out_reconnection();
    return true;
}

ISOLATES_TRANSPORT_COMPILED bool session::awaits_answers() noexcept {
    std::lock_guard const lock(mutex_);
    driver_awaits_answers_ = true;
    return unanswered_ != 0;
}

ISOLATES_TRANSPORT_COMPILED void session::begin_draining() noexcept {
    is_draining_ = true;
    std::lock_guard const lock(mutex_);
    last_call_before_drain_ = last_call_;
    for (auto const& [number, each] : peers_calls_) {
        each->precedes_drain = true;
    }
}

ISOLATES_TRANSPORT_COMPILED bool session::awaits_earlier_answers() noexcept {
    auto const is_ours_awaited = [this](auto const& each) {
        return each.second.is_awaited && each.first <= last_call_before_drain_;
    };
    auto const is_peers_awaited = [](auto const& each) {
        return each.second->is_awaited && each.second->precedes_drain;
    };
    std::lock_guard const lock(mutex_);
    return std::ranges::any_of(our_calls_, is_ours_awaited) ||
           std::ranges::any_of(peers_calls_, is_peers_awaited);
}

ISOLATES_TRANSPORT_COMPILED bool session::say_goodbye_if_answered() noexcept {
    bool is_answered = false;
    locked([&] {
        is_answered = unanswered_ == 0;
        driver_awaits_answers_ = !is_answered;
        if (is_answered) {
            tell_locked(frame_kind::goodbye);
            state_ = state::leaving;
        }
    });
    if (is_answered) {
        wake_blocked_senders();
    }
    return is_answered;
}

ISOLATES_TRANSPORT_COMPILED void session::say_goodbye() noexcept {
    locked([&] {
        tell_locked(frame_kind::goodbye);
        driver_awaits_answers_ = false;
        state_ = state::leaving;
    });
    wake_blocked_senders();
}

}  // namespace isolates::detail
