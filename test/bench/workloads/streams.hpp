// The stream workloads, as both isolates and CAF run them. Each has a form NAME_small, whose items
// are 8-byte numbers, and a form NAME_large, whose items are strings of 1 KiB.
//
//   stream_steps     map, filter, map and take_while, and then a function for each item
//   stream_fold      the same steps, and then a fold
//   stream_isolates  one isolate makes the items, a second filters them, and a third adds them up
//   stream_link      a server makes the items, and a client adds them up, over TLS on 127.0.0.1
//   sends_link       the same, but each item is a message
//
// An operation is an item at the source. The checksum is the sum of the digests at the end.
#pragma once

#include "../bench.hpp"

#include <cstring>
#include <string>
#include <string_view>

namespace streams {

using bench::i64;

/// Makes the compiler compute `value`, and forget what it knew of it.
inline i64 opaque(i64 value) {
    asm volatile("" : "+r"(value));
    return value;
}

inline i64 scramble(i64 number) {
    return opaque(3 * number + 1);
}

inline bool is_kept(i64 number) {
    return number % 4 != 0;
}

struct small_items {
    using type = i64;

    static type make(i64 number) { return opaque(number); }
    static i64 digest(type item) { return item; }
};

struct large_items {
    using type = std::string;

    static type make(i64 number) {
        std::string item(1024, 'x');
        std::memcpy(item.data(), &number, sizeof number);
        asm volatile("" : : "r"(item.data()) : "memory");
        return item;
    }

    static i64 digest(const type& item) {
        i64 number = 0;
        std::memcpy(&number, item.data(), sizeof number);
        return item.size() == 1024 && item.back() == 'x' ? number : -1;
    }
};

inline bool is_workload(std::string_view name) {
    return bench::workload == std::string(name) + "_small" ||
           bench::workload == std::string(name) + "_large";
}

inline bool has_large_items() {
    return bench::workload.ends_with("_large");
}

/// The sources count from 0 to `bench::n - 1`.
inline void plan() {
    const bool is_link = is_workload("stream_link") || is_workload("sends_link");
    const bool has_steps = is_workload("stream_steps") || is_workload("stream_fold");
    if (!is_link && !has_steps && !is_workload("stream_isolates"))
        bench::fail(2, "unknown workload: " + bench::workload);

    const double items = is_link ? 4e6 : has_steps ? 1e8 : 2e7;
    bench::set_size(has_large_items() ? items / 10 : items);

    i64 sum = 0;
    for (i64 i = 0; i < bench::n; ++i) {
        const i64 number = has_steps ? scramble(i) : i;
        sum += is_link || is_kept(number) ? number : 0;
    }
    bench::expect(bench::n, sum);
}

}  // namespace streams
