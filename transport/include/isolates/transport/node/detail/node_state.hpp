// A node shuts down in stages, so that the requests under way can still make calls of their own:
//
//   1. The node stops listening, and says farewell to its clusters, whose members stop sending.
//   2. Each link waits for the answers to the requests that it has by then. All stay open.
//   3. The links close.
//
// Without a grace period there is only the last.
#pragma once

#include <isolates/actors/services/detail/name_table.hpp>
#include <isolates/transport/links/detail/link_cell.hpp>
#include <isolates/transport/links/link.hpp>
#include <isolates/transport/node/detail/listener_cell.hpp>
#include <isolates/transport/node/detail/node_setup.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace isolates::detail {

/// A node's names, and the isolates that work for it. They keep the state alive until they end.
/// Every member may be called from any thread.
class node_state final : public link_host, public std::enable_shared_from_this<node_state> {
public:
    using published_ports = name_table<void, port_offer>;

    /// A port that has been unpublished, kept for the members of a cluster that have not heard yet.
    struct withdrawn_port : port_offer {
        time_point expiry;
    };

    using withdrawn_ports = name_table<void, withdrawn_port>;

    /// Begins the first stage of the shutdown for a service: a membership of a cluster.
    using leave_handler = std::function<void(time_point deadline, drain_token token)>;

    enum class role : std::uint8_t {
        listener,
        link,
        member_link,    ///< A link that a member of a cluster has dialled.
        loopback_link,  ///< The same if that is this node. The end that has dialled drains and
                        ///< closes it.
        service,
    };

    node_state(runtime_state& home, node_options const& options)
        : runtime(&home), setup(home, options) {}

    /// Returns what begins an operation, by `step(*this, argument, responder)`. The operation fails
    /// with any `system_error` that `step` throws.
    auto initiate(auto step, auto argument) {
        return [self = shared_from_this(), step, argument](completion_ptr waiting) {
            responder result = open_reply(*self->runtime, std::move(waiting));
            try {
                std::invoke(step, *self, argument, std::move(result));
            } catch (boost::system::system_error const& failed) {
                result.fail(failed.code());  // NOLINT(bugprone-use-after-move): not yet taken.
            }
        };
    }

    void listen(std::string const& url, responder&& result) {
        node_address const at = checked_address(url);
        auto open = [self = shared_from_this(), at] {
            return self->setup.net->listen(at, [self](stream_ptr caller, std::string const& from) {
                self->accept(std::move(caller), from, role::link);
            });
        };
        auto const listener = listener_cell::make(
            *runtime, at.url(), std::move(open),
            [self = shared_from_this()](isolate_cell& ended) { self->remove(ended, true); });

        bool const is_wanted = add({listener, role::listener});
        listener->start(std::move(result));
        if (!is_wanted) {
            close_worker({listener, role::listener}, {});
        }
    }

    void connect(std::string const& url, responder&& result) {
        node_address const to = checked_address(url);
        link_settings settings = setup.links;
        settings.dial = std::bind_front(&network::dial, setup.net, to);
        settings.reconnect = reconnect_policy::always;
        settings.own.wanted_name = to.name;
        settings.certified_name = to.name.empty() ? to.host : std::string();

        envelope_ptr handle = make_envelope<link>();
        auto const made = make_link("link to " + to.url(), std::move(settings));
        content_of<link>(*handle) = access::make<link>(made);
        handle->is_notice = true;
        start(*made, role::link, nullptr, std::move(result), std::move(handle));
    }

    /// The link ends at the greeting if the caller has one here already, which then takes over.
    ref<link_cell> accept(stream_ptr caller, std::string const& from, role kind) {
        link_settings settings = setup.links;
        settings.reconnect =
            kind != role::loopback_link ? reconnect_policy::if_resumable : reconnect_policy::never;
        auto made = make_link("link from " + from, std::move(settings));
        start(*made, kind, std::move(caller));
        return made;
    }

