#pragma once

#include <isolates/transport/node/detail/network.hpp>
#include <isolates/transport/testing/detail/simulated_broker.hpp>
#include <isolates/transport/testing/detail/simulated_stream.hpp>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// Addresses, pipes and partitions. Used only on the simulation's one thread.
class simulated_network final : public network_source,
                                public std::enable_shared_from_this<simulated_network> {
public:
    std::shared_ptr<network> attach(std::string const& node, shared_keys keys) override {
        return std::make_shared<socket>(shared_from_this(), node, std::move(keys));
    }

    void partition(std::string const& a, std::string const& b) {
        partitions_.insert(std::minmax(a, b));
        update_pipes();
    }

    void heal() {
        partitions_.clear();
        update_pipes();
    }

    /// The two ends of a new pipe between the nodes of these names.
    std::pair<stream_ptr, stream_ptr> make_pipe(std::string const& a, std::string const& b) {
        auto const pipe = std::make_shared<simulated_pipe>();
        pipe->nodes = {a, b};
        pipe->bytes_sent = bytes_sent_;
        pipe->is_blocked = is_partitioned(a, b);
        if (pipes_.size() == pipes_.capacity()) {
            std::erase_if(pipes_, [](auto const& each) { return each.expired(); });
            pipes_.reserve(2 * pipes_.size());
        }
        pipes_.push_back(pipe);
        return {std::make_unique<simulated_stream>(pipe, 0),
                std::make_unique<simulated_stream>(pipe, 1)};
    }

    bool is_partitioned(std::string const& a, std::string const& b) const {
        return partitions_.contains(std::minmax(a, b));
    }

    std::uint64_t bytes_sent() const noexcept { return *bytes_sent_ + server.bytes_delivered(); }

    simulated_server server{[this](auto const& a, auto const& b) { return is_partitioned(a, b); }};

private:
    class socket;

    struct listening final : acceptor {
        ~listening() override { all->listeners_.erase(address); }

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
        socket(std::shared_ptr<simulated_network> all, std::string name, shared_keys keys)
            : all_(std::move(all)), name_(std::move(name)), keys_(std::move(keys)) {}

        std::unique_ptr<acceptor> listen(node_address const& at,
                                         accept_handler on_caller) override {
            note_use();
            node_address bound = at;
            while (!at.is_unix() && at.port == 0 &&
                   (bound.port == 0 || all_->listeners_.contains(bound.url()))) {
                bound.port = all_->next_port_++;
            }
            if (all_->listeners_.contains(bound.url())) {
                throw boost::system::system_error(boost::asio::error::address_in_use);
            }
            auto opened = std::make_unique<listening>();
            opened->all = all_;
            opened->node = this;
            opened->address = bound.url();
            opened->on_caller = std::move(on_caller);
            all_->listeners_.emplace(opened->address, opened.get());
            return opened;
        }

        stream_ptr dial(node_address const& to, std::size_t, which_key key) override {
            note_use();
            listening const& called = find_listener(to, keys_[key]);
            auto [ours, theirs] = all_->make_pipe(name_, called.node->name_);
            auto accept = [&called, from = name_, caller = std::move(theirs)]() mutable {
                called.on_caller(std::move(caller), from);
            };
            called.home->post(*make_event(std::move(accept)).release());
            return std::move(ours);
        }

        std::shared_ptr<broker> make_simulated_broker(scheduler& schedules) override {
            return std::make_shared<simulated_broker>(
                std::shared_ptr<simulated_server>(all_, &all_->server), schedules, name_);
        }

    private:
        /// Addresses change at once, and not through the simulation's queues.
        static void note_use() noexcept { current_cell->runtime().simulation->on_direct_effect(); }

        /// One that listens on all addresses of its host is found by the port alone.
        listening const& find_listener(node_address to, std::string const& key) const {
            auto found = all_->listeners_.find(to.url());
            for (char const* const anywhere : {"0.0.0.0", "::"}) {
                to.host = anywhere;
                found = found != all_->listeners_.end() ? found : all_->listeners_.find(to.url());
            }
            if (found == all_->listeners_.end()) {
                throw boost::system::system_error(boost::asio::error::connection_refused);
            }
            shared_keys const& accepted = found->second->node->keys_;
            if (!to.is_unix() && key != accepted.current && key != accepted.previous) {
                throw_transport_error(transport_error::not_authenticated);
            }
            return *found->second;
        }

        std::shared_ptr<simulated_network> all_;
        std::string name_;
        shared_keys keys_;
    };

    void update_pipes() {
        for (std::weak_ptr<simulated_pipe> const& each : pipes_) {
            if (auto const pipe = each.lock()) {
                pipe->is_blocked = is_partitioned(pipe->nodes[0], pipe->nodes[1]);
                pipe->carry();
            }
        }
    }

    std::map<std::string, listening const*> listeners_;
    std::vector<std::weak_ptr<simulated_pipe>> pipes_;
    std::set<std::pair<std::string, std::string>> partitions_;
    std::shared_ptr<std::uint64_t> bytes_sent_ = std::make_shared<std::uint64_t>(0);
    std::uint16_t next_port_ = 49'152;
};

}  // namespace isolates::detail
