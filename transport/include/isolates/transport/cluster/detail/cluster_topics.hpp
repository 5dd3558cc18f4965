// One node's part of a set of topics that spans a cluster.
//
// No publication passes through the cluster's isolate. A publisher sends it straight to the ports
// of the members that want it, and there the link's isolate publishes it to the local subscribers.
// All else is the business of `topic_peers`, inside the cluster's isolate.
#pragma once

#include <isolates/actors/patterns/topics.hpp>
#include <isolates/transport/cluster/detail/cluster_interface.hpp>
#include <isolates/transport/cluster/detail/topic_peers.hpp>
#include <isolates/transport/control/detail/callbacks.hpp>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace isolates::detail {

/// The service owns the `topic_peers`, so that handles which outlive the cluster don't keep it.
template <class M>
class cluster_topics final : public cluster_service {
public:
    cluster_topics(cluster_interface& home, member_settings const& self, std::string const& name)
        : home_(home), port_name_(topics_port_name(name, self.cluster_name, self.member_name)) {
        auto const routes = std::make_shared<route_table>();
        local_ = std::make_shared<local_table>(
            [to = inbox_] { to.post([](topic_peers<M>& peers) { peers.on_own_change(); }); });
        *inbox_.peers = peers_ = std::make_shared<topic_peers<M>>(home, self, name, local_, routes);

        using flush = patterns::topic_flush;
        bridge_ = std::make_shared<bridge>(
            routes, make_callback_port<flush>(home, [to = inbox_](request<flush> asked) {
                to.post([asked = std::move(asked)](topic_peers<M>& peers) mutable {
                    peers.on_flush(std::move(asked));
                });
            }));
    }

    topics<M> handle() const noexcept { return {local_, bridge_}; }

    std::vector<service_port> ports() override {
        auto receive = [here = topics<M>(local_, nullptr), to = inbox_]<class Mail>(Mail mail) {
            if constexpr (std::is_same_v<Mail, publication<M>>) {
                here.publish(mail.topic, std::move(mail.message));
            } else {
                to.post([asked = std::move(mail)](topic_peers<M>& peers) mutable {
                    peers.on_exchange(std::move(asked));
                });
            }
        };
        auto const port = make_callback_port<publication<M>, topic_exchange>(home_, receive);
        return {{port_name_, offer_of(port)}};
    }

    void start() override {
        home_.add_listener(
            make_callback_port<member_notice>(home_, [to = inbox_](member_notice notice) {
                to.post([notice = std::move(notice)](topic_peers<M>& peers) {
                    peers.on_member(notice);
                });
            }));
    }

private:
    using local_table = patterns::subscription_table<M>;
    using route_table = typename topic_peers<M>::route_table;

    /// The way to the `topic_peers` from any thread.
    struct inbox {
        /// Has `call` called with them, unless the cluster has ended.
        template <class Call>
        void post(Call call) const noexcept {
            call_inside(*home, [to = *this, call = std::move(call)]() mutable {
                if (auto const alive = to.peers->lock(); alive && to.home->is_live()) {
                    call(*alive);
                }
            });
        }

        cell_ref home;
        std::shared_ptr<std::weak_ptr<topic_peers<M>>> peers;  // Set once, before any call.
    };

    class bridge final : public patterns::topic_bridge<M> {
    public:
        using counts = typename patterns::topic_bridge<M>::counts;

        bridge(std::shared_ptr<route_table> routes, send_port<patterns::topic_flush> flush) noexcept
            : routes_(std::move(routes)), flush_(std::move(flush)) {}

        counts forward(std::string_view topic, M const& message) override {
            std::size_t missed = 0;
            std::size_t const sent = routes_->publish(
                topic,
                [&](auto const& send, bool) {
                    return send(publication<M>{std::string(topic), message});
                },
                [&](auto const&) { ++missed; });
            return {sent, missed};
        }

        send_port<patterns::topic_flush> flush_port() override { return flush_; }

    private:
        std::shared_ptr<route_table> routes_;
        send_port<patterns::topic_flush> flush_;
    };

    cluster_interface& home_;
    std::string const port_name_;
    inbox const inbox_{&home_, std::make_shared<std::weak_ptr<topic_peers<M>>>()};
    std::shared_ptr<local_table> local_;
    std::shared_ptr<topic_peers<M>> peers_;
    std::shared_ptr<bridge> bridge_;
};

template <class M>
topics<M> open_topics(cluster_interface& home, std::string const& name) {
    require_wire_message<M>();
    constexpr std::size_t longest_topics_name = 200;
    if (name.empty() || name.size() > longest_topics_name) {
        throw_usage_error("the name of a cluster's topics", "has 1 to 200 bytes");
    }
    auto const service = home.use_service("topics " + name, [&](member_settings const& self) {
        return std::make_shared<cluster_topics<M>>(home, self, name);
    });
    auto const* const found = dynamic_cast<cluster_topics<M> const*>(service.get());
    if (found == nullptr) {
        throw usage_error("the topics \"" + printable(name) +
                          "\" are in use on this node with another type of message");
    }
    return found->handle();
}

}  // namespace isolates::detail
