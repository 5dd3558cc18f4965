// The odd numbers pass down a chain of filters. Each filter holds 1,000 primes, and spawns the next
// when it is full. An operation is a candidate. Arithmetic dominates: it is mostly division.
// Checksum: the sum of the odd primes.
#pragma once

#include "protocol.hpp"

#include <algorithm>
#include <vector>

namespace savina::sieve {

constexpr std::size_t primes_per_filter = 1000;

/// Keeps the chain shorter than `max_actors`.
constexpr i64 max_candidates = 10'000'000;

enum kind { candidate = 1, end };

SAVINA_ARITHMETIC bool has_factor(int number, const std::vector<int>& primes) {
    return std::any_of(primes.begin(), primes.end(), [=](int p) { return number % p == 0; });
}

struct source {
    explicit source(int) {}

    template <class Post>
    void operator()(Post& post, note) const {
        for (i64 i = 1; i <= n; ++i)
            post.send(1, note{candidate, 0, 2 * i + 1});
        post.send(1, note{end});
    }
};

struct filter {
    explicit filter(int index) : next(index + 1) {}

    template <class Post>
    void operator()(Post& post, note m) {
        if (m.kind == end)
            return finish(post, m.value);

        const auto number = static_cast<int>(m.value);
        if (has_factor(number, primes))
            return;
        if (primes.size() < primes_per_filter)
            return primes.push_back(number);

        if (is_last) {
            post.template spawn<filter>(next);
            is_last = false;
        }
        post.send(next, m);
    }

    template <class Post>
    void finish(Post& post, i64 sum) const {
        for (const int prime : primes)
            sum += prime;

        if (is_last) {
            bench::done(sum);
        } else {
            post.send(next, note{end, 0, sum});
        }
    }

    int next;
    bool is_last = true;
    std::vector<int> primes;
};

inline i64 sum_of_odd_primes(std::size_t limit) {
    std::vector<bool> composite(limit + 1);
    i64 sum = 0;
    for (std::size_t number = 3; number <= limit; number += 2) {
        if (composite[number])
            continue;

        sum += static_cast<i64>(number);
        for (std::size_t multiple = number * number; multiple <= limit; multiple += number)
            composite[multiple] = true;
    }
    return sum;
}

template <class Post>
void set_up(Post& post) {
    bench::set_size(1e5);
    n = std::min(n, max_candidates);
    bench::expect(n, sum_of_odd_primes(static_cast<std::size_t>(2 * n + 1)));

    post.template spawn<source>(0);
    post.template spawn<filter>(1);
}

}  // namespace savina::sieve
