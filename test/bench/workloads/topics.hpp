// The workloads of publishing, for topics.cpp and its peers.
//
//   publish_1, publish_1000              a number, to so many subscribers of one topic
//   publish_1_large, publish_1000_large  1 KiB, which the subscribers share
//
// An operation is one delivery. One actor publishes 1..n in bursts, and is two bursts ahead
// of the average subscriber, so nothing is missed. Checksum: the sum of all that is received.
#pragma once

#include "../bench.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>

namespace publishing {

using bench::i64;

constexpr i64 bursts_ahead = 2;

inline i64 subscribers;
inline i64 burst;

struct small_message {
    i64 value;
};

struct large_message {
    i64 value;
    std::array<std::byte, 1024 - sizeof(i64)> rest{};
};

/// Plans the workload, and returns whether its messages are large.
inline bool plan() {
    const std::string& name = bench::workload;
    const bool is_large = name == "publish_1_large" || name == "publish_1000_large";
    if (!is_large && name != "publish_1" && name != "publish_1000")
        bench::unsupported();

    subscribers = name.find("1000") == std::string::npos ? 1 : 1000;
    burst = subscribers == 1 ? 256 : 16;
    bench::set_size(5e6 / double(subscribers));
    bench::expect(subscribers * bench::n, subscribers * bench::triangle(bench::n), subscribers);
    return is_large;
}

/// A subscriber's state.
struct tally {
    /// Returns whether `value` ends a burst, which the publisher is to be told.
    bool add(i64 value) {
        sum += value;
        if (value == bench::n)
            bench::done(sum);
        if (value != burst_end)
            return false;
        burst_end += burst;
        return true;
    }

    i64 sum = 0;
    i64 burst_end = burst;
};

/// The publisher's state.
struct window {
    template <class Publish>
    void open(Publish publish) {
        bench::start();
        advance(bursts_ahead * burst, publish);
    }

    template <class Publish>
    void on_burst_received(Publish publish) {
        if (++receipts == subscribers) {
            receipts = 0;
            advance(burst, publish);
        }
    }

    template <class Publish>
    void advance(i64 count, Publish publish) {
        for (const i64 end = std::min(published + count, bench::n); published < end;)
            publish(++published);
    }

    i64 published = 0;
    i64 receipts = 0;
};

}  // namespace publishing
