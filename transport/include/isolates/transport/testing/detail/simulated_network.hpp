#pragma once

#include <isolates/transport/node/detail/network.hpp>
#include <isolates/transport/testing/detail/node_location.hpp>
#include <isolates/transport/testing/detail/simulated_broker.hpp>
#include <isolates/transport/testing/detail/simulated_stream.hpp>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// The addresses of nodes, and the pipes between them. Used only on the simulation's one thread.
class simulated_network final : public network_source,
                                public std::enable_shared_from_this<simulated_network>,
                                network_listener {
public:
    static simulated_network& of(runtime_state& runtime) {
        auto& all = static_cast<simulated_network&>(
            *runtime.services.use<network_source, simulated_network>());
        if (!all.machines_) {
            all.machines_ = machine_table::of(runtime);
            all.machines_->add_listener(all);
        }
        return all;
    }

    simulated_network() = default;
    simulated_network(simulated_network const&) = delete;
    simulated_network& operator=(simulated_network const&) = delete;

    ~simulated_network() override {
        if (machines_) {
            machines_->remove_listener(*this);
        }
    }

    std::shared_ptr<network> attach(std::string const& node, shared_keys keys) override {
        machine const& host = machines_->current();
        return std::make_shared<socket>(shared_from_this(),
                                        node_location{node, &host, host.crashes}, std::move(keys));
    }

    /// The two ends of a new pipe between these nodes.
    std::pair<stream_ptr, stream_ptr> make_pipe(node_location const& a, node_location const& b) {
        auto const pipe = std::make_shared<simulated_pipe>(simulated_pipe{{a, b}, bytes_sent_});
        pipe->find_routes(*machines_);
        if (pipes_.size() == pipes_.capacity()) {
            std::erase_if(pipes_, [](auto const& each) { return each.expired(); });
            pipes_.reserve(2 * pipes_.size());
        }
        pipes_.push_back(pipe);
        return ends_of(pipe);
    }

    std::uint64_t bytes_sent() const noexcept { return *bytes_sent_ + server.bytes_delivered(); }

    simulated_server server{[this](node_location const& from, node_location const& to) {
        return from.can_send_to(to, *machines_);
    }};

private:
    class socket;

    struct listening final : acceptor {
        ~listening() override { std::erase(all->listeners_, this); }

        std::optional<std::string> open() override { return address; }

        std::shared_ptr<simulated_network> all;
        socket const* node = nullptr;
        std::string address;
        cell_ref home{current_cell};
        network::accept_handler on_caller;
    };

    /// One node's view of the network.
    class socket final : public network {
    public:
        socket(std::shared_ptr<simulated_network> all, node_location place, shared_keys keys)
            : all_(std::move(all)), place_(std::move(place)), keys_(std::move(keys)) {}

        std::unique_ptr<acceptor> listen(node_address const& at,
                                         accept_handler on_caller) override {
            note_use();
            node_address bound = at;
            while (!at.is_unix() && at.port == 0 &&
                   (bound.port == 0 || listener_at(bound, place_.host) != nullptr)) {
                bound.port = all_->next_port_++;
            }
            if (listener_at(bound, place_.host) != nullptr) {
                throw boost::system::system_error(boost::asio::error::address_in_use);
            }
            auto opened = std::make_unique<listening>();
            opened->all = all_;
            opened->node = this;
            opened->address = bound.url();
            opened->on_caller = std::move(on_caller);
            all_->listeners_.push_back(opened.get());
            return opened;
        }

        stream_ptr dial(node_address const& to, std::size_t, which_key key) override {
            note_use();
            machine const* const host = to.is_unix() ? place_.host : all_->machines_->find(to.host);
            listening const* const called = find_listener(to, host);
            if (called == nullptr) {
                if (host == nullptr || all_->machines_->can_reach(*place_.host, *host)) {
                    throw boost::system::system_error(boost::asio::error::connection_refused);
                }
                return all_->make_pipe(place_, node_location::unreachable(*host)).first;
            }
            shared_keys const& accepted = called->node->keys_;
            if (!to.is_unix() && keys_[key] != accepted.current &&
                keys_[key] != accepted.previous) {
                throw_transport_error(transport_error::not_authenticated);
            }

            auto [ours, theirs] = all_->make_pipe(place_, called->node->place_);
            auto accept = [called, from = place_.node, caller = std::move(theirs)]() mutable {
                called->on_caller(std::move(caller), from);
            };
            called->home->post(*make_event(std::move(accept)).release());
            return std::move(ours);
        }

        std::shared_ptr<broker> make_simulated_broker(scheduler& schedules) override {
            return std::make_shared<simulated_broker>(
                std::shared_ptr<simulated_server>(all_, &all_->server), schedules, place_);
        }

    private:
        /// Addresses change at once, and not through the simulation's queues.
        static void note_use() noexcept { current_cell->runtime().simulation->on_direct_effect(); }

        /// Null if there is none. A null `host` stands for any.
        listening const* listener_at(node_address const& at, machine const* host) const {
            std::string const url = at.url();
            auto const found = std::ranges::find_if(all_->listeners_, [&](listening const* each) {
                node_location const& place = each->node->place_;
                return each->address == url && !place.has_crashed() &&
                       (host == nullptr || place.host == host);
            });
            return found != all_->listeners_.end() ? *found : nullptr;
        }

        /// A machine's name and its address lead to the same listeners. One that listens on all
        /// addresses of its host is found by the port alone.
        listening const* find_listener(node_address to, machine const* host) const {
            std::vector<std::string> spellings{to.host};
            if (host != nullptr &&
                (to.host == host->name || to.host == host->address.to_string())) {
                spellings = {host->name, host->address.to_string()};
            }
            spellings.insert(spellings.end(), {"0.0.0.0", "::"});

            for (std::string const& each : spellings) {
                to.host = each;
                if (listening const* const found = listener_at(to, host)) {
                    return found;
                }
            }
            return nullptr;
        }

        std::shared_ptr<simulated_network> all_;
        node_location place_;
        shared_keys keys_;
    };

    void on_routes_changed() override {
        for (std::weak_ptr<simulated_pipe> const& each : pipes_) {
            if (auto const pipe = each.lock()) {
                pipe->find_routes(*machines_);
            }
        }
    }

    std::shared_ptr<machine_table> machines_;
    std::vector<listening const*> listeners_;
    std::vector<std::weak_ptr<simulated_pipe>> pipes_;
    std::shared_ptr<std::uint64_t> bytes_sent_ = std::make_shared<std::uint64_t>(0);
    std::uint16_t next_port_ = 49'152;
};

}  // namespace isolates::detail
