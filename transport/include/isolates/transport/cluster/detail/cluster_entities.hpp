// One member's part of a set of entities that spans a cluster.
//
// No entity's mail passes through the cluster's isolate. Each key's mailbox asks `locate`, which
// reads the latest `key_routes`, and sends its mail to the owner's router. All else happens inside
// the cluster's isolate, which gives `handover` the news, and does what that decides.
#pragma once

#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/entities/entity_placement.hpp>
#include <isolates/transport/cluster/detail/cluster_interface.hpp>
#include <isolates/transport/cluster/detail/handover.hpp>
#include <isolates/transport/control/detail/callbacks.hpp>

#include <algorithm>
#include <any>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace isolates::detail {

/// What depends on the types of a set's messages.
struct bound_router {
    port_offer offer;
    std::any (*open)(cluster_interface& through, std::string const& name);
};

template <class Placer>
class cluster_entities final : public cluster_service,
                               public entity_placement,
                               public std::enable_shared_from_this<cluster_entities<Placer>> {
public:
    static Placer placer_for(cluster_interface& home) {
        return {[kept = ref<cluster_interface>(&home)](std::weak_ptr<entity_host> const& set) {
            return attach(*kept, set.lock());
        }};
    }

    cluster_entities(cluster_interface& home, member_settings self,
                     std::shared_ptr<entity_host> const& set)
        : home_(&home),
          self_(std::move(self)),
          name_(set->name()),
          set_(set),
          open_router_(std::any_cast<bound_router const&>(set->binding()).open),
          state_(self_.member_name) {}

private:
    /// A set that seems to be the first waits this long for others that were made with it.
    static constexpr std::chrono::milliseconds discovery_time{250};

    /// A status may be lost with a connection, so one that is awaited is asked for this often.
    static constexpr std::chrono::milliseconds repeat_interval{500};

    /// The entities that retire within this time are announced together.
    static constexpr std::chrono::milliseconds departure_batch{2};

    static std::string service_key(std::string const& name) { return "entities " + name; }

    static std::shared_ptr<entity_placement> attach(cluster_interface& home,
                                                    std::shared_ptr<entity_host> const& set) {
        std::string const subject = "the entities \"" + printable(set->name()) + "\" ";
        if (set->has_exclusive_store()) {
            throw usage_error(subject + "can't be in a cluster with a store that only one process "
                                        "can open, such as SQLite; use a shared one, such as "
                                        "postgres_store");
        }
        if (!set->binding().has_value()) {
            throw usage_error(subject + "are in a cluster, so the file that makes them must "
                                        "include <isolates/transport/cluster.hpp>");
        }
        std::shared_ptr<cluster_entities> made;
        if (!home.add_service(service_key(set->name()), [&](member_settings const& self) {
                return made = std::make_shared<cluster_entities>(home, self, set);
            })) {
            throw usage_error(subject + "are on this member already; share their handle, or shut "
                                        "them down first");
        }
        return made;
    }

    // Any thread

    std::shared_ptr<key_routes const> routes() {
        std::lock_guard const lock(mutex_);
        return routes_;
    }

    entity_location locate(std::string_view key) override {
        return routes()->locate(portable_hash(key));
    }

    /// An owner that is not ready for the key scans the store when it is.
    void wake(std::string_view key) override {
        auto const present = routes();
        key_host const* const owner = present->target.owner_of(portable_hash(key));
        if (owner != nullptr && !owner->is_self()) {
            notify(*owner, entity_wake_up{std::string(key)});
        }
    }

    std::shared_ptr<void> note_departure(std::string_view key) override {
        std::unique_lock lock(mutex_);
        auto const place = departing_.insert(portable_hash(key));
        lock.unlock();
        return {nullptr,
                [self = this->shared_from_this(), place](void*) { self->end_departure(place); }};
    }

    void end_departure(std::multiset<std::uint64_t>::iterator place) noexcept {
        std::unique_lock lock(mutex_);
        departing_.erase(place);
        bool const is_first = !std::exchange(has_departures_to_announce_, true);
        lock.unlock();
        if (is_first) {
            call_inside(*home_, [self = this->shared_from_this()] {
                self->guarded([&] { self->advance_after(departure_batch); });
            });
        }
    }

    void leave(time_point deadline, std::function<void()> done) override {
        std::shared_ptr<void const> const token(nullptr,
                                                [done = std::move(done)](void const*) { done(); });
        post([this, deadline, token] { prepare_to_leave(deadline, token); });
    }

    void detach() noexcept override {
        home_->remove_service(service_key(name_));
        call_inside(*home_, [self = this->shared_from_this()] { self->end(); });
    }

    std::vector<service_port> ports() override {
        auto receive = [to = this->weak_from_this()](auto message) {
            if (auto const self = to.lock()) {
                self->receive(std::move(message));
            }
        };
        entity_port_names const names = names_at(self_.member_name);
        return {{names.router, std::any_cast<bound_router const&>(set_.lock()->binding()).offer},
                {names.control,
                 offer_of(make_callback_port<handover_status, entity_wake_up>(*home_, receive))}};
    }

    void receive(entity_wake_up const& told) const {
        if (auto const set = set_.lock()) {
            set->wake(told.key);
        }
    }

    void receive(handover_status told) {
        post([this, told = std::move(told)]() mutable { on_status(std::move(told)); });
    }

    entity_port_names names_at(std::string const& member_name) const {
        return {name_, self_.cluster_name, member_name};
    }

    /// It is a notice, so it needs no room, and its loss is no dead letter.
    template <class Message>
    static void notify(key_host const& to, Message const& message) {
        message_factory::notice(to.control, message).post();
    }

    /// Has `call` called inside the cluster's isolate, and then advances.
    template <class Call>
    void post(Call call) noexcept {
        call_inside(*home_, [self = this->shared_from_this(), call = std::move(call)]() mutable {
            self->guarded([&] {
                call();
                self->advance();
            });
        });
    }

    // Inside the cluster's isolate

    /// What is missed for a lack of memory is as a message that is lost.
    template <class Call>
    void guarded(Call call) noexcept {
        try {
            if (!has_ended_ && home_->is_live()) {
                call();
            }
        } catch (std::bad_alloc const&) {
        }
    }

    template <class Call>
    timer call_after(duration delay, Call call) {
        return after(delay, [self = this->shared_from_this(), call] {
            self->guarded([&] {
                call();
                self->advance();
            });
        });
    }

    timer advance_after(duration delay) {
        return call_after(delay, [] {});
    }

    void start() override {
        guarded([this] {
            notices_ = make_callback_port<member_notice>(
                *home_, [to = this->weak_from_this()](member_notice notice) {
                    if (auto const self = to.lock()) {
                        self->post([&own = *self, notice] { own.on_member(notice); });
                    }
                });
            home_->add_listener(notices_);

            // The listener hears of the present members only one by one.
            std::vector<member> const present = home_->list_members();
            for (member const& each : present) {
                on_member({each, member_state::joined});
            }
            if (present.size() > 1 && state_.peers().empty()) {
                discovery_timer_ = advance_after(discovery_time);
            }
            advance();
        });
    }

    void prepare_to_leave(time_point deadline, std::shared_ptr<void const> const& token) override {
        state_.begin_leaving();
        leaving_tokens_.push_back(token);
        if (deadline < leave_deadline_) {
            leave_deadline_ = deadline;
            leave_timer_.cancel();
            leave_timer_ = call_after(std::max(deadline, now()) - now(), [this] {
                report_delay();
                state_.stop_waiting();
            });
        }
        post([] {});
    }

    /// The routes stay as they are from here on, so none may be undecided.
    void on_farewell() noexcept override {
        try {
            state_.stop_waiting();
            if (!has_ended_ && state_.advance({})) {
                apply_routes();
            }
        } catch (std::bad_alloc const&) {
        }
        end();
    }

    void end() noexcept {
        has_ended_ = true;
        for (timer* each : {&discovery_timer_, &repeat_timer_, &overdue_timer_, &leave_timer_}) {
            if (home_->is_live()) {
                each->cancel();
            }
            *each = {};
        }
        if (notices_) {
            home_->remove_listener(std::exchange(notices_, {}));
        }
        leaving_tokens_.clear();
    }

    void on_member(member_notice const& notice) {
        std::string const& name = notice.who.name;
        entity_port_names const names = names_at(name);
        if (notice.state == member_state::left || notice.state == member_state::lost ||
            !std::ranges::binary_search(notice.who.published, names.control)) {
            state_.forget(name);
        } else if (name != self_.member_name && !state_.peers().contains(name)) {
            state_.meet(std::make_shared<key_host const>(
                key_host{name, open_router_(*home_, names.router),
                         open_route<handover_status, entity_wake_up>(*home_, names.control,
                                                                     names.control)}));
            discovery_timer_.cancel();
            unasked_.insert(name);
        }
    }

    void on_status(handover_status told) {
        if (told.asks_back) {
            unanswered_.insert(told.member);
        }
        state_.hear(std::move(told));
    }

    void advance() {
        if (!notices_) {
            return;  // A status has come before `start`, and this member would seem to be alone.
        }
        bool const may_step =
            state_.is_hurried() || (refreshes_ == 0 && !discovery_timer_.active());
        if (may_step && state_.advance(departing_keys())) {
            apply_routes();
        }
        send_status();
        set_timers();
        if (state_.has_left()) {
            leave_timer_.cancel();
            leave_deadline_ = time_point::max();
            leaving_tokens_.clear();
        }
    }

    std::vector<std::uint64_t> departing_keys() {
        std::lock_guard const lock(mutex_);
        has_departures_to_announce_ = false;
        std::size_t const count = std::min(departing_.size(), handover::most_busy_keys + 1);
        return {departing_.begin(), std::next(departing_.begin(), static_cast<long>(count))};
    }

    void apply_routes() {
        auto changed = std::make_shared<key_routes const>(state_.routes());
        {
            std::lock_guard const lock(mutex_);
            routes_.swap(changed);
        }
        if (auto const set = set_.lock()) {
            set->refresh([self = this->shared_from_this()] {
                self->post([&own = *self] { --own.refreshes_; });
            });
            ++refreshes_;
        }
    }

    void send_status() {
        handover_status status = state_.status();
        bool const is_news = status != last_status_;
        last_status_ = status;
        for (auto const& [name, each] : state_.peers()) {
            status.asks_back = unasked_.contains(name);
            if (is_news || status.asks_back || unanswered_.contains(name)) {
                notify(*each.host, status);
            }
        }
        unasked_.clear();
        unanswered_.clear();
    }

    void set_timers() {
        auto const is_awaited = [this](auto const& each) { return state_.waits_for(each.second); };
        if (std::ranges::none_of(state_.peers(), is_awaited)) {
            repeat_timer_.cancel();
        } else if (!repeat_timer_.active()) {
            repeat_timer_ = call_after(repeat_interval, [this, is_awaited] {
                for (auto const& each : state_.peers()) {
                    if (is_awaited(each)) {
                        unasked_.insert(each.first);
                    }
                }
            });
        }

        // A member that has crashed is lost well within this time.
        if (state_.is_settled()) {
            overdue_timer_.cancel();
        } else if (!overdue_timer_.active()) {
            duration const limit = self_.patience.after(self_.patience.after(now())) - now();
            overdue_timer_ = call_after(limit, [this] {
                report_delay();
                state_.hurry();
            });
        }
    }

    void report_delay() const {
        std::string late;
        for (auto const& [name, each] : state_.peers()) {
            if (state_.holds_up(each)) {
                late += (late.empty() ? " \"" : ", \"") + printable(name) + '"';
            }
        }
        if (!late.empty()) {
            home_->runtime().reports.report(diagnostic_kind::link, home_->id(), [&] {
                return home_->describe() + " moves the entities \"" + printable(name_) +
                       "\" without the agreement of" + late + ", so a key may have two hosts";
            });
        }
    }

    ref<cluster_interface> const home_;
    member_settings const self_;
    std::string const name_;
    std::weak_ptr<entity_host> const set_;
    decltype(bound_router::open) const open_router_;

    // The cluster's own.
    handover state_;
    handover_status last_status_;
    std::set<std::string> unasked_;     // The members that are to be asked for their status.
    std::set<std::string> unanswered_;  // Those that have asked for this one's.
    std::size_t refreshes_ = 0;         // How many are under way.
    send_port<member_notice> notices_;
    std::vector<std::shared_ptr<void const>> leaving_tokens_;
    time_point leave_deadline_ = time_point::max();
    timer discovery_timer_;
    timer repeat_timer_;
    timer overdue_timer_;
    timer leave_timer_;
    bool has_ended_ = false;

    std::mutex mutex_;  // Guards all below.
    std::shared_ptr<key_routes const> routes_ = std::make_shared<key_routes const>();
    std::multiset<std::uint64_t> departing_;
    bool has_departures_to_announce_ = false;
};

}  // namespace isolates::detail

template <class... Keyed>
struct isolates::router_binding<isolates::send_port<Keyed...>> {
    static std::any bind(send_port<Keyed...> const& router) {
        auto const open = [](detail::cluster_interface& through, std::string const& name) {
            return std::any(detail::open_route<Keyed...>(through, name, name));
        };
        return detail::bound_router{detail::offer_of(router), open};
    }
};
