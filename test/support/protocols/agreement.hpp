// Actors that must come to one decision.
#pragma once

#include "common.hpp"

#include <array>

namespace protocols {

/// An order is cancelled while its payment is under way. The fix refuses from the start of that.
namespace cancel_racing_pay {

struct pay {};

struct charge {
    using reply_type = void;
};

struct cancel {
    using reply_type = bool;
};

struct bank {
    using messages = iso::messages<read, charge>;

    int operator()(read) const { return charges; }
    void operator()(charge) { ++charges; }

    int charges = 0;
};

struct order {
    using messages = iso::messages<pay, cancel>;

    enum class stage { open, paying, paid, cancelled };

    void operator()(pay) {
        if (now == stage::open) {
            now = stage::paying;
            payer.async_request(charge{}, [this](boost::system::error_code) { now = stage::paid; });
        }
    }

    bool operator()(cancel) {
        if (now == stage::open || (now == stage::paying && code == form::buggy)) {
            now = stage::cancelled;
        }
        return now == stage::cancelled;
    }

    form code;
    iso::actor_ref<bank> payer;
    stage now = stage::open;
};

inline void scenario(simulation& sim, form code) {
    auto const payer = sim.spawn_actor<bank>();
    auto const placed = sim.spawn_actor<order>(code, payer);
    sim.spawn([](iso::actor_ref<order> target) { target.send(pay{}); }, placed);

    bool const cancelled = placed.async_request(cancel{}, sim.use_pending()).get();
    sim.run_until_idle();
    ISOLATES_REQUIRE(read_from(sim, payer) == (cancelled ? 0 : 1));
}

}  // namespace cancel_racing_pay

/// A late yes for an aborted transaction counts for the next. The fix checks whose vote it is.
namespace two_phase_commit {

struct vote {
    int transaction;
    bool yes;
};

struct prepare {
    int transaction;
    iso::send_port<vote> coordinator;
};

struct commit {
    int transaction;
};

struct participant {
    using messages = iso::messages<prepare, commit>;

    void operator()(prepare asked) const {
        asked.coordinator.send(vote{asked.transaction, asked.transaction != refused});
    }

    void operator()(commit told) const { ISOLATES_REQUIRE(told.transaction != refused); }

    int refused;
};

using participants = std::array<iso::actor_ref<participant>, 3>;

inline coroutine coordinate(participants all, form code) {
    iso::receive_port<vote> votes;
    for (int transaction = 1; transaction <= 2; ++transaction) {
        for (auto const& each : all) {
            each.send(prepare{transaction, votes.sender()});
        }

        std::size_t agreed = 0;
        for (bool aborted = false; !aborted && agreed < all.size();) {
            vote const cast = co_await votes.async_receive();
            if (code == form::buggy || cast.transaction == transaction) {
                aborted = !cast.yes;
                agreed += cast.yes ? 1 : 0;
            }
        }
        if (agreed == all.size()) {
            for (auto const& each : all) {
                each.send(commit{transaction});
            }
        }
    }
}

inline void scenario(simulation& sim, form code) {
    participants const all{sim.spawn_actor<participant>(2), sim.spawn_actor<participant>(0),
                           sim.spawn_actor<participant>(1)};
    sim.spawn(coordinate, all, code);
    sim.run_until_idle();
}

}  // namespace two_phase_commit

/// A loser gives back votes that it never had. The fix has voters check who is giving back.
namespace leader_election {

struct ask_vote {
    using reply_type = bool;
    int candidate;
};

struct give_back {
    int candidate;
};

struct voter {
    using messages = iso::messages<ask_vote, give_back>;

    bool operator()(ask_vote asked) {
        chosen = chosen == 0 ? asked.candidate : chosen;
        return chosen == asked.candidate;
    }

    void operator()(give_back told) {
        if (code == form::buggy || told.candidate == chosen) {
            chosen = 0;
        }
    }

    form code;
    int chosen = 0;
};

using electorate = std::array<iso::actor_ref<voter>, 3>;

inline coroutine campaign(int candidate, electorate voters, iso::send_port<int> leaders) {
    bool const first = co_await voters[0].async_request(ask_vote{candidate});
    bool const second = co_await voters[1].async_request(ask_vote{candidate});
    if (first && second) {
        leaders.send(candidate);
    } else {
        for (auto const& each : voters) {
            each.send(give_back{candidate});
        }
    }
}

inline void scenario(simulation& sim, form code) {
    probe<int> leaders{sim};
    auto const a = sim.spawn_actor<voter>(code);
    auto const b = sim.spawn_actor<voter>(code);
    auto const c = sim.spawn_actor<voter>(code);
    sim.spawn(campaign, 1, electorate{a, b, c}, leaders.sender());
    sim.spawn(campaign, 2, electorate{b, c, a}, leaders.sender());
    sim.spawn(campaign, 3, electorate{c, a, b}, leaders.sender());
    sim.run_until_idle();

    if (leaders.has_message()) {
        leaders.expect<int>();
        ISOLATES_REQUIRE(!leaders.has_message());
    }
}

}  // namespace leader_election

/// An acceptor lets an older ballot replace a newer one. The fix counts accepting as a promise.
namespace paxos {

struct proposal {
    int ballot = 0;
    int value = 0;
};

struct promise {
    bool given = false;
    proposal accepted{};
};

struct prepare {
    using reply_type = promise;
    int ballot;
};

struct accept {
    using reply_type = bool;
    proposal offered;
};

struct acceptor {
    using messages = iso::messages<prepare, accept>;

