// A broker in virtual time. Used only on the simulation's one thread.
#pragma once

#include <isolates/scheduler/scheduler.hpp>
#include <isolates/transport/cluster/cluster_error.hpp>
#include <isolates/transport/cluster/detail/broker.hpp>
#include <isolates/transport/testing/detail/node_location.hpp>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// Serves its clients from an alarm, as a real one's messages come from a thread.
class simulated_server final : alarm {
public:
    using route_test = std::function<bool(node_location const& from, node_location const& to)>;

    explicit simulated_server(route_test can_send) : can_send_(std::move(can_send)) {}

    void set_running(bool is_running) {
        if (std::exchange(is_running_, is_running) != is_running) {
            for (client& each : clients_) {
                tell_state(each);
            }
        }
    }

    std::uint64_t bytes_delivered() const noexcept { return bytes_delivered_; }

private:
    friend class simulated_broker;

    /// The default of a NATS server.
    static constexpr std::size_t largest_message = std::size_t{1} << 20U;

    struct client {
        node_location node;
        broker_listener* listener;  // Null once its broker has been joined.
        bool is_online = false;
        bool is_closed = false;  // It hears nothing after that.
    };

    void later(std::function<void()> task) {
        if (present_ != 0) {
            tasks_.push_back(std::move(task));
            scheduler_->arm(*this, scheduler_->now());
        }
    }

    void ring() noexcept override {
        while (!tasks_.empty()) {
            std::function<void()> const task = std::move(tasks_.front());
            tasks_.pop_front();
            task();
        }
    }

    void tell_state(client& told) const {
        if (told.listener == nullptr || told.is_closed || (told.is_online && is_running_)) {
            return;
        }
        bool const was_online = std::exchange(told.is_online, is_running_);
        if (is_running_) {
            told.listener->on_online(largest_message);
        } else {
            told.listener->on_offline(
                was_online ? cluster_error::server_lost : cluster_error::no_server, {});
        }
    }

    void deliver(client const& from, std::string const& subject, byte_span message) {
        for (client const* const to : subscribers_[subject]) {
            if (to->listener != nullptr && to->is_online && can_send_(from.node, to->node)) {
                bytes_delivered_ += message.size();
                to->listener->on_message(message);
            }
        }
    }

    route_test can_send_;
    scheduler* scheduler_ = nullptr;
    std::deque<client> clients_;
    std::size_t present_ = 0;  // The clients that still have a listener.
    std::map<std::string, std::vector<client*>> subscribers_;
    std::deque<std::function<void()>> tasks_;
    std::uint64_t bytes_delivered_ = 0;
    bool is_running_ = true;
};

class simulated_broker final : public broker {
public:
    simulated_broker(std::shared_ptr<simulated_server> server, scheduler& schedules,
                     node_location node)
        : server_(std::move(server)), scheduler_(schedules), node_(std::move(node)) {}

    void start(broker_listener& listener, std::vector<std::string> subjects) override {
        server_->scheduler_ = &scheduler_;
        own_ = &server_->clients_.emplace_back(simulated_server::client{node_, &listener});
        for (std::string const& each : subjects) {
            server_->subscribers_[each].push_back(own_);
        }
        ++server_->present_;
        server_->later([&server = *server_, own = own_] { server.tell_state(*own); });
    }

    void publish(std::string const& subject, byte_span message) noexcept override {
        if (own_ != nullptr && own_->is_online && own_->listener != nullptr) {
            server_->later([&server = *server_, own = own_, subject,
                            copy = std::vector(message.begin(), message.end())] {
                server.deliver(*own, subject, copy);
            });
        }
    }

    /// A simulated connection is never silent.
    void reconnect() noexcept override {}

    void close() noexcept override {
        server_->later([own = own_] {
            own->is_online = false;
            own->is_closed = true;
            if (own->listener != nullptr) {
                own->listener->on_closed();
            }
        });
    }

    void join() noexcept override {
        if (own_ != nullptr && std::exchange(own_->listener, nullptr) != nullptr &&
            --server_->present_ == 0) {
            scheduler_.disarm(*server_);
            server_->tasks_.clear();
        }
    }

private:
    std::shared_ptr<simulated_server> server_;
    scheduler& scheduler_;
    node_location node_;
    simulated_server::client* own_ = nullptr;  // Null before the start.
};

}  // namespace isolates::detail