    /// Starts a link that dials. In the last stage of a shutdown, it is closing from the start.
    ref<link_cell> open_link(std::string name, link_settings settings) {
        auto made = make_link(std::move(name), std::move(settings));
        start(*made, role::link, nullptr);
        return made;
    }

    /// `on_leave` and later `begin_draining` are called inside `cell`, in any phase. The node then
    /// waits for `remove_service`. Returns false if the node is shutting down already.
    bool add_service(isolate_cell& cell, leave_handler on_leave) noexcept {
        return add({&cell, role::service, std::move(on_leave)});
    }

    void remove_service(isolate_cell& ended) noexcept {
        remove(ended, true);
        drop_unneeded_names();
    }

    /// Members of a cluster still reach the port for `peer_timeout`, by when they have all heard.
    bool unpublish(std::string_view name) {
        if (auto offer = names->find(name); offer && has_services()) {
            time_point const expiry = setup.links.peer_timeout.after(runtime->schedules->now());
            withdrawn_->remove(name);
            withdrawn_->add(std::string(name), {*offer, expiry});
            drop_unneeded_names();
        }
        return names->remove(name);
    }

    /// Releases the unpublished ports whose time is up. Returns when the next is due, if any is
    /// left.
    std::optional<time_point> forget_withdrawn(time_point now) {
        std::optional<time_point> next;
        for (std::string const& name : withdrawn_->all()) {
            if (auto const each = withdrawn_->find(name); each && each->expiry <= now) {
                withdrawn_->remove(name, each.get());
            } else if (each) {
                next = std::min(next.value_or(time_point::max()), each->expiry);
            }
        }
        return next;
    }

    void add_listener(send_port<link_notice> const& port) {
        listeners_for<link_notice> added = make_listener(port);
        std::lock_guard const lock(mutex_);
        listeners_.merge(std::move(added));
    }

    void remove_listener(any_sender const& port) noexcept {
        std::lock_guard const lock(mutex_);
        listeners_.remove(access::inside(port).get());
    }

    /// `waiter` is told when all links have ended.
    void close(duration grace, responder waiter = {}) {
        std::unique_lock lock(mutex_);
        is_shutting_down_.store(true, std::memory_order_relaxed);
        bool const has_workers = !workers_.empty();
        if (has_workers) {
            waiters_.push_back(std::exchange(waiter, {}));
        }
        lock.unlock();

        drop_unneeded_names();
        if (has_workers && !grace.is_zero()) {
            begin_leaving(grace.after(runtime->schedules->now()));
        } else {
            close_workers(time_point::min());
        }
        waiter.succeed();
    }

    ref<runtime_state> const runtime;
    node_setup const setup;
    std::shared_ptr<published_ports> const names = std::make_shared<published_ports>();

private:
    /// A peer's name is part of it, so that a certified node can't take over another's link.
    using caller_key = std::tuple<random_id, std::string>;

    struct worker {
        cell_ref cell;
        role kind;
        leave_handler on_leave{};
        caller_key caller{};  ///< Of a link that a peer has dialled.
    };

    bool is_shutting_down() const noexcept {
        return is_shutting_down_.load(std::memory_order_relaxed);
    }

    node_address checked_address(std::string const& url) const {
        if (is_shutting_down() || runtime->is_closed()) {
            throw_transport_error(transport_error::node_closed);
        }
        node_address address = node_address::parse(url);
        if (!address.is_unix() && !setup.has_credentials) {
            throw_transport_error(transport_error::no_credentials);
        }
        return address;
    }

    // Workers

    ref<link_cell> make_link(std::string name, link_settings settings) {
        return link_cell::make(*runtime, std::move(name), std::move(settings), shared_from_this());
    }

