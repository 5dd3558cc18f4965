// All of a cluster that runs outside the workers, so that a busy node does not look dead: on the
// broker's thread, and in an alarm.
#pragma once

#include <isolates/transport/cluster/detail/certificate_authenticator.hpp>
#include <isolates/transport/cluster/detail/key_authenticator.hpp>
#include <isolates/transport/cluster/detail/peer_tracker.hpp>
#include <isolates/transport/cluster/detail/stream_multiplexer.hpp>
#include <isolates/transport/node/detail/node_state.hpp>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

namespace isolates::detail {

inline std::shared_ptr<authenticator> make_authenticator(node_setup const& setup) {
    if (setup.tls && setup.uses_certificates) {
        return std::make_shared<certificate_authenticator>(setup.tls);
    }
    return std::make_shared<key_authenticator>(setup.keys);
}

/// Listens to the broker, and keeps the heartbeat. Every member may be called from any thread.
class presence final : broker_listener, alarm {
public:
    /// How far joining or leaving has come.
    struct status {
        bool is_online = false;
        bool has_heard_itself = false;  ///< Since it connected, or since it has signed off.
        bool has_met_everybody = false;
        bool is_closed = false;
        error_code failure{};  ///< The latest, even if it is over.
        std::string details{};
        std::uint64_t outages = 0;  ///< How many connections it has lost that had worked.
    };

    /// `driver` belongs to `home`, and is requested when the status or the table of members
    /// changes.
    presence(isolate_cell& home, pump& driver, node_state const& host, std::string const& cluster,
             std::shared_ptr<broker> client, stream_multiplexer::call_handler on_call)
        : home_(home),
          driver_(driver),
          names_(host.names),
          heartbeat_(host.setup.links.own.heartbeat_ms),
          peer_timeout_(host.setup.links.peer_timeout),
          id_(make_random_id(home.runtime())),
          broker_(std::move(client)),
          subjects_(cluster),
          codec_(cluster),
          authenticator_(make_authenticator(host.setup)),
          members_(driver, host.setup.links.own.name),
          streams_(*broker_, subjects_, id_, std::move(on_call)),
          announcer_(*broker_, subjects_, codec_, *authenticator_, home.schedules(),
                     host.setup.links, id_),
          tracker_(announcer_, members_, *authenticator_, host.setup.links,
                   [this](std::string const& what) { warn_locked(what); }) {}

    void start() {
        refresh();
        broker_->start(*this, {subjects_.inbox_of(id_), subjects_.everybody()});
        arm();
    }

    /// The members stop choosing this node, which still hears them and can call them.
    void say_farewell() noexcept {
        refresh();
        locked([&] {
            announcer_.begin_leaving();
            announcer_.send_heartbeat();
            members_.demote(announcer_.self()->who.name);
        });
    }

    /// The last announcement. The broker's echo shows that everything before it has left.
    void sign_off() noexcept {
        say_farewell();
        locked([&] {
            status_.has_heard_itself = false;
            awaited_echo_ = announcer_.send_release(std::nullopt);
        });
    }

    /// Those who have said farewell since the last call. Their going is in the table by then.
    std::set<member_key> take_leavers() noexcept {
        std::lock_guard const lock(mutex_);
        return std::exchange(leavers_, {});
    }

    void release(random_id const& leaver) noexcept {
        locked([&] { announcer_.send_release(leaver); });
    }

    peer_tracker::pending_releases count_pending_releases() {
        std::lock_guard const lock(mutex_);
        return tracker_.count_pending_releases();
    }

    /// Takes up the node's renewed certificates, and loses members whose own are no longer good.
    /// Returns why the others would refuse this node, if they would.
    error_code check_certificates() {
        std::lock_guard const lock(mutex_);
        bool const is_renewed = authenticator_->renew();
        if (is_renewed) {
            announcer_.ask(std::nullopt);
        }
        tracker_.check_certificates(is_renewed);

        error_code const fault = authenticator_->own_certificate_error();
        if (fault) {
            warn_locked(
                "can't be a member with its own certificate, which must be valid, and for both "
                "servers and clients: " +
                fault.message());
        }
        return fault;
    }

    /// The status says when that is done.
    void close() noexcept { broker_->close(); }

