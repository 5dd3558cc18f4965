// The isolate that stands for one node's membership of one cluster.
//
//   joining   It waits for a server, and then for the members' answers.
//   member    Before it leaves with a grace period, its services hand over their work.
//   leaving   It has said farewell, and can still call and be called. Only with a grace period.
//   draining  It takes no more messages, and waits for its links to end.
//   flushing  It has signed off, and waits for the echo, behind the links' last bytes.
//   closing   It waits for the broker's thread.
//
// No message passes through the cell. It tells listeners, and wakes senders that wait for room.
#pragma once

#include <isolates/transport/cluster/cluster_options.hpp>
#include <isolates/transport/cluster/detail/link_pool.hpp>
#include <isolates/transport/cluster/detail/presence.hpp>
#include <isolates/transport/cluster/detail/routing_port.hpp>
#include <isolates/transport/cluster/detail/service_table.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

namespace isolates::detail {

class cluster_cell final : public cluster_interface, pump {
public:
    using isolate_cell::operator new;
    using isolate_cell::operator delete;

    /// The cell does nothing until `start`.
    static ref<cluster_cell> make(std::shared_ptr<node_state> host, cluster_options const& options,
                                  std::shared_ptr<broker> client) {
        cell_basics basics{*host->runtime};
        basics.set_name("cluster " + options.name);
        basics.add_async_state();
        basics.features.find_or_make<stops_last>();
        return new cluster_cell(basics, std::move(host), options, std::move(client));
    }

    /// `result` is answered with `on_success` when the node has joined, or else with the failure.
    void start(responder result, envelope_ptr on_success) noexcept {
        work_started();
        result_ = std::move(result);
        on_success_ = std::move(on_success);
        is_wanted_ = node_->add_service(*this, [this](time_point deadline, drain_token token) {
            prepare_to_leave(deadline, std::move(token));
        });
        isolate_cell::start(std::move(entry_));
    }

    // Any thread

    member_table& members() noexcept { return presence_.members(); }
    link_pool& links() noexcept { return links_; }

    std::vector<member> list_members() override { return members().members(); }
    void add_listener(send_port<member_notice> const& port) override {
        members().add_listener(port);
    }
    void remove_listener(any_sender const& port) noexcept override {
        members().remove_listener(port);
    }
    port_ref open_route(route_request wanted) override { return router_.open(std::move(wanted)); }
    std::shared_ptr<cluster_service> use_service(std::string const& key,
                                                 service_factory const& make) override {
        return services_.use(key, make);
    }
    bool add_service(std::string const& key, service_factory const& make) override {
        return services_.add(key, make);
    }
    void remove_service(std::string const& key) noexcept override { services_.remove(key); }

private:
    enum class phase : std::uint8_t { joining, member, leaving, draining, flushing, closing };

    /// The wait for those who may never answer: at the start, when this node may be the first,
    /// and after its farewell, for members of version 1.0.
    static constexpr std::chrono::milliseconds discovery_timeout{250};

    cluster_cell(cell_basics& basics, std::shared_ptr<node_state> host,
                 cluster_options const& options, std::shared_ptr<broker> client)
        : cluster_interface(basics),
          pump(static_cast<isolate_cell&>(*this)),
          node_(std::move(host)),
          waits_for_server_(options.waits_for_server),
          presence_(*this, *this, *node_, options.name, std::move(client),
                    [this](stream_ptr caller, random_id const& from) {
                        on_call(std::move(caller), from);
                    }),
          links_(*this, *this, presence_.members(), presence_.streams(), options.idle_timeout),
          router_(*this, presence_, links_),
          services_(*this, *node_, options.name) {}

    void begin() noexcept {
        if (!is_wanted_ || phase_ != phase::joining) {
            finish();
            return;
        }
        try {
            if (node_->setup.tls && node_->setup.uses_certificates) {
                watch_certificates();
            }

            cell_ref const self(this);
            // A weak pointer keeps the deleter, so that lets go of the cell when it has been
            // called.
            stream_multiplexer::lease const kept(this, [this, owner = self](void const*) mutable {
                cell_ref const until_here = std::move(owner);
                call_inside(*this, [this] { on_last_link_ended(); });
            });
            links_.open(node_, kept);
            presence_.streams().open(kept);

            names_watcher_ = std::make_shared<std::function<void()> const>([this, self] {
                presence_.note_change_of_names();
                request();
            });
            node_->names->watch(names_watcher_);
            result_.on_abandonment(make_event([this, self] { request(); }));
            presence_.start();
            has_begun_ = true;
        } catch (boost::system::system_error const& failed) {
            give_up(failed.code());
        } catch (std::exception const&) {
            give_up(boost::asio::error::no_memory);
        }
    }

