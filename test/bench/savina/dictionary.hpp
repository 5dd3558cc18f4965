// Twenty clients use one hash table, each waiting for its answer; one access in ten is a write.
// Each client has keys of its own, so that the answers don't depend on the schedule.
// An operation is an access. Checksum: the sum of the answers.
#pragma once

#include "protocol.hpp"

#include <unordered_map>

namespace savina::dictionary {

constexpr int clients = 20;
constexpr int keys_per_client = 25'000;

/// The key is in `value`. A write adds one to its entry.
enum kind { get = 1, put, answer };

inline note next_access(random_numbers& random, int client) {
    const int action = random.below(10) == 0 ? put : get;
    return note{action, client, random.below(keys_per_client) * clients + client - 1};
}

struct table {
    explicit table(int) {
        for (int key = 0; key < clients * keys_per_client; ++key)
            entries[key] = key;
    }

    template <class Post>
    void operator()(Post& post, note m) {
        if (m.kind == go)
            return start_range(post, 1, clients);

        post.send(m.actor, note{answer, 0, serve(m)});
    }

    i64 serve(note m) {
        i64& entry = entries.at(m.value);
        return m.kind == put ? ++entry : entry;
    }

    std::unordered_map<i64, i64> entries;
};

struct client {
    explicit client(int own) : index(own), random(own) {}

    template <class Post>
    void operator()(Post& post, note m) {
        sum += m.value;
        if (asked++ == n)
            return bench::done(sum);

        post.send(0, next_access(random, index));
    }

    int index;
    random_numbers random;
    i64 asked = 0;
    i64 sum = 0;
};

template <class Post>
void set_up(Post& post) {
    bench::set_size(2.5e4);

    table model(0);
    i64 checksum = 0;
    for (int index = 1; index <= clients; ++index) {
        random_numbers random(index);
        for (i64 i = 0; i < n; ++i)
            checksum += model.serve(next_access(random, index));
    }
    bench::expect(clients * n, checksum, clients);

    post.template spawn<table>(0);
    spawn_range<client>(post, 1, clients);
}

}  // namespace savina::dictionary
