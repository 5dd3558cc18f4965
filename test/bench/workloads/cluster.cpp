// Two processes and a NATS server on loopback: a cluster, beside the bare C client.
//
//   cluster_stream, nats_stream    {int64, 32 bytes of text} one way; checksum: the sum received
//   cluster_request, nats_request  send i, get i + 1 back; checksum: the sum of the replies
//
// The bare client has the quicker of its settings for each: it buffers the stream, and sends each
// request and reply at once.

#include "../../cluster/nats_process.hpp"
#include "../bench.hpp"
#include "wire_messages.hpp"

#include <isolates/transport/cluster.hpp>

#include <nats/nats.h>

#include <cstring>

namespace {

namespace asio = boost::asio;
namespace iso = isolates;
using bench::i64;
using workloads::increment;
using workloads::item;

constexpr i64 warm_up_requests = 200;

bool is_stream() {
    return bench::workload.ends_with("_stream");
}

// The cluster

/// Answers an `increment` with its number plus one, plus the sum of the items so far.
struct adder {
    using messages = iso::messages<item, increment>;

    void operator()(item const& next) { sum += next.number; }
    i64 operator()(increment asked) const { return asked.number + 1 + sum; }

    i64 sum = 0;
};

iso::node make_node(std::string name) {
    return iso::node({.name = std::move(name), .key = "a key for the benchmark alone"});
}

asio::awaitable<void> serve_cluster(std::string url) {
    iso::node node = make_node("server");
    node.publish("adder", iso::spawn_actor<adder>());
    co_await node.async_join_cluster(url);

    iso::receive_port<int> never;
    co_await never.async_receive();
}

asio::awaitable<void> use_cluster(std::string url) {
    iso::node node = make_node("client");
    iso::cluster const cluster = co_await node.async_join_cluster(url);
    iso::receive_port<iso::member_notice> notices;
    cluster.add_member_listener(notices.sender());
    while (cluster.members().size() < 2) {
        co_await notices.async_receive();
    }

    auto const port = cluster.named_port<item, increment>("adder");
    for (i64 i = 0; i < warm_up_requests; ++i) {
        co_await port.async_request(increment{i});
    }

    bench::start();
    i64 sum = 0;
    if (is_stream()) {
        for (i64 i = 1; i <= bench::n; ++i) {
            item next{i, std::string(bench::text_size, 'x')};
            if (port.try_send(std::move(next))) {
                co_await port.async_send(iso::moved(next));  // A refusal has left it alone.
            }
        }
        sum = co_await port.async_request(increment{-1});
    } else {
        for (i64 i = 0; i < bench::n; ++i) {
            sum += co_await port.async_request(increment{i});
        }
    }
    bench::done(sum);
}

// The bare client

/// An `increment` is the number alone.
struct bare_item {
    i64 number = 0;
    char text[bench::text_size] = {};
};

void check(natsStatus status) {
    if (status != NATS_OK) {
        bench::fail(1, natsStatus_GetText(status));
    }
}

natsConnection* connect(std::string const& url) {
    natsOptions* options = nullptr;
    natsConnection* connection = nullptr;
    check(natsOptions_Create(&options));
    check(natsOptions_SetURL(options, url.c_str()));
    check(natsOptions_SetSendAsap(options, !is_stream()));
    check(natsConnection_Connect(&connection, options));
    return connection;
}

i64 number_in(natsMsg* message) {
    i64 number = 0;
    std::memcpy(&number, natsMsg_GetData(message), sizeof number);
    return number;
}

void serve_bare(std::string const& url) {
    auto const on_message = [](natsConnection* connection, natsSubscription*, natsMsg* message,
                               void* total) {
        i64& sum = *static_cast<i64*>(total);
        if (char const* const reply_to = natsMsg_GetReply(message)) {
            i64 const reply = number_in(message) + 1 + sum;
            check(natsConnection_Publish(connection, reply_to, &reply, sizeof reply));
        } else {
            sum += number_in(message);
        }
        natsMsg_Destroy(message);
    };

    i64 sum = 0;
    natsSubscription* subscription = nullptr;
    check(natsConnection_Subscribe(&subscription, connect(url), "adder", on_message, &sum));
    check(natsSubscription_SetPendingLimits(subscription, -1, -1));
    ::pause();
}

void use_bare(std::string const& url) {
    natsConnection* const connection = connect(url);
    auto const ask = [&](i64 number) {
        constexpr std::int64_t timeout_ms = 30'000;
        natsMsg* reply = nullptr;
        natsStatus status = NATS_NO_RESPONDERS;
        while (status == NATS_NO_RESPONDERS) {  // The other process is still starting.
            status = natsConnection_Request(&reply, connection, "adder", &number, sizeof number,
                                            timeout_ms);
        }
        check(status);
        number = number_in(reply);
        natsMsg_Destroy(reply);
        return number;
    };
    for (i64 i = 0; i < warm_up_requests; ++i) {
        ask(i);
    }

    bench::start();
    i64 sum = 0;
    if (is_stream()) {
        for (bare_item next{1}; next.number <= bench::n; ++next.number) {
            check(natsConnection_Publish(connection, "adder", &next, sizeof next));
        }
        sum = ask(-1);
    } else {
        for (i64 i = 0; i < bench::n; ++i) {
            sum += ask(i);
        }
    }
    bench::done(sum);
}

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line("isolates", argc, argv);
    bool const is_bare = bench::workload.starts_with("nats_");
    if ((!is_bare && !bench::workload.starts_with("cluster_")) ||
        (!is_stream() && !bench::workload.ends_with("_request"))) {
        bench::fail(2, "unknown workload: " + bench::workload);
    }
    bench::set_size(is_stream() ? 2e6 : 1e4);
    bench::expect(bench::n, bench::triangle(bench::n));

    harness::nats_process const server;
    bool const serves = iso::detail::checked_call(::fork(), "fork") == 0;
    if (serves) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    }

    if (is_bare) {
        (serves ? serve_bare : use_bare)(server.url());
    } else {
        iso::run({.threads = static_cast<std::size_t>(bench::threads)},
                 serves ? serve_cluster : use_cluster, server.url());
    }
}
