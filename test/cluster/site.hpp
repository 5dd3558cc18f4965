// A node in a runtime of its own, for tests with real NATS servers.
#pragma once

#include "members.hpp"

#include <algorithm>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace harness {

inline iso::node_options named(std::string name, iso::duration patience = 20s) {
    return {.name = std::move(name), .key = test_key, .heartbeat = 100ms, .patience = patience};
}

/// Is answered when so many members publish the name.
struct await_providers {
    using reply_type = void;

    std::string name{};
    long count = 0;
};

/// Is answered when a link has connected.
struct await_connection {
    using reply_type = void;
};

/// How many members have been lost, and how many have left.
struct departures {
    using reply_type = std::pair<long, long>;
};

/// Lets the test wait for what a node hears.
struct lookout {
    using messages = iso::messages<iso::member_notice, iso::link_notice, await_providers,
                                   await_connection, departures>;

    void operator()(iso::member_notice const& notice) {
        lost += notice.state == iso::member_state::lost ? 1 : 0;
        left += notice.state == iso::member_state::left ? 1 : 0;
        published[notice.who.name] = notice.state < iso::member_state::left
                                         ? notice.who.published
                                         : std::vector<std::string>();
        look();
    }

    void operator()(iso::link_notice const& notice) {
        if (notice.state == iso::link_state::connected && for_connection) {
            std::exchange(for_connection, std::nullopt)->reply();
        }
    }

    void operator()(iso::request<await_providers> asked) {
        for_providers = std::move(asked);
        look();
    }

    void operator()(iso::request<await_connection> asked) { for_connection = std::move(asked); }

    std::pair<long, long> operator()(departures) const { return {lost, left}; }

    void look() {
        auto const provides = [&](auto const& member) {
            return std::ranges::count(member.second, for_providers->message().name) != 0;
        };
        if (for_providers &&
            std::ranges::count_if(published, provides) == for_providers->message().count) {
            std::exchange(for_providers, std::nullopt)->reply();
        }
    }

    std::map<std::string, std::vector<std::string>> published;
    std::optional<iso::request<await_providers>> for_providers;
    std::optional<iso::request<await_connection>> for_connection;
    long lost = 0;
    long left = 0;
};

/// Blocks until a deferred operation has completed, and returns its error and its result.
template <class... Result, class Operation>
std::tuple<error_code, Result...> outcome_of(Operation operation) {
    auto const promise = std::make_shared<std::promise<std::tuple<error_code, Result...>>>();
    auto future = promise->get_future();
    std::move(operation)([promise](error_code const& failure, Result... result) {
        promise->set_value({failure, std::move(result)...});
    });
    return future.get();
}

inline iso::runtime_options logging_to(journal const& log) {
    return {.threads = 1, .max_threads = 1, .on_diagnostic = [log](iso::diagnostic const& said) {
                log.add(said.text);
            }};
}

/// A node with a runtime of its own, which publishes a `recorder` under the node's name.
struct site {
    explicit site(iso::node_options const& options) : node(rt, options) {
        node.publish(options.name, counter);
        node.add_state_listener(counter);
        node.add_state_listener(watch);
    }

    site(iso::node_options const& options, iso::cluster_options const& where) : site(options) {
        error_code const failure = join(where);
        REQUIRE_MESSAGE(!failure, failure.message(), ": ", log.text());
    }

    ~site() { CHECK(rt.shutdown(30s).killed.empty()); }

    error_code join(iso::cluster_options const& where) {
        auto const [failure, joined] = outcome_of<iso::cluster>(node.async_join_cluster(where));
        if (!failure) {
            cluster = joined;
            cluster.add_member_listener(watch);
        }
        return failure;
    }

    void await(std::string name, long providers = 1) const {
        watch.blocking_request(await_providers{std::move(name), providers});
    }

    /// Waits for a diagnostic, which the cluster's isolate makes in its own time.
    bool reports(std::string_view part) const {
        auto const deadline = std::chrono::steady_clock::now() + 60s;
        while (log.text().find(part) == std::string::npos) {
            if (std::chrono::steady_clock::now() > deadline) {
                return false;
            }
            counter.blocking_request(tally{});
        }
        return true;
    }

    /// Asks again and again, until there is an answer.
    template <class Request, class Reply = typename Request::reply_type>
    Reply insist(iso::send_port<Request> const& port, Request const& asked) const {
        for (int attempt = 0; attempt < 1000; ++attempt) {
            if (auto const [failure, reply] = outcome_of<Reply>(port.async_request(asked));
                !failure) {
                return reply;
            }
            outcome_of(watch.async_request(await_connection{}, 50ms));
        }
        throw std::runtime_error("there is no answer: " + log.text());
    }

    /// Asks the recorder of that node.
    record reach(std::string const& name) const {
        return insist(cluster.named_port<tally>(name), tally{});
    }

    journal log;
    iso::runtime rt{logging_to(log)};
    iso::actor_ref<recorder> counter = rt.spawn_actor<recorder>();
    iso::actor_ref<lookout> watch = rt.spawn_actor<lookout>();
    iso::node node;
    iso::cluster cluster;
};

}  // namespace harness