    void start(link_cell& made, role kind, stream_ptr caller, responder result = {},
               envelope_ptr on_success = nullptr) noexcept {
        bool const is_wanted = add({&made, kind});
        made.start(std::move(caller), std::move(result), std::move(on_success));
        if (!is_wanted) {
            std::unique_lock lock(mutex_);
            time_point const deadline = closing_deadline_.value_or(time_point::min());
            lock.unlock();
            made.close_by(deadline);
        }
    }

    /// Returns false if the shutdown has gone too far for `added`, or memory has run out.
    bool add(worker const& added) noexcept {
        try {
            std::lock_guard const lock(mutex_);
            workers_.emplace(added.cell->id(), added);
            services_ += added.kind == role::service ? 1U : 0U;
            return added.kind == role::link ? !closing_deadline_ : takes_more_locked(added.kind);
        } catch (std::bad_alloc const&) {
            return false;
        }
    }

    bool takes_more_locked(role kind) const noexcept {
        return kind == role::loopback_link ||
               (kind == role::member_link ? !closing_deadline_ : !is_shutting_down());
    }

    std::map<isolate_id, worker> all_workers() {
        std::lock_guard const lock(mutex_);
        return workers_;
    }

    bool has_services() noexcept {
        std::lock_guard const lock(mutex_);
        return services_ != 0;
    }

    /// Those that only members of a cluster could still reach.
    void drop_unneeded_names() noexcept {
        if (!has_services()) {
            withdrawn_->clear();
            if (is_shutting_down()) {
                names->clear();
            }
        }
    }

    // The stages of a shutdown

    template <class Stage>
    drain_token token_for(Stage next) {
        return {nullptr, [self = shared_from_this(), next](void const*) { next(*self); }};
    }

    void begin_leaving(time_point deadline) {
        drain_token const token =
            token_for([deadline](node_state& self) { self.await_answers(deadline); });
        for (auto const& [id, each] : all_workers()) {
            if (each.kind == role::listener) {
                close_worker(each, deadline);
            } else if (each.kind == role::service) {
                call_inside(*each.cell,
                            [on_leave = each.on_leave, deadline, kept = token]() mutable {
                                on_leave(deadline, std::move(kept));
                            });
            } else if (each.kind != role::loopback_link) {
                // From here on the link refuses new requests, or a member's link might never be
                // idle.
                link_of(each).drain(deadline, token);
            }
        }
    }

    void await_answers(time_point deadline) {
        drain_token const token =
            token_for([deadline](node_state& self) { self.close_workers(deadline); });
        for (auto const& [id, each] : all_workers()) {
            if (each.kind == role::link || each.kind == role::member_link) {
                link_of(each).drain(deadline, token);
            }
        }
    }

    void close_workers(time_point deadline) {
        {
            std::lock_guard const lock(mutex_);
            closing_deadline_ = std::min(closing_deadline_.value_or(deadline), deadline);
        }
        for (auto const& [id, each] : all_workers()) {
            close_worker(each, deadline);
        }
    }

    static link_cell& link_of(worker const& each) noexcept {
        return static_cast<link_cell&>(*each.cell);
    }

    static void close_worker(worker const& each, time_point deadline) noexcept {
        isolate_cell& cell = *each.cell;
        if (each.kind == role::listener) {
            call_inside(cell, [&cell] { cell.request_exit(exit_reason::normal); });
        } else if (each.kind == role::service) {
            call_inside(cell, [&cell] { cell.begin_draining(); });
        } else if (each.kind != role::loopback_link) {
            link_of(each).close_by(deadline);
        }
    }

    void remove(isolate_cell& ended, bool was_clean) noexcept {
        std::unique_lock lock(mutex_);
        auto const removed = workers_.extract(ended.id());
        if (auto const caller = removed ? callers_.find(removed.mapped().caller) : callers_.end();
            caller != callers_.end() && caller->second == ended.id()) {
            callers_.erase(caller);
        }
        services_ -= removed && removed.mapped().kind == role::service ? 1U : 0U;
        was_clean_ = was_clean_ && (was_clean || !is_shutting_down());
        if (!workers_.empty()) {
            return;
        }
        auto told = std::exchange(waiters_, {});
        error_code const outcome = code_of(was_clean_ ? no_error : error::timed_out);
        lock.unlock();

        for (responder& each : told) {
            outcome ? each.fail(outcome) : each.succeed();
        }
    }

