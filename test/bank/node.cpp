// One node of the bank that proof.py runs: isolates-bank-node NAME RELEASE FENCE NATS CONNINFO.
//
// FENCE is whole, writes_only or none. The node leaves when its input ends. It takes one command a
// line, and runs them concurrently. An ID of "-" stands for none.
//
//   TAG open ACCOUNT ID CENTS FIRST_FEE_IN_MS TRANSFER TO CENTS
//   TAG pay ACCOUNT ID TRANSFER TO CENTS
//   TAG balance ACCOUNT ID
//   TAG statement ACCOUNT ID
//
// It prints "TAG ok NUMBERS...", "TAG refused WHY" if the request is certain to have had no effect,
// or "TAG unknown WHY". It also prints "ready", and "members NAMES..." whenever those change.

#include "account.hpp"
#include "unfenced_store.hpp"

#include <isolates/postgres.hpp>
#include <isolates/transport/cluster.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/read_until.hpp>

#include <unistd.h>

#include <iostream>
#include <sstream>

namespace bank {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

constexpr auto no_throw = asio::as_tuple(asio::use_awaitable);

struct settings {
    std::string name;
    std::string fence;
    std::string broker;
    std::string conninfo;
};

std::istream& operator>>(std::istream& in, pay& order) {
    return in >> order.transfer >> order.to >> order.cents;
}

void print(position const& reply) {
    std::cout << reply.entries << ' ' << reply.cents << ' ' << reply.has_changed;
}

void print(ledger<2> const& reply) {
    std::cout << reply.cents << ' ' << reply.entries_since_upgrade;
    for (entry const& each : reply.journal) {
        std::cout << ' ' << each.transfer << ' ' << each.cents << ' ' << each.release;
    }
}

template <class Port>
void obey(Port const& port, std::string const& tag, std::string const& verb, std::istream& rest) {
    std::string id;
    rest >> id;
    iso::request_options options{.timeout = 10s};
    if (id != "-") {
        options.id = id;
    }

    auto const answer = [tag](boost::system::error_code failure, auto const& reply) {
        if (failure) {
            bool const is_certain =
                failure == iso::error::not_committed || failure == iso::error::load_failed;
            std::cout << tag << (is_certain ? " refused " : " unknown ") << failure.message();
        } else {
            std::cout << tag << " ok ";
            print(reply);
        }
        std::cout << '\n' << std::flush;
    };

    if (verb == "open") {
        open_account order;
        rest >> order.cents >> order.first_fee_in_ms >> order.fee;
        port.async_request(std::move(order), options, answer);
    } else if (verb == "pay") {
        pay order;
        rest >> order;
        port.async_request(std::move(order), options, answer);
    } else if (verb == "balance") {
        port.async_request(balance{}, options, answer);
    } else {
        port.async_request(statement{}, options, answer);
    }
}

std::shared_ptr<iso::entity_store> open_store(settings const& given) {
    auto real = iso::postgres_store(given.conninfo);
    if (given.fence == "whole") {
        return real;
    }
    using gap = unfenced_store::gap;
    return std::make_shared<unfenced_store>(real, given.fence == "none" ? gap::all : gap::reads);
}

template <int Release>
asio::awaitable<void> serve(settings given) {
    iso::node node{{.name = given.name, .key = "a key for this test only", .heartbeat = 150ms}};
    iso::cluster const cluster = co_await node.async_join_cluster(given.broker);

    // Entities retire often, so that loads meet the faults too.
    iso::entities<account<Release>> const accounts{{.name = "account",
                                                    .idle = 5s,
                                                    .store = open_store(given),
                                                    .cluster = cluster,
                                                    .scan_interval = 500ms}};

    auto const notices = iso::open_port<iso::member_notice>([cluster](iso::member_notice const&) {
        std::cout << "members";
        for (auto const& each : cluster.members()) {
            std::cout << ' ' << each.name;
        }
        std::cout << '\n' << std::flush;
    });
    cluster.add_member_listener(notices.sender());
    std::cout << "ready\n" << std::flush;

    asio::posix::stream_descriptor input(iso::this_isolate::executor(), STDIN_FILENO);
    for (std::string unread;;) {
        auto const [ended, size] =
            co_await asio::async_read_until(input, asio::dynamic_buffer(unread), '\n', no_throw);
        if (ended) {
            break;
        }
        std::istringstream line(unread.substr(0, size));
        unread.erase(0, size);

        std::string tag;
        std::string verb;
        std::string key;
        line >> tag >> verb >> key;
        obey(accounts[key], tag, verb, line);
    }

    co_await accounts.async_shutdown(30s);
    co_await node.async_shutdown(30s, no_throw);
    notices.close();
}

}  // namespace
}  // namespace bank

int main(int argc, char** argv) {
    if (argc != 6) {
        std::cerr << "usage: isolates-bank-node NAME RELEASE FENCE NATS CONNINFO\n";
        return 2;
    }

    try {
        isolates::run({.threads = 2},
                      std::string_view(argv[2]) == "1" ? bank::serve<1> : bank::serve<2>,
                      bank::settings{argv[1], argv[3], argv[4], argv[5]});
    } catch (std::exception const& failure) {
        std::cerr << "isolates-bank-node: " << failure.what() << '\n';
        return 1;
    }
}
