// A hundred workers each integrate a part of a function by the trapezoid rule. An operation is
// a trapezoid. Arithmetic dominates: there are 200 messages in all.
// Checksum: the sum of the parts' areas, in billionths.
#pragma once

#include "protocol.hpp"

#include <cmath>

namespace savina::trapezoid {

constexpr int workers = 100;
constexpr double from = 1;
constexpr double to = 5;

enum kind { area = 1 };

inline double height(double x) {
    return std::sin(x * x * x - 1) / (x + 1) * std::sqrt(1 + std::exp(std::sqrt(2 * x)));
}

SAVINA_ARITHMETIC i64 integrate(int part) {
    const double width = (to - from) / static_cast<double>(workers * n);
    double sum = 0;
    for (i64 i = (part - 1) * n; i < part * n; ++i) {
        const double x = from + static_cast<double>(i) * width;
        sum += (height(x) + height(x + width)) * width / 2;
    }
    return std::llround(1e9 * sum);
}

struct master {
    explicit master(int) {}

    template <class Post>
    void operator()(Post& post, note m) {
        if (m.kind == go)
            return start_range(post, 1, workers);

        sum += m.value;
        if (++count == workers)
            bench::done(sum);
    }

    int count = 0;
    i64 sum = 0;
};

struct worker {
    explicit worker(int index) : part(index) {}

    template <class Post>
    void operator()(Post& post, note) const {
        post.send(0, note{area, part, integrate(part)});
    }

    int part;
};

template <class Post>
void set_up(Post& post) {
    bench::set_size(5e4);

    i64 checksum = 0;
    for (int part = 1; part <= workers; ++part)
        checksum += integrate(part);
    bench::expect(workers * n, checksum);

    post.template spawn<master>(0);
    spawn_range<worker>(post, 1, workers);
}

}  // namespace savina::trapezoid