    // What the links ask

    port_offer find_port(link_cell& asker, std::string_view name) override {
        if (name != directory_name) {
            auto const found = find_name(asker, name);
            return found ? *found : port_offer{};
        }
        using lookup = lookup_request<port_offer>;
        return offer_of(make_callback_port<lookup>(
            asker, [self = shared_from_this(), &asker](request<lookup> asked) {
                auto const found = self->find_name(asker, asked.message().name);
                auto const is_taken = [&](std::string const& type) { return found->find(type); };
                if (found && std::ranges::all_of(asked.message().types, is_taken)) {
                    asked.reply(*found);
                } else {
                    asked.fail(found ? error::unknown_message : error::unknown_name);
                }
            }));
    }

    /// A member chooses this node by what it has last heard, so it also finds withdrawn ports.
    std::shared_ptr<port_offer const> find_name(link_cell& asker, std::string_view name) {
        auto found = names->find(name);
        if (found && !is_shutting_down()) {
            return found;
        }
        std::unique_lock lock(mutex_);
        auto const known = workers_.find(asker.id());
        bool const is_member = known != workers_.end() && known->second.kind != role::link;
        lock.unlock();

        if (!is_member) {
            return nullptr;
        }
        return found ? found : withdrawn_->find(name);
    }

    cell_ref find_link(link_cell& fresh, hello const& peer) override {
        std::lock_guard const lock(mutex_);
        if (!takes_more_locked(workers_.at(fresh.id()).kind)) {
            throw_transport_error(transport_error::node_closed);
        }
        caller_key key(peer.link, peer.name);
        auto const [place, is_new] = callers_.try_emplace(key, fresh.id());
        if (!is_new) {
            return workers_.at(place->second).cell;
        }
        workers_.at(fresh.id()).caller = std::move(key);
        return nullptr;
    }

    bool on_notice(link_notice const& notice) noexcept override {
        try {
            std::unique_lock lock(mutex_);
            listeners_for<link_notice> const told = listeners_;
            lock.unlock();
            return told.tell(notice);
        } catch (std::bad_alloc const&) {
            return false;
        }
    }

    /// A caller that says nothing, such as a health check, is not worth a word. Nor is every
    /// attempt of one that keeps trying.
    void on_refused(link_cell& by, error_code const& why,
                    std::string const& details) noexcept override {
        time_point const now = by.schedules().now();
        std::unique_lock lock(mutex_);
        if (why.category() != transport_category() || is_shutting_down() || now < next_warning_) {
            return;
        }
        next_warning_ = now + std::chrono::seconds(1);
        lock.unlock();
        runtime->reports.report(diagnostic_kind::link, by.id(), [&] {
            return by.describe() + " could not connect: " + why.message() +
                   (details.empty() ? "" : " (" + details + ')');
        });
    }

    void on_end(link_cell& ended, bool was_clean) noexcept override { remove(ended, was_clean); }

    std::shared_ptr<withdrawn_ports> const withdrawn_ = std::make_shared<withdrawn_ports>();

    // Set under the mutex. Relaxed: a look without the mutex may as well have come a bit sooner.
    std::atomic<bool> is_shutting_down_{false};

    std::mutex mutex_;  // Guards all below.
    std::map<isolate_id, worker> workers_;
    std::size_t services_ = 0;
    std::map<caller_key, isolate_id> callers_;
    listeners_for<link_notice> listeners_;
    std::vector<responder> waiters_;
    time_point next_warning_ = time_point::min();
    std::optional<time_point> closing_deadline_;  // Empty before the last stage.
    bool was_clean_ = true;
};

}  // namespace isolates::detail
