// A broker in virtual time. It is used on the simulation's one thread.
#pragma once

#include <isolates/scheduler/scheduler.hpp>
#include <isolates/transport/cluster/cluster_error.hpp>
#include <isolates/transport/cluster/detail/broker.hpp>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// The server. It serves its clients from an alarm, as a real one's messages come from a thread.
class simulated_server final : alarm {
public:
    using partition_test = std::function<bool(std::string const&, std::string const&)>;

    explicit simulated_server(partition_test is_partitioned)
        : is_partitioned_(std::move(is_partitioned)) {}

    /// Returns the client's number.
    std::size_t add(scheduler& schedules, std::string name, broker_listener& listener,
                    std::vector<std::string> const& subjects) {
        scheduler_ = &schedules;
        std::size_t const number = clients_.size();
        clients_.push_back({std::move(name), &listener});
        for (std::string const& each : subjects) {
            subscribers_[each].push_back(number);
        }
        ++present_;
        later([this, number] { tell_state(clients_[number]); });
        return number;
    }

    void publish(std::size_t from, std::string const& subject, byte_span message) {
        if (clients_[from].is_online && clients_[from].listener != nullptr) {
            later([this, from, subject, copy = std::vector(message.begin(), message.end())] {
                deliver(clients_[from], subject, copy);
            });
        }
    }

    void close(std::size_t number) {
        later([this, number] {
            if (broker_listener* const listener = clients_[number].listener) {
                listener->on_closed();
            }
        });
    }

    void remove(std::size_t number) noexcept {
        if (std::exchange(clients_[number].listener, nullptr) != nullptr && --present_ == 0) {
            scheduler_->disarm(*this);
            tasks_.clear();
        }
    }

    void set_running(bool is_running) {
        if (std::exchange(is_running_, is_running) != is_running) {
            for (client& each : clients_) {
                tell_state(each);
            }
        }
    }

    std::uint64_t bytes_delivered() const noexcept { return bytes_delivered_; }

private:
    /// The default of a NATS server.
    static constexpr std::size_t largest_message = std::size_t{1} << 20U;

    struct client {
        std::string node;
        broker_listener* listener;
        bool is_online = false;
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
        if (told.listener == nullptr || (told.is_online && is_running_)) {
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
        for (std::size_t const number : subscribers_[subject]) {
            client const& to = clients_[number];
            if (to.listener != nullptr && to.is_online && !is_partitioned_(from.node, to.node)) {
                bytes_delivered_ += message.size();
                to.listener->on_message(message);
            }
        }
    }

    partition_test is_partitioned_;
    scheduler* scheduler_ = nullptr;
    std::deque<client> clients_;
    std::size_t present_ = 0;  // The clients that still have a listener.
    std::map<std::string, std::vector<std::size_t>> subscribers_;
    std::deque<std::function<void()>> tasks_;
    std::uint64_t bytes_delivered_ = 0;
    bool is_running_ = true;
};

class simulated_broker final : public broker {
public:
    simulated_broker(std::shared_ptr<simulated_server> server, scheduler& schedules,
                     std::string node)
        : server_(std::move(server)), scheduler_(schedules), node_(std::move(node)) {}

    void start(broker_listener& listener, std::vector<std::string> subjects) override {
        number_ = server_->add(scheduler_, node_, listener, subjects);
        has_started_ = true;
    }

    void publish(std::string const& subject, byte_span message) noexcept override {
        if (has_started_) {
            server_->publish(number_, subject, message);
        }
    }

    /// Its connections are never silent.
    void reconnect() noexcept override {}

    void close() noexcept override { server_->close(number_); }

    void join() noexcept override {
        if (has_started_) {
            server_->remove(number_);
        }
    }

private:
    std::shared_ptr<simulated_server> server_;
    scheduler& scheduler_;
    std::string node_;
    std::size_t number_ = 0;
    bool has_started_ = false;
};

}  // namespace isolates::detail
