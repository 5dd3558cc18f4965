// Forty producers and forty consumers meet at a buffer of 50 items. An operation is an item.
// Arithmetic dominates: to make an item takes 2,500 logarithms, and so does to use it.
// Checksum: the sum of what the consumers work out.
#pragma once

#include "protocol.hpp"

#include <cmath>
#include <deque>

namespace savina::bounded_buffer {

constexpr int producers = 40;
constexpr int consumers = 40;
constexpr std::size_t capacity = 50;

enum kind { item = 1, used };

/// Adds a fixed amount to `value`, laboriously.
SAVINA_ARITHMETIC i64 process(i64 value) {
    random_numbers random(0);
    auto result = static_cast<double>(value);
    for (int i = 0; i < 2500; ++i)
        result += std::log(1.01 + random.below(1000) / 1000.0);
    return std::llround(result);
}

struct buffer {
    explicit buffer(int) {
        for (int index = 1; index <= consumers; ++index)
            idle_consumers.push_back(producers + index);
    }

    template <class Post>
    void operator()(Post& post, note m) {
        if (m.kind == go)
            return start_range(post, 1, producers);

        if (m.kind == item) {
            items.push_back(m.value);
            idle_producers.push_back(m.actor);
        } else {
            idle_consumers.push_back(m.actor);
            sum += m.value;
            if (++count == producers * n)
                bench::done(sum);
        }
        match(post);
    }

    /// Keeps a place free for each producer that is at work.
    template <class Post>
    void match(Post& post) {
        if (!items.empty() && !idle_consumers.empty()) {
            post.send(idle_consumers.front(), note{item, 0, items.front()});
            idle_consumers.pop_front();
            items.pop_front();
        }
        if (!idle_producers.empty() && items.size() + producers < capacity) {
            post.send(idle_producers.front(), note{go});
            idle_producers.pop_front();
        }
    }

    std::deque<i64> items;
    std::deque<int> idle_producers;
    std::deque<int> idle_consumers;
    i64 count = 0;
    i64 sum = 0;
};

struct producer {
    explicit producer(int own) : index(own) {}

    template <class Post>
    void operator()(Post& post, note) {
        if (made < n)
            post.send(0, note{item, index, process(++made)});
    }

    int index;
    i64 made = 0;
};

struct consumer {
    explicit consumer(int own) : index(own) {}

    template <class Post>
    void operator()(Post& post, note m) const {
        post.send(0, note{used, index, process(m.value)});
    }

    int index;
};

template <class Post>
void set_up(Post& post) {
    bench::set_size(200);

    i64 checksum = 0;
    for (i64 i = 1; i <= n; ++i)
        checksum += producers * process(process(i));
    bench::expect(producers * n, checksum);

    post.template spawn<buffer>(0);
    spawn_range<producer>(post, 1, producers);
    spawn_range<consumer>(post, producers + 1, producers + consumers);
}

}  // namespace savina::bounded_buffer