    /// Throws `system_error` if this node's own is of no use to a member.
    void watch_certificates() {
        auto const check = [this] {
            node_->setup.tls->reload_if_changed();
            return presence_.check_certificates();
        };
        if (error_code const fault = check()) {
            throw boost::system::system_error(fault);
        }
        certificate_timer_ = every(presence_.heartbeat(), [check] { std::ignore = check(); });
    }

    void turn() override {
        leavers_.merge(presence_.take_leavers());
        for (member_table::change const& each : members().take_changes()) {
            links_.follow(each);
            each.listeners.tell(member_notice{each.record->who, each.state});
        }
        links_.forget_ended_links();
        release_leavers();
        router_.wake_blocked_senders();
        forget_withdrawn_names();

        presence::status const now = presence_.current_status();
        if (phase_ == phase::joining) {
            go_on_joining(now);
        } else if (phase_ == phase::member) {
            report_outage(now);
        } else if (phase_ == phase::leaving) {
            go_on_leaving(now);
        } else if (phase_ == phase::flushing && (now.has_heard_itself || !now.is_online)) {
            phase_ = phase::closing;
            presence_.close();
        } else if (now.is_closed) {
            finish();
        }
    }

    /// A link to one has ended when all that was sent over it has arrived, and has been answered.
    void release_leavers() {
        std::erase_if(leavers_, [this](member_key const& each) {
            bool const is_done = !links_.has_link_to(each);
            if (is_done) {
                presence_.release(std::get<random_id>(each));
            }
            return is_done;
        });
    }

    void forget_withdrawn_names() {
        if (withdrawal_timer_.active()) {
            return;
        }
        time_point const now = schedules().now();
        if (std::optional<time_point> const next = node_->forget_withdrawn(now)) {
            // Those that expire within one heartbeat go together.
            withdrawal_timer_ = after(std::max<duration::ticks>(*next - now, presence_.heartbeat()),
                                      [this] { request(); });
        }
    }

    void go_on_joining(presence::status const& now) {
        bool const is_unreachable =
            now.failure == cluster_error::no_server || now.failure == cluster_error::server_lost;
        if (!is_unreachable || waits_for_server_) {
            report_outage(now);  // An error code has no room for the details.
        }

        if (result_.is_abandoned()) {
            leave();
        } else if (now.failure && !(is_unreachable && waits_for_server_)) {
            answer(now.failure);
            leave();
        } else if (now.has_heard_itself && now.has_met_everybody) {
            complete_joining();
        } else if (now.has_heard_itself && !std::exchange(is_discovering_, true)) {
            discovery_timer_ = after(discovery_timeout, [this] { complete_joining(); });
        }
    }

    void complete_joining() noexcept {
        discovery_timer_.cancel();
        if (phase_ == phase::joining && result_.try_commit()) {
            phase_ = phase::member;
            answer({});
        }
    }

    /// Once for each cause in each outage.
    void report_outage(presence::status const& now) {
        std::pair const outage(now.outages, now.failure);
        if (!now.failure || std::exchange(reported_, outage) == outage) {
            return;
        }
        runtime().reports.report(diagnostic_kind::link, id(), [&] {
            return describe() + ": " + now.failure.message() +
                   (now.details.empty() ? "" : " (" + printable(now.details) + ')');
        });
    }

    void answer(error_code const& failure) noexcept {
        if (result_) {
            result_.on_abandonment(nullptr);
            failure ? result_.fail(failure) : result_.succeed(std::move(on_success_));
        }
    }

    void give_up(error_code const& why) noexcept {
        answer(why);
        finish();
    }

    void on_call(stream_ptr caller, random_id const& from) noexcept {
        call_inside(*this, [this, from, caller = std::move(caller)]() mutable {
            try {
                bool const is_own = from == presence_.id();
                if (!is_live() || (phase_ > phase::leaving && !is_own)) {
                    return;
                }
                if (auto const& tls = node_->setup.tls) {  // A simulation has none.
                    caller = tls->secure_as_called(std::move(caller));
                }
                auto const role =
                    is_own ? node_state::role::loopback_link : node_state::role::member_link;
                links_.add_caller(from, node_->accept(std::move(caller), "a member", role));
            } catch (std::exception const&) {
                // The caller finds its stream ended, and calls again.
            }
        });
    }

