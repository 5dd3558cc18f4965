// The broker on NATS: one thread that connects to one server after another, and reads from it.
//
// Waking a thread is most of what a message costs, so whoever publishes writes to the socket
// itself. With TLS to the server libnats may wait there, and so then the messages are left to the
// thread.
#pragma once

#include <isolates/scheduler/thread_hooks.hpp>
#include <isolates/transport/cluster/detail/broker.hpp>
#include <isolates/transport/cluster/nats/detail/nats_connection.hpp>
#include <isolates/transport/streams/detail/host_lookup.hpp>
#include <isolates/transport/streams/detail/system.hpp>

#include <poll.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace isolates::detail {

class nats_broker final : public broker {
public:
    nats_broker(std::vector<nats_server> servers, cluster_options options, std::string client,
                thread_hooks hooks)
        : options_(std::move(options)),
          client_(std::move(client)),
          hooks_(std::move(hooks)),
          given_(std::move(servers)) {}

    nats_broker(nats_broker const&) = delete;
    nats_broker& operator=(nats_broker const&) = delete;
    ~nats_broker() override { join(); }

    void start(broker_listener& listener, std::vector<std::string> subjects) override {
        listener_ = &listener;
        subjects_ = std::move(subjects);
        thread_ = std::thread([this] { run_thread("iso-nats", hooks_, [this] { run(); }); });
    }

    void publish(std::string const& subject, byte_span message) noexcept override {
        std::lock_guard const lock(mutex_);
        if (direct_ != nullptr) {
            bool const was_backed_up = direct_->has_output();
            direct_->publish(subject, message);
            if (!was_backed_up) {
                direct_->write();
            }
            if ((!was_backed_up && direct_->has_output()) || !direct_->is_open()) {
                wake();
            }
        } else if (socket_) {
            queue_locked(subject, message);
        }
    }

    void reconnect() noexcept override {
        std::lock_guard const lock(mutex_);
        if (socket_) {
            ::shutdown(socket_.get(), SHUT_RDWR);
        }
    }

    void close() noexcept override {
        {
            std::lock_guard const lock(mutex_);
            is_closing_ = true;
        }
        reconnect();
        wake();
    }

    /// An attempt to connect can't be interrupted, and waits two seconds at most for each step.
    void join() noexcept override {
        if (thread_.joinable()) {
            close();
            thread_.join();
            hooks_ = {};
        }
    }

private:
    using milliseconds = std::chrono::milliseconds;

    struct queued_message {
        std::string subject;
        std::vector<std::byte> bytes;
    };

    static constexpr milliseconds shortest_backoff{20};
    static constexpr milliseconds longest_backoff{1000};

    void run() noexcept {
        for (milliseconds backoff = shortest_backoff; !is_closing();) {
            auto const began = std::chrono::steady_clock::now();
            try {
                nats_failure const ending = serve_any_server();
                listener_->on_offline(ending.code, ending.details);
            } catch (std::exception const&) {
                listener_->on_offline(cluster_error::server_lost, {});
            }

            // Clients that were lost together don't all call again together.
            bool const has_lasted = std::chrono::steady_clock::now() - began > longest_backoff;
            backoff = has_lasted ? shortest_backoff : std::min(2 * backoff, longest_backoff);
            std::uniform_int_distribution<milliseconds::rep> spread(backoff.count() / 2,
                                                                    backoff.count());
            wait_for({-1, 0, 0}, is_closing() ? 0 : static_cast<int>(spread(random_)));
        }
        lookups_.clear();
        listener_->on_closed();
    }

    /// Returns why the connection has ended, or the most telling reason why there was none.
    nats_failure serve_any_server() {
        nats_failure reason{cluster_error::no_server, {}};
        std::vector<nats_server*> untried = servers_to_try();
        while (nats_server* const next = take_looked_up(untried)) {
            auto const found = lookups_.extract(next->host).mapped().outcome();
            last_place_ = next->place();
            if (found->failure && reason.code == cluster_error::no_server) {
                reason.details = last_place_ + ": " + found->failure.message();
            }

            auto addresses = found->addresses;
            std::ranges::shuffle(addresses, random_);
            for (boost::asio::ip::address const& each : addresses) {
                try {
                    if (!is_closing()) {
                        return serve(*connect(*next, each));
                    }
                } catch (nats_failure const& failed) {
                    reason = reason.code == cluster_error::no_server ? failed : reason;
                }
            }
        }
        return reason;
    }

    /// The first server whose host has been looked up, so that a slow name holds up no other. Null
    /// if there is none. Only a join that would fail waits long; any other round leaves the slow
    /// ones to a later round, and tries the rest again meanwhile.
    nats_server* take_looked_up(std::vector<nats_server*>& untried) {
        auto const is_looked_up = [this](nats_server const* each) {
            auto const lookup = lookups_.try_emplace(each->host, each->host, [this] { wake(); });
            return lookup.first->second.outcome() != nullptr;
        };
        bool const is_last_round = !has_connected_ && !options_.waits_for_server;
        auto const end = std::chrono::steady_clock::now() + longest_backoff;
        while (!untried.empty() && !is_closing()) {
            if (auto const found = std::ranges::find_if(untried, is_looked_up);
                found != untried.end()) {
                nats_server* const taken = *found;
                untried.erase(found);
                return taken;
            }
            if (!is_last_round && std::chrono::steady_clock::now() >= end) {
                break;
            }
            wait_for({-1, 0, 0}, static_cast<int>(longest_backoff.count()));
        }
        return nullptr;
    }

