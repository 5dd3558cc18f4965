#pragma once

#include <isolates/actors/services/detail/name_table.hpp>
#include <isolates/transport/links/link.hpp>
#include <isolates/transport/node/detail/listener_cell.hpp>
#include <isolates/transport/node/detail/node_setup.hpp>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace isolates::detail {

/// A node's names, and the isolates that work for it. They keep it until the last has ended. Every
/// member may be called from any thread.
class node_state final : public link_host, public std::enable_shared_from_this<node_state> {
public:
    using published_ports = name_table<void, port_offer>;

    node_state(runtime_state& home, node_options const& options)
        : runtime(&home), setup(home, options) {}

    void listen(std::string const& url, responder result) {
        attempt(result, [&] {
            node_address const at = checked_address(url);
            auto open = [self = shared_from_this(), at] {
                return self->setup.reach->listen(
                    at, [self](stream_ptr caller, std::string const& from) {
                        self->accept(std::move(caller), from);
                    });
            };
            auto const listener = listener_cell::make(
                *runtime, at.url(), std::move(open),
                [self = shared_from_this()](isolate_cell& ended) { self->remove(ended, true); });

            bool const is_wanted = add(*listener, role::listener);
            listener->start(std::move(result));
            if (!is_wanted) {
                dismiss(*listener, role::listener, {});
            }
        });
    }

    void connect(std::string const& url, responder result) {
        attempt(result, [&] {
            node_address const to = checked_address(url);
            link_settings settings = setup.links;
            settings.after_loss = &call_for_ever;
            settings.own.wanted_name = to.name;
            settings.certified_name = to.name.empty() ? to.host : std::string();
            settings.dial = [reach = setup.reach, to](std::size_t count) {
                return reach->dial(to, count);
            };

            letter_ptr handle = make_letter<link>();
            auto const made = make_link("link to " + to.url(), std::move(settings));
            content_of<link>(*handle) = access::make<link>(made);
            handle->is_notice = true;
            start(*made, nullptr, std::move(result), std::move(handle));
        });
    }

    /// The link ends at the greeting if the caller has one here already, which then takes over.
    ref<link_cell> accept(stream_ptr caller, std::string const& from) {
        link_settings settings = setup.links;
        settings.after_loss = &await_caller;
        auto made = make_link("link from " + from, std::move(settings));
        start(*made, std::move(caller));
        return made;
    }

    /// Starts a link that dials. Once the node has closed, it closes at once.
    ref<link_cell> open_link(std::string name, link_settings settings) {
        auto made = make_link(std::move(name), std::move(settings));
        start(*made, nullptr);
        return made;
    }

    /// `service` has `begin_draining` called inside it when the node closes, which then waits for
    /// `remove_service`. Returns false if the node has closed already.
    bool add_service(isolate_cell& service) noexcept { return add(service, role::service); }

    void remove_service(isolate_cell& ended) noexcept { remove(ended, true); }

    void add_state_listener(send_port<link_notice> const& port) {
        std::lock_guard const lock(mutex_);
        listeners_.add(port);
    }

    /// Stops listening and closes each link. `waiter` is told when all have ended.
    void close(duration grace, responder waiter = {}) {
        std::unique_lock lock(mutex_);
        is_closed_ = true;
        auto const all = workers_;
        if (!all.empty()) {
            waiters_.push_back(std::exchange(waiter, {}));
        }
        lock.unlock();

        names->clear();
        for (auto const& [id, each] : all) {
            dismiss(*each.cell, each.does, grace);
        }
        waiter.succeed();
    }

    ref<runtime_state> const runtime;
    node_setup const setup;
    std::shared_ptr<published_ports> const names = std::make_shared<published_ports>();

private:
    enum class role { listener, link, service };

    /// A peer's name is part of it, so that a certified node can't take over another's link.
    using caller_key = std::tuple<random_id, std::string>;

    struct worker {
        cell_ref cell;
        role does;
        std::optional<caller_key> caller{};
    };

