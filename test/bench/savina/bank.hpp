// A teller orders transfers among 1,000 accounts, all at once. An account that pays puts its other
// mail aside until the payee confirms; money goes to a higher account only, so none waits in a
// cycle. An operation is a transfer. Checksum: the sum of each amount times its payee.
#pragma once

#include "protocol.hpp"

#include <deque>

namespace savina::bank {

constexpr int accounts = 1000;

enum kind { pay = 1, deposit, confirmed };

struct transfer {
    explicit transfer(random_numbers& random)
        : payer(1 + random.below(accounts * 8 / 10)),
          payee(payer + 1 + random.below(accounts - payer)),
          amount(1 + random.below(1000)) {}

    int payer;
    int payee;
    i64 amount;
};

struct teller {
    explicit teller(int) {}

    template <class Post>
    void operator()(Post& post, note m) {
        if (m.kind == go)
            return order_all(post);

        sum += m.value;
        if (++count == n)
            bench::done(sum);
    }

    template <class Post>
    static void order_all(Post& post) {
        random_numbers random(0);
        for (i64 i = 0; i < n; ++i) {
            const transfer next(random);
            post.send(next.payer, note{pay, next.payee, next.amount});
        }
    }

    i64 count = 0;
    i64 sum = 0;
};

struct account {
    explicit account(int index) : number(index) {}

    template <class Post>
    void operator()(Post& post, note m) {
        if (m.kind == confirmed) {
            post.send(0, m);
            waiting = false;
            for (; !waiting && !aside.empty(); aside.pop_front())
                book(post, aside.front());
        } else if (waiting) {
            aside.push_back(m);
        } else {
            book(post, m);
        }
    }

    template <class Post>
    void book(Post& post, note m) {
        if (m.kind == pay) {
            balance -= m.value;
            waiting = true;
            post.send(m.actor, note{deposit, number, m.value});
        } else {
            balance += m.value;
            post.send(m.actor, note{confirmed, number, m.value * number});
        }
    }

    int number;
    i64 balance = 0;
    bool waiting = false;
    std::deque<note> aside;
};

template <class Post>
void set_up(Post& post) {
    bench::set_size(2.5e5);

    random_numbers random(0);
    i64 checksum = 0;
    for (i64 i = 0; i < n; ++i) {
        const transfer next(random);
        checksum += next.amount * next.payee;
    }
    bench::expect(n, checksum);

    post.template spawn<teller>(0);
    spawn_range<account>(post, 1, accounts);
}

}  // namespace savina::bank