    promise operator()(prepare asked) {
        promised = std::max(promised, asked.ballot);
        return {promised == asked.ballot, accepted};
    }

    bool operator()(accept asked) {
        if (asked.offered.ballot < promised) {
            return false;
        }
        accepted = asked.offered;
        if (code == form::fixed) {
            promised = accepted.ballot;
        }
        return true;
    }

    form code;
    int promised = 0;
    proposal accepted{};
};

using quorum = std::array<iso::actor_ref<acceptor>, 2>;

inline coroutine propose(int ballot, quorum preparing, quorum accepting,
                         iso::send_port<int> chosen) {
    proposal newest{0, ballot};
    for (auto const& each : preparing) {
        promise const answer = co_await each.async_request(prepare{ballot});
        if (!answer.given) {
            co_return;
        }
        newest = answer.accepted.ballot > newest.ballot ? answer.accepted : newest;
    }
    for (auto const& each : accepting) {
        bool const taken = co_await each.async_request(accept{{ballot, newest.value}});
        if (!taken) {
            co_return;
        }
    }
    chosen.send(newest.value);
}

inline void scenario(simulation& sim, form code) {
    probe<int> chosen{sim};
    auto const a = sim.spawn_actor<acceptor>(code);
    auto const b = sim.spawn_actor<acceptor>(code);
    auto const c = sim.spawn_actor<acceptor>(code);
    sim.spawn(propose, 1, quorum{a, b}, quorum{c, a}, chosen.sender());
    sim.spawn(propose, 2, quorum{a, b}, quorum{b, c}, chosen.sender());
    sim.spawn(propose, 3, quorum{a, c}, quorum{a, c}, chosen.sender());
    sim.run_until_idle();

    int const first = chosen.expect<int>();
    while (chosen.has_message()) {
        ISOLATES_REQUIRE(chosen.expect<int>() == first);
    }
}

}  // namespace paxos

/// A count of jobs reaches zero before a child has reported. The fix has its parent report it.
namespace termination {

struct tally {
    using messages = iso::messages<int>;

    void operator()(int change) {
        ISOLATES_REQUIRE(unfinished != 0);
        unfinished += change;
    }

    int unfinished = 1;
};

inline void job(iso::actor_ref<tally> count, int depth, form code) {
    if (depth != 0 && code == form::buggy) {
        count.send(+1);
    }
    if (depth != 2) {
        if (code == form::fixed) {
            count.send(+1);
        }
        iso::spawn(job, count, depth + 1, code);
    }
    count.send(-1);
}

inline void scenario(simulation& sim, form code) {
    sim.spawn(job, sim.spawn_actor<tally>(), 0, code);
    sim.run_until_idle();
}

}  // namespace termination

/// Each of five diners holds one fork and waits for the next. The fix takes the lower fork first.
namespace philosophers {

struct take {
    using reply_type = void;
};

struct put_down {};

struct fork {
    using messages = iso::messages<take, put_down>;

    void operator()(iso::request<take> asked) {
        if (std::exchange(in_use, true)) {
            waiting = std::move(asked);
        } else {
            asked.reply();
        }
    }

    void operator()(put_down) {
        in_use = static_cast<bool>(waiting);
        if (in_use) {
            waiting.reply();
        }
    }

    bool in_use = false;
    iso::request<take> waiting{};
};

inline coroutine dine(iso::actor_ref<fork> first, iso::actor_ref<fork> second) {
    co_await first.async_request(take{});
    co_await second.async_request(take{});
    first.send(put_down{});
    second.send(put_down{});
}

inline void scenario(simulation& sim, form code) {
    std::array<iso::actor_ref<fork>, 5> forks;
    for (auto& each : forks) {
        each = sim.spawn_actor<fork>();
    }
    for (std::size_t left = 0; left < forks.size(); ++left) {
        std::size_t const right = (left + 1) % forks.size();
        bool const swaps = code == form::fixed && right < left;
        sim.spawn(dine, forks[swaps ? right : left], forks[swaps ? left : right]);
    }
    sim.run_until_idle();
    ISOLATES_REQUIRE(sim.report() == iso::testing::clean);
}

}  // namespace philosophers

}  // namespace protocols
