// A hundred creatures go to a mall, which pairs them off; both of a pair take the complement of
// their colours. An operation is a meeting. Checksum: the meetings that the creatures counted.
#pragma once

#include "protocol.hpp"

namespace savina::chameneos {

constexpr int creatures = 100;

enum kind { meet = 1, change, closed };

inline i64 complement(i64 colour, i64 other) {
    return colour == other ? colour : 3 - colour - other;
}

struct mall {
    explicit mall(int) {}

    template <class Post>
    void operator()(Post& post, note m) {
        if (m.kind == go) {
            start_range(post, 1, creatures);
        } else if (meetings == n) {
            post.send(m.actor, note{closed});
        } else if (waiting == 0) {
            waiting = m.actor;
        } else {
            post.send(waiting, m);
            waiting = 0;
            ++meetings;
        }
    }

    int waiting = 0;
    i64 meetings = 0;
};

struct creature {
    explicit creature(int own) : index(own), colour(own % 3) {}

    template <class Post>
    void operator()(Post& post, note m) {
        if (m.kind == closed)
            return bench::done(meetings);

        if (m.kind == meet) {
            colour = complement(colour, m.value);
            ++meetings;
            post.send(m.actor, note{change, index, colour});
        } else if (m.kind == change) {
            colour = m.value;
            ++meetings;
        }
        post.send(0, note{meet, index, colour});
    }

    int index;
    i64 colour;
    i64 meetings = 0;
};

template <class Post>
void set_up(Post& post) {
    bench::set_size(4e5);
    bench::expect(n, 2 * n, creatures);

    post.template spawn<mall>(0);
    spawn_range<creature>(post, 1, creatures);
}

}  // namespace savina::chameneos
