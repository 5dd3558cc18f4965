// A master deals partial boards to twenty workers in turn. A worker sends the next row's boards
// back until four queens stand, and from there searches alone. An operation is a solution, on a
// board of 13 rows at scale 1. Arithmetic dominates. Checksum: the number of solutions.
#pragma once

#include "protocol.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace savina::nqueens {

constexpr int workers = 20;
constexpr int shared_rows = 4;

/// A `board` has the number of its queens in `actor`, and four bits for each column in `value`.
enum kind { board = 1, searched };

inline bool is_safe(i64 queens, int row, i64 column) {
    for (int above = 0; above < row; ++above) {
        const i64 distance = std::abs(((queens >> (4 * above)) & 15) - column);
        if (distance == 0 || distance == row - above)
            return false;
    }
    return true;
}

SAVINA_ARITHMETIC i64 count_solutions(i64 queens, int row) {
    if (row == n)
        return 1;

    i64 count = 0;
    for (i64 column = 0; column < n; ++column) {
        if (is_safe(queens, row, column))
            count += count_solutions(queens | column << (4 * row), row + 1);
    }
    return count;
}

struct master {
    explicit master(int) {}

    template <class Post>
    void operator()(Post& post, note m) {
        if (m.kind == searched) {
            solutions += m.value;
            if (++finished == dealt)
                bench::done(solutions);
        } else {
            post.send(1 + dealt++ % workers, note{board, m.actor, m.value});
        }
    }

    int dealt = 0;
    int finished = 0;
    i64 solutions = 0;
};

struct worker {
    explicit worker(int) {}

    template <class Post>
    void operator()(Post& post, note m) const {
        const int row = m.actor;
        if (row == shared_rows)
            return post.send(0, note{searched, 0, count_solutions(m.value, row)});

        for (i64 column = 0; column < n; ++column) {
            if (is_safe(m.value, row, column))
                post.send(0, note{board, row + 1, m.value | column << (4 * row)});
        }
        post.send(0, note{searched});
    }
};

/// The same count by another method: each argument has a bit for each column that is attacked.
inline i64 count_by_masks(unsigned straight, unsigned left, unsigned right) {
    const unsigned all = (1u << n) - 1;
    i64 count = straight == all ? 1 : 0;

    for (unsigned open = all & ~(straight | left | right); open != 0; open &= open - 1) {
        const unsigned bit = open & ~(open - 1);
        count += count_by_masks(straight | bit, (left | bit) << 1, (right | bit) >> 1);
    }
    return count;
}

template <class Post>
void set_up(Post& post) {
    // Each further row takes about five times as long.
    bench::set_size(std::pow(5, 13));
    n = std::clamp<i64>(std::llround(std::log(n) / std::log(5)), shared_rows, 15);

    const i64 solutions = count_by_masks(0, 0, 0);
    bench::expect(solutions, solutions);

    post.template spawn<master>(0);
    spawn_range<worker>(post, 1, workers);
}

}  // namespace savina::nqueens