    /// Neither the broker nor the alarm touches this object after the call.
    void stop() noexcept {
        sign_off();
        home_.schedules().disarm(*this);
        broker_->join();
        members_.close();
        locked([&] { streams_.go_offline(); });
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

    random_id const& id() const noexcept { return id_; }

    stream_multiplexer& streams() noexcept { return streams_; }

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
                if (!announcer_.is_leaving()) {
                    tracker_.publish(names_->all());
                }
                names_are_stale_.store(false, std::memory_order_relaxed);
            } while (!announcer_.is_leaving() && names_->all() != announcer_.self()->who.published);
        });
    }

    void arm() noexcept { home_.schedules().arm(*this, home_.schedules().now() + heartbeat_); }

    void ring() noexcept override {
        refresh();
        locked([&] {
            // The node's own announcements come back, so a sound connection is never silent.
            silence_ = status_.is_online ? silence_ + heartbeat_ : duration::ticks{};
            if (silence_ > peer_timeout_.as_ticks()) {
                broker_->reconnect();
            }
            announcer_.send_heartbeat();
            tracker_.on_heartbeat();
            streams_.on_heartbeat();
            if (announcer_.is_leaving()) {
                driver_.request();  // One whose release it waits for may have fallen silent.
            }
        });
        arm();
    }

    void on_online(std::size_t largest_message) noexcept override {
        locked([&] {
            status_.is_online = true;
            silence_ = {};
            announcer_.set_largest_message(largest_message);
            announcer_.is_leaving() ? announcer_.send_heartbeat() : announcer_.ask(std::nullopt);
            streams_.go_online(largest_message);
        });
        driver_.request();
    }

    void on_offline(error_code const& why, std::string const& details) noexcept override {
        locked([&] {
            announcer_.set_largest_message(0);
            streams_.go_offline();
            status_ = {.failure = why,
                       .details = details,
                       .outages = status_.outages + (status_.has_heard_itself ? 1 : 0)};
        });
        driver_.request();
    }

    void on_message(byte_span message) noexcept override {
        try {
            if (!announcement_codec::is_announcement(message)) {
                streams_.receive(message);
            } else if (auto const heard = codec_.open(message)) {
                locked([&] { hear_locked(*heard); });
            }
        } catch (std::bad_alloc const&) {
        }
    }

    void hear_locked(announcement_codec::unproven const& heard) {
        if (heard.said.id != id_) {
            hear_other_locked(heard);
            return;
        }
        silence_ = {};
        if (heard.said.stamp >= awaited_echo_ && !std::exchange(status_.has_heard_itself, true)) {
            driver_.request();
        }
    }

    /// Whoever says farewell gets a release, proved or not: it may know this node, and be
    /// unknown here.
    void hear_other_locked(announcement_codec::unproven const& heard) {
        announcement const& said = heard.said;
        tracker_.receive(heard);
        if (said.about == announcement::topic::farewell) {
            leavers_.emplace(said.id, said.name.substr(0, longest_name));
            driver_.request();
        } else if (said.about == announcement::topic::release && announcer_.is_leaving()) {
            driver_.request();
        }
    }

    void on_closed() noexcept override {
        locked([&] { status_.is_closed = true; });
        driver_.request();
    }

    /// A cause usually lasts, so once a minute is enough. Refused nodes choose their own names, and
    /// could flood the log, so the number of different warnings is limited too.
    void warn_locked(std::string const& what) {
        constexpr std::size_t most_in_a_minute = 16;
        if (time_point const now = home_.schedules().now(); now >= warnings_expiry_) {
            warnings_expiry_ = now + std::chrono::minutes(1);
            warnings_.clear();
        }
        if (warnings_.size() < most_in_a_minute && warnings_.insert(what).second) {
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
    duration const peer_timeout_;
    random_id const id_;
    std::shared_ptr<broker> const broker_;
    subjects const subjects_;
    announcement_codec const codec_;
    std::shared_ptr<authenticator> const authenticator_;  // The mutex guards what it points to.
    member_table members_;
    stream_multiplexer streams_;
    std::atomic<bool> names_are_stale_{true};

    std::mutex mutex_;  // Guards all below. Taken before the locks of all above.
    announcer announcer_;
    peer_tracker tracker_;
    status status_;
    duration::ticks silence_{};
    std::uint64_t awaited_echo_ = 0;
    std::set<member_key> leavers_;
    std::set<std::string> warnings_;
    time_point warnings_expiry_ = time_point::min();
};

}  // namespace isolates::detail
