// The parts of a set that depend on the types of its messages: its ports and its router.
#pragma once

#include <isolates/actors/entities/detail/entity_base.hpp>
#include <isolates/actors/entities/keyed.hpp>
#include <isolates/actors/spawn/actor_ref.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates::detail::hosting {

/// The port for all the types of `A`.
template <class A>
using port_of = std::remove_const_t<decltype(std::declval<actor_ref<A> const&>().port())>;

template <class Port>
class typed_set;

template <class... Ms>
class typed_set<send_port<Ms...>> : public entity_set {
public:
    using port_type = send_port<Ms...>;
    using router_type = send_port<keyed<Ms>...>;

    using entity_set::entity_set;

    port_type port(std::string_view key) {
        require_key(key);
        return visit_key(key, [](managed_ref<entity_base> const&) {});
    }

    void wake(std::string_view key) final {
        if (store_address == nullptr || key.size() > stored::max_key_size ||
            locate(key).where != entity_location::kind::here) {
            return;
        }
        managed_ref<entity_base> found;
        port_type reached =
            visit_key(key, [&](managed_ref<entity_base> const& row) { found = row; });
        if (found) {
            // The port keeps the isolate from ending before the call has arrived.
            found.post([kept = std::move(reached)](entity_base& entity) { entity.wake(); });
        }
    }

    /// Makes the port that all keys have once the set is closed.
    void make_closed_port() {
        auto [made, row] = spawn({});
        row.post([](entity_base& entity) { entity.end(); });
        closed_port_ = std::move(made);
    }

protected:
    virtual std::pair<port_type, managed_ref<entity_base>> spawn(std::string_view key) = 0;

private:
    /// Calls `note(row)` under the table's lock, unless the result is the closed port.
    template <class Note>
    port_type visit_key(std::string_view key, Note note) {
        auto const use = [&](managed_ref<entity_base> const& row) -> port_type {
            note(row);
            return row.template port<messages<Ms...>>();
        };
        return table.find_or(key, use, [&](auto insert) -> port_type {
            if (is_closed()) {
                return closed_port_;
            }
            auto [made, row] = spawn(key);
            note(row);
            insert(std::move(row));
            return std::move(made);
        });
    }

    port_type closed_port_;
};

/// Gives each `keyed` message to its entity. It never waits, so a full entity holds up no other.
template <class Port>
class router;

template <class... Ms>
class router<send_port<Ms...>> {
public:
    using messages = isolates::messages<keyed<Ms>...>;
    using set_type = typed_set<send_port<Ms...>>;

    /// `has_caller` is kept true while the message that is being handled has one.
    router(set_type* served, bool const* has_caller) noexcept
        : set_(*served), has_caller_(*has_caller) {}

    template <class M>
        requires(!request_message<M>)
    void operator()(keyed<M> routed) {
        send_or_report(std::move(routed));
    }

    template <class M>
    void operator()(request<keyed<M>> routed) {
        if (!has_caller_) {
            send_or_report(std::move(routed.message()));
            return;
        }
        if (routed.message().key.size() > stored::max_key_size) {
            routed.fail(error::too_large);
            return;
        }
        auto const target = set_.port(routed.message().key);
        M message = std::move(routed.message().message);
        request<M> passed = std::move(routed).with_message(std::move(message));

        // A refusal leaves it alone, unless it has been failed already.
        if (auto const refusal = target.try_send(std::move(passed));
            refusal && passed) {   // NOLINT(bugprone-use-after-move)
            passed.fail(refusal);  // NOLINT(bugprone-use-after-move)
        }
    }

private:
    /// For a message whose sender can't be told of a failure.
    template <class M>
    void send_or_report(keyed<M>&& routed) {
        auto const target = set_.port(routed.key);
        if (target.send_or_drop(std::move(routed.message)) == error::closed) {
            throw boost::system::system_error(error::closed, "a routed message");
        }
    }

    set_type& set_;
    bool const& has_caller_;
};

template <class Set>
class router_manager : public actor_manager {
public:
    explicit router_manager(std::shared_ptr<Set> served) noexcept : set_(std::move(served)) {}

    std::tuple<Set*, bool const*> arguments() const noexcept { return {set_.get(), &has_caller_}; }

private:
    void on_mail(managed_mail& mail) override { has_caller_ = mail.has_caller(); }
    void on_exit() noexcept override { set_.reset(); }

    std::shared_ptr<Set> set_;
    bool has_caller_ = false;
};

}  // namespace isolates::detail::hosting