    /// The services get a third of the grace period, while the node is still a member.
    void prepare_to_leave(time_point deadline, drain_token token) noexcept {
        try {
            auto then = [this, self = cell_ref(this), deadline, token](void const*) mutable {
                call_inside(*this, [this, deadline, kept = std::move(token)]() mutable {
                    begin_leaving(deadline, std::move(kept));
                });
            };
            drain_token const farewell(nullptr, std::move(then));
            if (is_live()) {
                time_point const now = schedules().now();
                services_.prepare_to_leave(now + (std::max(deadline, now) - now) / 3, farewell);
            }
        } catch (std::bad_alloc const&) {
            leave();
        }
    }

    /// The members get half of the time that is left to finish sending, so that one which has
    /// crashed does not take it all.
    void begin_leaving(time_point deadline, drain_token token) noexcept {
        if (!is_live() || !has_begun_ || phase_ > phase::leaving) {
            return;
        }
        try {
            time_point const now = schedules().now();
            leaving_tokens_.push_back(std::move(token));
            if (std::exchange(phase_, phase::leaving) != phase::leaving) {
                answer(transport_error::node_closed);
                discovery_timer_.cancel();
                discovery_timer_ = after(discovery_timeout, [this] { request(); });
                services_.on_farewell();
                presence_.say_farewell();
            }
            if (time_point const end = now + (std::max(deadline, now) - now) / 2;
                end < leaving_end_) {
                leaving_end_ = end;
                leave_timer_.cancel();
                leave_timer_ = after(end - now, [this] { request(); });
            }
            request();
        } catch (std::bad_alloc const&) {
            leave();
        }
    }

    void go_on_leaving(presence::status const& now) {
        if (leaving_tokens_.empty()) {
            return;
        }
        peer_tracker::pending_releases const left = presence_.count_pending_releases();
        bool const is_free =
            left.will_tell == 0 && (left.will_not_tell == 0 || !discovery_timer_.active());
        if (is_free || !now.is_online || !leave_timer_.active()) {
            std::exchange(leaving_tokens_, {});
        }
    }

    /// A shutdown, or the node's closing, calls it from inside.
    void begin_draining() noexcept override {
        if (is_current()) {
            leave();
        }
    }

    void leave() noexcept {
        if (!is_live() || phase_ > phase::leaving) {
            return;
        }
        bool const was_member = std::exchange(phase_, phase::draining) != phase::joining;
        async_state().set_pending(pending_work::unfinished, is_closing_, true);
        discovery_timer_.cancel();
        answer(transport_error::node_closed);
        services_.on_farewell();
        presence_.say_farewell();
        router_.close();
        links_.close();
        std::exchange(leaving_tokens_, {});
        if (!was_member && has_begun_) {
            flush();  // The node goes on, and would not end a link that a member has dialled.
        }
    }

    void on_last_link_ended() noexcept {
        if (is_live() && phase_ == phase::draining) {
            flush();
        }
    }

    void flush() noexcept {
        phase_ = phase::flushing;
        presence_.sign_off();
        request();
    }

    /// A cluster that ends by itself leaves a shutdown nothing to report.
    void finish() noexcept {
        async_state().set_pending(pending_work::unfinished, is_closing_, false);
        request_exit(exit_reason::normal);
    }

    void destroy_state() noexcept override {
        presence_.stop();
        answer(transport_error::node_closed);
        links_.close();
        links_.clear();
        router_.close();

        // These refer back to the cluster.
        on_success_.reset();
        names_watcher_.reset();
        services_.on_farewell();
        services_.close();
        discovery_timer_ = leave_timer_ = certificate_timer_ = withdrawal_timer_ = {};
        std::exchange(leaving_tokens_, {});
        std::exchange(node_, nullptr)->remove_service(*this);
    }

    std::shared_ptr<node_state> node_;
    bool const waits_for_server_;
    presence presence_;
    link_pool links_;
    port_router router_;
    service_table services_;

    event_ptr entry_ = make_event([this] { begin(); });
    responder result_;
    envelope_ptr on_success_;
    std::shared_ptr<std::function<void()> const> names_watcher_;

    phase phase_ = phase::joining;
    bool is_wanted_ = false;
    bool has_begun_ = false;
    bool is_discovering_ = false;
    bool is_closing_ = false;
    timer discovery_timer_;
    timer certificate_timer_;
    timer withdrawal_timer_;
    std::set<member_key> leavers_;  // They have said farewell, and wait for a release.

    std::vector<drain_token> leaving_tokens_;
    timer leave_timer_;
    time_point leaving_end_ = time_point::max();

    std::pair<std::uint64_t, error_code> reported_;
};

}  // namespace isolates::detail