    /// In random order, as the official clients do it, but the one that has just failed is last.
    std::vector<nats_server*> servers_to_try() {
        std::vector<nats_server*> all;
        for (std::vector<nats_server>* const list : {&given_, &discovered_}) {
            for (nats_server& each : *list) {
                all.push_back(&each);
            }
        }
        std::ranges::shuffle(all, random_);
        std::ranges::partition(all,
                               [&](nats_server* each) { return each->place() != last_place_; });
        return all;
    }

    std::unique_ptr<nats_connection> connect(nats_server& server,
                                             boost::asio::ip::address const& address) const {
        constexpr int most_attempts = 5;
        for (int attempt = 1;; ++attempt) {
            try {
                return std::make_unique<nats_connection>(server, address, options_, client_,
                                                         subjects_);
            } catch (nats_failure const& failed) {
                bool const turns_to_tls = failed.code == cluster_error::tls_failed &&
                                          !std::exchange(server.uses_tls, true);
                if (!turns_to_tls && (!failed.is_transient || attempt >= most_attempts)) {
                    throw;
                }
            }
        }
    }

    nats_failure serve(nats_connection& connection) {
        // The library closes its descriptor when it likes, so ours is a copy.
        descriptor copy(checked_call(::fcntl(connection.socket(), F_DUPFD_CLOEXEC, 0), "fcntl"));
        int const socket = copy.get();
        has_connected_ = true;
        lookups_.clear();  // They would be stale by the next time.
        largest_message_ = connection.largest_message();
        {
            std::shared_ptr<void> const withdrawal(nullptr, [this](void*) { go_offline(); });
            go_online(connection, std::move(copy));
            listener_->on_online(largest_message_);
            while (std::optional<short> const awaited = flush(connection)) {
                if (wait_for({socket, *awaited, 0}, -1)) {
                    read(connection);
                }
            }
        }
        if (auto told = connection.discovered_servers(); !told.empty()) {
            discovered_ = std::move(told);
        }
        return connection.why_closed();
    }

    void go_online(nats_connection& connection, descriptor socket) noexcept {
        std::lock_guard const lock(mutex_);
        socket_ = std::move(socket);
        direct_ = connection.may_block() ? nullptr : &connection;
    }

    void go_offline() noexcept {
        std::lock_guard const lock(mutex_);
        ::shutdown(socket_.get(), SHUT_RDWR);
        socket_ = {};
        direct_ = nullptr;
        queue_.clear();
    }

    /// Writes what it can. Returns what to wait for next, or nothing if the connection is over.
    std::optional<short> flush(nats_connection& connection) {
        std::unique_lock lock(mutex_);
        if (is_closing_) {
            return std::nullopt;
        }
        std::vector<queued_message> const queued = std::exchange(queue_, {});
        if (connection.may_block()) {
            lock.unlock();
        }
        for (queued_message const& each : queued) {
            connection.publish(each.subject, each.bytes);
        }
        connection.write();
        short const awaited = connection.has_output() ? POLLIN | POLLOUT : POLLIN;
        return connection.is_open() ? std::optional(awaited) : std::nullopt;
    }

    void read(nats_connection& connection) {
        std::vector<nats_message> arrived;
        std::size_t limit = 0;
        {
            std::unique_lock lock(mutex_, std::defer_lock);
            if (!connection.may_block()) {
                lock.lock();
            }
            connection.read(arrived);
            limit = connection.largest_message();
        }
        if (std::exchange(largest_message_, limit) != limit) {
            listener_->on_online(limit);
        }
        for (nats_message const& each : arrived) {
            listener_->on_message(bytes_of(each));
        }
    }

    void queue_locked(std::string const& subject, byte_span message) noexcept {
        try {
            queue_.push_back({subject, {message.begin(), message.end()}});
            if (queue_.size() == 1) {
                wake();
            }
        } catch (std::bad_alloc const&) {  // The message is lost, as any may be.
        }
    }

    bool is_closing() noexcept {
        std::lock_guard const lock(mutex_);
        return is_closing_;
    }

    void wake() const noexcept { ::send(wakeup_sockets_.second.get(), "", 1, MSG_NOSIGNAL); }

    /// Also ends at a `wake`. Returns whether the socket has something to read, or has failed.
    bool wait_for(pollfd socket, int timeout_ms) const noexcept {
        std::array<pollfd, 2> awaited{socket, {wakeup_sockets_.first.get(), POLLIN, 0}};
        ::poll(awaited.data(), awaited.size(), timeout_ms);
        if (awaited[1].revents != 0) {
            std::array<char, 256> drained{};
            ::recv(wakeup_sockets_.first.get(), drained.data(), drained.size(), 0);
        }
        return (awaited[0].revents & ~POLLOUT) != 0;
    }

    cluster_options const options_;
    std::string const client_;
    std::pair<descriptor, descriptor> const wakeup_sockets_ = open_socket_pair();
    thread_hooks hooks_;
    std::thread thread_;

    // The thread's own.
    broker_listener* listener_ = nullptr;
    std::vector<std::string> subjects_;
    std::vector<nats_server> given_;
    std::vector<nats_server> discovered_;
    std::map<std::string, host_lookup> lookups_;
    std::string last_place_;
    std::size_t largest_message_ = 0;
    bool has_connected_ = false;
    std::minstd_rand random_{std::random_device()()};

    std::mutex mutex_;                   // Guards all below.
    descriptor socket_;                  // Empty while there is no connection.
    nats_connection* direct_ = nullptr;  // The connection, if any thread may use it.
    std::vector<queued_message> queue_;  // Otherwise, what the thread is to publish.
    bool is_closing_ = false;
};

}  // namespace isolates::detail
