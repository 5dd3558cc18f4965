// Twenty philosophers ask an arbitrator for their two forks, and ask again when they are denied.
// An operation is a meal; how many denials it takes depends on the scheduler.
// Checksum: the sum of the diners' seats over all meals.
#pragma once

#include "protocol.hpp"

#include <bitset>

namespace savina::philosophers {

constexpr int seats = 20;

enum kind { hungry = 1, eat, denied, finished };

struct arbitrator {
    explicit arbitrator(int) {}

    template <class Post>
    void operator()(Post& post, note m) {
        if (m.kind == go)
            return start_range(post, 1, seats);

        const auto left = static_cast<std::size_t>(m.actor - 1);
        const auto right = static_cast<std::size_t>(m.actor % seats);

        if (m.kind == finished) {
            taken.reset(left).reset(right);
            sum += m.actor;
            if (++meals == seats * n)
                bench::done(sum);
        } else if (taken[left] || taken[right]) {
            post.send(m.actor, note{denied});
        } else {
            taken.set(left).set(right);
            post.send(m.actor, note{eat});
        }
    }

    std::bitset<seats> taken;
    i64 meals = 0;
    i64 sum = 0;
};

struct philosopher {
    explicit philosopher(int index) : seat(index) {}

    template <class Post>
    void operator()(Post& post, note m) {
        if (m.kind == eat) {
            post.send(0, note{finished, seat});
            ++meals;
        }
        if (meals < n)
            post.send(0, note{hungry, seat});
    }

    int seat;
    i64 meals = 0;
};

template <class Post>
void set_up(Post& post) {
    bench::set_size(1e4);
    bench::expect(seats * n, n * bench::triangle(seats));

    post.template spawn<arbitrator>(0);
    spawn_range<philosopher>(post, 1, seats);
}

}  // namespace savina::philosophers
