// Times the steps of a scenario, over as many rounds as a steady figure takes.
#pragma once

#include "../bench.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string_view>
#include <vector>

namespace growth {

using bench::i64;
using bench::n;

class stopwatch {
public:
    /// Whether to run a further round. Also starts that round's first step.
    bool next_round() {
        if (rounds_++ == 0)
            first_start_ = bench::clock::now();

        restart();
        return step_start_ - first_start_ < std::chrono::milliseconds(40) || rounds_ == 1;
    }

    /// Leaves the time since the last step unmeasured.
    void restart() { step_start_ = bench::clock::now(); }

    /// Ends a step that dealt with `items` things, and starts the next.
    void lap(std::string_view operation, i64 items = n) {
        const std::chrono::duration<double, std::nano> time = bench::clock::now() - step_start_;
        record(operation, time.count() / static_cast<double>(items));
        restart();
    }

    void record(std::string_view operation, double value) {
        auto found = std::ranges::find(steps_, operation, &step::operation);
        if (found == steps_.end())
            found = steps_.insert(found, step{operation, {}});
        found->values.push_back(value);
    }

    /// Prints each step's median as one JSON object.
    void print() {
        const char* separator = "{";
        for (auto& [operation, values] : steps_) {
            std::ranges::sort(values);
            std::printf("%s\"%.*s\":%.2f", separator, int(operation.size()), operation.data(),
                        values[values.size() / 2]);
            separator = ",";
        }
        std::printf("}\n");
    }

private:
    struct step {
        std::string_view operation;
        std::vector<double> values;
    };

    std::vector<step> steps_;
    i64 rounds_ = 0;
    bench::clock::time_point first_start_;
    bench::clock::time_point step_start_;
};

inline stopwatch watch;

}  // namespace growth