    template <class Step>
    void attempt(responder& result, Step step) {
        try {
            if (is_closed()) {
                throw_transport_error(transport_error::node_closed);
            }
            step();
        } catch (boost::system::system_error const& failed) {
            result.fail(failed.code());
        }
    }

    bool is_closed() {
        std::lock_guard const lock(mutex_);
        return is_closed_ || runtime->is_closed();
    }

    node_address checked_address(std::string const& url) const {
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

    void start(link_cell& made, stream_ptr caller, responder result = {},
               letter_ptr on_success = nullptr) noexcept {
        bool const is_wanted = add(made, role::link);
        made.start(std::move(caller), std::move(result), std::move(on_success));
        if (!is_wanted) {
            made.close();
        }
    }

    /// Returns false if the node has closed meanwhile, or memory has run out.
    bool add(isolate_cell& cell, role does) noexcept {
        try {
            std::lock_guard const lock(mutex_);
            workers_.emplace(cell.id(), worker{&cell, does});
            return !is_closed_;
        } catch (std::bad_alloc const&) {
            return false;
        }
    }

    static void dismiss(isolate_cell& cell, role does, duration grace) noexcept {
        if (does == role::link) {
            static_cast<link_cell&>(cell).close(grace);
        } else if (does == role::service) {
            call_inside(cell, [&cell] { cell.begin_draining(); });
        } else {
            call_inside(cell, [&cell] { cell.land(exit_reason::normal); });
        }
    }

    void remove(isolate_cell& ended, bool was_clean) noexcept {
        std::unique_lock lock(mutex_);
        auto const removed = workers_.extract(ended.id());
        if (removed && removed.mapped().caller) {
            callers_.erase(*removed.mapped().caller);
        }
        was_clean_ = was_clean_ && (was_clean || !is_closed_);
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

    // What its links ask

    port_offer find_port(link_cell& asker, std::string_view name) override {
        if (name != directory_name) {
            auto const found = names->find(name);
            return found ? *found : port_offer{};
        }
        using lookup = lookup_request<port_offer>;
        return offer_of(make_calling_port<lookup>(asker, [table = names](request<lookup> asked) {
            auto const found = table->find(asked.message().name);
            auto const is_taken = [&](std::string const& type) { return found->find(type); };
            if (found && std::ranges::all_of(asked.message().types, is_taken)) {
                asked.reply(*found);
            } else {
                asked.fail(found ? error::unknown_message : error::unknown_name);
            }
        }));
    }

    cell_ref find_link(link_cell& fresh, hello const& peer) override {
        std::lock_guard const lock(mutex_);
        if (is_closed_) {
            throw_transport_error(transport_error::node_closed);
        }
        caller_key key(peer.link, peer.name);
        auto const [place, is_new] = callers_.try_emplace(key, fresh.id());
        worker& server = workers_.at(place->second);
        if (is_new) {
            server.caller = std::move(key);
        }
        return server.cell;
    }

    bool on_notice(link_cell&, link_notice const& notice) noexcept override {
        std::unique_lock lock(mutex_);
        audience<link_notice> const told = listeners_;
        lock.unlock();
        return told.tell(notice);
    }

    /// A caller that says nothing, such as a health check, is not worth a word. Nor is every
    /// attempt of one that keeps trying.
    void on_refused(link_cell& by, error_code const& why) noexcept override {
        time_point const now = by.schedules().now();
        std::unique_lock lock(mutex_);
        if (why.category() != transport_category() || is_closed_ || now < next_complaint_) {
            return;
        }
        next_complaint_ = now + std::chrono::seconds(1);
        lock.unlock();
        runtime->reports.report(diagnostic_kind::link, by.id(), [&] {
            return by.describe() + " could not connect: " + why.message();
        });
    }

    void on_end(link_cell& ended, bool was_clean) noexcept override { remove(ended, was_clean); }

    std::mutex mutex_;  // Guards all below.
    std::map<isolate_id, worker> workers_;
    std::map<caller_key, isolate_id> callers_;
    audience<link_notice> listeners_;
    std::vector<responder> waiters_;
    time_point next_complaint_ = time_point::min();
    bool is_closed_ = false;
    bool was_clean_ = true;
};

}  // namespace isolates::detail
