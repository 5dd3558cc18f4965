// The parts of an entity's manager that depend on its class, and the set that spawns them.
#pragma once

#include <isolates/actors/entities/entity.hpp>
#include <isolates/actors/spawn/spawn_managed.hpp>

#include <any>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates::detail::hosting {

template <class A, class Port = port_of<A>>
class stored_entity_of;

template <class A, class... Ms>
class stored_entity_of<A, send_port<Ms...>> : public state_holder<typename A::state_type> {
public:
    using stored_entity_of::state_holder::state_holder;

protected:
    ~stored_entity_of() = default;

private:
    using list = typename A::messages;

    void handle_stored(stored::value const& message) final {
        if (!(try_handle_as<Ms>(message) || ...)) {
            throw std::runtime_error("it takes no message that is called \"" + message.type + '"');
        }
    }

    template <class M>
    bool try_handle_as([[maybe_unused]] stored::value const& message) {
        if constexpr (wire_message<M>) {
            if (message.type == wire::name_of<M>) {
                this->template handle<list>(from_stored<M>(message));
                return true;
            }
        }
        return false;
    }

    template <class M>
    static std::string encode_reply([[maybe_unused]] held_reply const& reply) {
        if constexpr (std::is_void_v<typename M::reply_type>) {
            return reply_to_stored<M>(nullptr);
        } else {
            return reply_to_stored<M>(reply.value<typename M::reply_type>());
        }
    }

    static reply_encoder encoder_of(auto const&) noexcept { return nullptr; }

    template <has_storable_reply M>
    static reply_encoder encoder_of(request<M> const&) noexcept {
        return &encode_reply<M>;
    }

    reply_encoder encoder_for(managed_mail const& mail) const final {
        reply_encoder found = nullptr;
        mail.visit<list>([&](auto const& content) { found = encoder_of(content); });
        return found;
    }

    static void answer(auto&, std::string const&) noexcept {}

    template <has_storable_reply M>
    static void answer(request<M>& repeat, std::string const& stored) {
        if constexpr (std::is_void_v<typename M::reply_type>) {
            reply_from_stored<M>(stored, nullptr) ? repeat.reply()
                                                  : repeat.fail(error::undecodable);
        } else {
            typename M::reply_type reply{};
            reply_from_stored<M>(stored, &reply) ? repeat.reply(std::move(reply))
                                                 : repeat.fail(error::undecodable);
        }
    }

    void repeat_reply(managed_mail& mail, std::string const& reply) final {
        mail.take<list>([&](auto& content) { answer(content, reply); });
    }
};

template <class A>
struct manager_base {
    using type = entity_base;
};

template <is_stored A>
struct manager_base<A> {
    using type = stored_entity_of<A>;
};

/// `Set` has the `arguments` that each `A` gets copies of.
template <class A, class Set>
class manager_of : public manager_base<A>::type {
    using base = typename manager_base<A>::type;
    using router_type = typename typed_set<port_of<A>>::router_type;

public:
    explicit manager_of(std::shared_ptr<entity_set> home) noexcept : base(std::move(home)) {}

    auto arguments() {
        return std::tuple_cat(std::tuple<entity<A>>(entity<A>(*this)),
                              static_cast<Set&>(this->set()).copy_arguments());
    }

protected:
    ~manager_of() = default;

private:
    void forward(managed_mail& mail, std::any const& router) final {
        auto const& target = std::any_cast<router_type const&>(router);
        bool const has_caller = mail.has_caller();
        mail.take<typename A::messages>(
            [&](auto& content) { pass_on(target, std::move(content), has_caller); });
    }

    /// Without a caller to tell of a failure, it goes as a plain message, whose loss is reported.
    template <class M>
    void pass_on(router_type const& target, request<M>&& asked, bool has_caller) {
        keyed<M> routed{std::string(this->key()), std::move(asked.message())};
        if (has_caller) {
            send_on(target, std::move(asked).with_message(std::move(routed)));
        } else {
            send_on(target, std::move(routed));
        }
    }

    template <class M>
    void pass_on(router_type const& target, M&& message, bool /*has_caller*/) {
        send_on(target, keyed<M>{std::string(this->key()), std::forward<M>(message)});
    }

    // NOLINTBEGIN(bugprone-use-after-move): a refusal leaves the message alone.
    template <class Routed>
    void send_on(router_type const& target, Routed routed) {
        boost::system::error_code const refusal = target.try_send(std::move(routed));
        if (refusal == error::full) {
            this->set_forwarding(true);
            target.async_send(std::move(routed), [this](boost::system::error_code failure) {
                this->set_forwarding(false);
                report_unsent(failure);
            });
        } else if constexpr (requires { routed.fail(refusal); }) {
            if (refusal && routed) {
                routed.fail(refusal);
            }
        } else {
            report_unsent(refusal);
        }
    }
    // NOLINTEND(bugprone-use-after-move)

    void report_unsent(boost::system::error_code why) const {
        if (why) {
            this->report(diagnostic_kind::link,
                         "could not pass a message on to its host: " + why.message());
        }
    }
};

template <class A, class... Args>
class set_of final : public typed_set<port_of<A>> {
public:
    template <class... Given>
    explicit set_of(entity_options const& options, Given&&... given)
        : typed_set<port_of<A>>(options), arguments_(std::forward<Given>(given)...) {}

    /// Several entities may call this at once, and none changes the originals.
    std::tuple<Args...> copy_arguments() const { return arguments_; }

private:
    std::pair<port_of<A>, managed_ref<entity_base>> spawn(std::string_view key) override {
        auto spawned = spawn_managed<A, manager_of<A, set_of>>(this->keeper, this->options_for(key),
                                                               this->shared_from_this());
        return {std::move(spawned.port), std::move(spawned.handle)};
    }

    std::tuple<Args...> const arguments_;
};

}  // namespace isolates::detail::hosting
