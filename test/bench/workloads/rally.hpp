// The pingpong exchange, whichever interface carries it.
#pragma once

#include "workloads.hpp"

namespace workloads {

struct ping {
    i64 value;
};

struct pong {
    i64 value;
};

/// The server's side: answers i with i + 1.
struct answer_pings {
    iso::send_port<pong> client;

    void operator()(ping m) const { client.send(pong{m.value + 1}); }
};

/// The client's side: sends each answer back, until the answer is n.
struct return_pongs {
    iso::send_port<ping> server;
    i64 sum = 0;

    void operator()(pong m) {
        sum += m.value;
        if (m.value == n) {
            bench::done(sum);
        } else {
            server.send(ping{m.value});
        }
    }
};

}  // namespace workloads
