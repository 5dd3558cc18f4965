// All of a cluster that runs outside the workers, so that a busy node does not look dead: on the
// broker's thread, and in an alarm.
#pragma once

#include <isolates/transport/cluster/detail/exchange.hpp>
#include <isolates/transport/cluster/detail/peer_tracker.hpp>
#include <isolates/transport/node/detail/node_state.hpp>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace isolates::detail {

/// Listens to the broker, and keeps the heartbeat. Every member may be called from any thread.
class presence final : broker_listener, alarm {
public:
    /// How far it has come.
    struct status {
        bool is_online = false;
        bool has_heard_itself = false;  ///< Since it connected, or since its last farewell.
        bool has_met_everybody = false;
        bool is_closed = false;
        error_code failure{};  ///< The latest, even if it is over.
        std::string details{};
        std::uint64_t outages = 0;  ///< How many connections it has lost that had worked.
    };

    /// `driver` belongs to `home`, and is requested when the status or the table of members
    /// changes.
    presence(isolate_cell& home, pump& driver, node_state const& host, std::string const& cluster,
             std::shared_ptr<broker> carrier, exchange::call_handler on_call)
        : home_(home),
          driver_(driver),
          names_(host.names),
          heartbeat_(host.setup.links.own.heartbeat_ms),
          patience_(host.setup.links.patience),
          id_(make_random_id(home.runtime())),
          broker_(std::move(carrier)),
          subjects_(cluster),
          codec_(cluster),
          notary_(make_notary(host.setup)),
          members_(driver, host.setup.links.own.name),
          exchange_(*broker_, subjects_, id_, std::move(on_call)),
          voice_(*broker_, subjects_, codec_, *notary_, home.schedules(), host.setup.links, id_),
          tracker_(voice_, members_, *notary_, host.setup.links,
                   [this](std::string const& what) { complain_locked(what); }) {}

    void start() {
        refresh();
        broker_->start(*this, {subjects_.inbox_of(id_), subjects_.everybody()});
        arm();
    }

    /// Nothing but farewells is announced from here on. The broker's echo of the last one shows
    /// that all before it has left.
    void say_farewell() noexcept {
        locked([&] {
            is_leaving_ = true;
            status_.has_heard_itself = false;
            awaited_echo_ = voice_.tell_everybody(announcement::topic::farewell);
        });
    }

    /// The status says when that is done.
    void close() noexcept { broker_->close(); }

    /// Neither the broker nor the alarm touches it once this has returned.
    void stop() noexcept {
        say_farewell();
        home_.schedules().disarm(*this);
        broker_->join();
        members_.close();
        locked([&] { exchange_.go_offline(); });
    }

    // Relaxed, here and in `refresh`: the names are read under their table's lock.
    void note_change_of_names() noexcept {
        names_are_stale_.store(true, std::memory_order_relaxed);
    }

    /// Up to date with this node's own names.
    member_table& members() noexcept {
        refresh();
        return members_;
    }

    exchange& streams() noexcept { return exchange_; }

    status current_status() {
        std::lock_guard const lock(mutex_);
        status_.has_met_everybody = tracker_.has_met_everybody();
        return status_;
    }

    std::chrono::milliseconds heartbeat() const noexcept { return heartbeat_; }

private:
    /// What can't be done for lack of memory is as a message that the broker has lost.
    template <class Step>
    void locked(Step step) noexcept {
        try {
            std::lock_guard const lock(mutex_);
            step();
        } catch (std::bad_alloc const&) {
        }
    }

    void refresh() noexcept {
        if (!names_are_stale_.load(std::memory_order_relaxed)) {
            return;
        }
        locked([&] {
            // Whoever finds the flag clear must find the table of members complete, so it is
            // cleared last.
            do {
                if (!is_leaving_) {
                    tracker_.publish(names_->all());
                }
                names_are_stale_.store(false, std::memory_order_relaxed);
            } while (!is_leaving_ && names_->all() != voice_.self()->who.published);
        });
    }

    void arm() noexcept { home_.schedules().arm(*this, home_.schedules().now() + heartbeat_); }

    void ring() noexcept override {
        refresh();
        locked([&] {
            // Its own announcements come back, so a sound connection is never silent.
            silence_ = status_.is_online ? silence_ + heartbeat_ : duration::ticks{};
            if (silence_ > patience_.as_ticks()) {
                broker_->reconnect();
            }
            voice_.tell_everybody(is_leaving_ ? announcement::topic::farewell
                                              : announcement::topic::heartbeat);
            tracker_.on_heartbeat();
            exchange_.on_heartbeat();
        });
        arm();
    }

    void on_online(std::size_t largest_message) noexcept override {
        locked([&] {
            status_.is_online = true;
            silence_ = {};
            voice_.set_largest_message(largest_message);
            if (!is_leaving_) {
                voice_.ask(std::nullopt);
            }
            exchange_.go_online(largest_message);
        });
        driver_.request();
    }

    void on_offline(error_code const& why, std::string const& details) noexcept override {
        locked([&] {
            voice_.set_largest_message(0);
            exchange_.go_offline();
            status_ = {.failure = why,
                       .details = details,
                       .outages = status_.outages + (status_.has_heard_itself ? 1 : 0)};
        });
        driver_.request();
    }

    void on_message(byte_span message) noexcept override {
        try {
            if (!announcement_codec::is_announcement(message)) {
                exchange_.receive(message);
            } else if (auto const heard = codec_.open(message)) {
                locked([&] { hear_locked(*heard); });
            }
        } catch (std::bad_alloc const&) {
        }
    }

    void hear_locked(announcement_codec::unproven const& heard) {
        if (heard.said.id != id_) {
            if (!is_leaving_) {
                tracker_.receive(heard);
            }
            return;
        }
        silence_ = {};
        if (heard.said.stamp >= awaited_echo_ && !std::exchange(status_.has_heard_itself, true)) {
            driver_.request();
        }
    }

    void on_closed() noexcept override {
        locked([&] { status_.is_closed = true; });
        driver_.request();
    }

    /// Its cause usually lasts, so once a minute is enough.
    void complain_locked(std::string const& what) {
        time_point const now = home_.schedules().now();
        if (now >= next_complaint_) {
            next_complaint_ = now + std::chrono::minutes(1);
            call_inside(home_, [&home = home_, what] {
                home.runtime().reports.report(diagnostic_kind::link, home.id(),
                                              [&] { return home.describe() + ' ' + what; });
            });
        }
    }

    isolate_cell& home_;
    pump& driver_;
    std::shared_ptr<node_state::published_ports> const names_;
    std::chrono::milliseconds const heartbeat_;
    duration const patience_;
    random_id const id_;
    std::shared_ptr<broker> const broker_;
    subjects const subjects_;
    announcement_codec const codec_;
    std::shared_ptr<notary const> const notary_;
    member_table members_;
    exchange exchange_;
    std::atomic<bool> names_are_stale_{true};

    std::mutex mutex_;  // Guards all below. Taken before the locks of all above.
    announcer voice_;
    peer_tracker tracker_;
    status status_;
    duration::ticks silence_{};
    std::uint64_t awaited_echo_ = 0;
    time_point next_complaint_ = time_point::min();
    bool is_leaving_ = false;
};

}  // namespace isolates::detail
