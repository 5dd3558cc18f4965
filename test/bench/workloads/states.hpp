// The states* workloads, which the peers run too.
//
// Each of 16 machines goes round three states, and sends itself the message that makes the next
// change. The message's payload becomes the new state's data, and the hooks of each state add the
// first word of that to the checksum on entry, and the last word on leaving.
//
//   states          the payload is 8 bytes
//   states_large    the payload is 256 bytes
//   states_timeout  as states, and each state has a timeout of 5 s, which never passes
#pragma once

#include "../bench.hpp"

#include <array>
#include <cstddef>

namespace states_bench {

constexpr bench::i64 machines = 16;
constexpr std::chrono::seconds timeout{5};

constexpr std::size_t small = 1;
constexpr std::size_t large = 32;

template <std::size_t Words>
struct payload {
    static payload of(bench::i64 value) {
        payload made;
        made.words.fill(value);
        return made;
    }

    std::array<bench::i64, Words> words;
};

/// A machine enters states with the values 0 to n, and leaves all but the last.
inline void plan() {
    using bench::n;

    if (bench::workload != "states" && bench::workload != "states_large" &&
        bench::workload != "states_timeout")
        bench::unsupported();

    bench::set_size(3e5);
    bench::expect(machines * n, machines * (bench::triangle(n) + bench::triangle(n - 1)), machines);
}

}  // namespace states_bench
