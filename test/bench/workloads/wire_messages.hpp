// The messages that the workloads of links and of clusters both send.
#pragma once

#include "../bench.hpp"

#include <string>
#include <string_view>

namespace workloads {

struct item {
    static constexpr std::string_view wire_name = "bench.item";

    bench::i64 number = 0;
    std::string text{};
};

struct increment {
    static constexpr std::string_view wire_name = "bench.increment";
    using reply_type = bench::i64;

    bench::i64 number = 0;
};

}  // namespace workloads
