// Services on simulated machines, which talk in lines over TCP. Each has a buggy and a fixed form.
//
// All face the same crashes, partitions and resets, whichever of those their bug needs. A `shared`
// object holds their disks, and what the scenario checks.
#pragma once

#include "common.hpp"
#include "hazards.hpp"

#include <isolates/entities.hpp>
#include <isolates/sockets.hpp>

#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace protocols::hosted {

using boost::system::system_error;
using iso::testing::tcp_network;

constexpr unsigned short service_port = 7000;
constexpr auto patience = 200ms;
constexpr auto sync_time = 2ms;

/// A letter and a number.
struct line {
    char verb = '?';
    int number = 0;
};

class connection {
public:
    explicit connection(iso::sockets::socket open) : socket_(std::move(open)) {}

    static asio::awaitable<connection> to(char const* host) {
        co_return connection(
            co_await iso::sockets::async_connect(host, service_port, iso::with_timeout(patience)));
    }

    coroutine write(line sent) {
        std::string const text = sent.verb + std::to_string(sent.number) + '\n';
        co_await asio::async_write(socket_, asio::buffer(text), iso::with_timeout(patience));
    }

    asio::awaitable<line> read(iso::duration within = patience) {
        std::size_t const length = co_await asio::async_read_until(
            socket_, asio::dynamic_buffer(unread_), '\n', iso::with_timeout(within));
        line const taken{unread_[0], std::stoi(unread_.substr(1, length))};
        unread_.erase(0, length);
        co_return taken;
    }

private:
    iso::sockets::socket socket_;
    std::string unread_;
};

/// Asks on a new connection. Gives nothing if no answer comes.
inline asio::awaitable<std::optional<int>> call(char const* host, line asked) {
    try {
        connection server = co_await connection::to(host);
        co_await server.write(asked);
        co_return (co_await server.read()).number;
    } catch (system_error const&) {
        co_return std::nullopt;
    }
}

inline asio::awaitable<int> call_until_answered(char const* host, line asked) {
    for (;;) {
        if (auto const answer = co_await call(host, asked)) {
            co_return *answer;
        }
        co_await iso::async_sleep(50ms);
    }
}

/// Has `session` serve each connection in a task of its own, until a socket fails.
template <class Session>
coroutine accept_all(Session session) {
    iso::sockets::acceptor door("0.0.0.0", service_port);
    for (;;) {
        auto const client = std::make_shared<connection>(co_await door.async_accept());
        iso::launch([client, &session]() -> coroutine {
            try {
                co_await session(*client);
            } catch (system_error const&) {
                co_return;
            }
        });
    }
}

/// Answers each line with the number that `answer` gives.
template <class Answer>
coroutine serve(Answer answer) {
    return accept_all([answer](connection& client) -> coroutine {
        for (;;) {
            line const asked = co_await client.read(1h);
            int const given = co_await answer(asked);
            co_await client.write({'=', given});
        }
    });
}

inline void allow_network_faults(hazards& danger) {
    danger.allow_crashes(2, 50ms);
    danger.allow_partition(500ms);
    danger.allow_resets(1);
}

template <class Site>
iso::shared<Site> new_site(form chosen) {
    return iso::share(std::make_shared<Site>(Site{chosen == form::buggy}));
}

/// A client keeps its connection. The bug: also after a timeout, so that it takes the late answer
/// for that of its next question.
namespace late_answer {

inline coroutine server() {
    return serve([](line asked) -> asio::awaitable<int> { co_return asked.number* asked.number; });
}

inline coroutine client(form chosen) {
    std::optional<connection> kept;
    for (int number = 1; number <= 6; ++number) {
        co_await iso::async_sleep(100ms);
        try {
            if (!kept) {
                kept = co_await connection::to("server");
            }
            co_await kept->write({'^', number});
            int const square = (co_await kept->read()).number;
            ISOLATES_REQUIRE(square == number * number);
        } catch (system_error const& failed) {
            if (chosen == form::fixed || failed.code() != iso::error::timed_out) {
                kept.reset();
            }
        }
    }
}

inline void scenario(simulation& sim, form chosen) {
    tcp_network const net{sim};
    net.host("server", server);
    net.host("client", client, chosen);

    hazards danger(sim, {"server", "client"});
    allow_network_faults(danger);
    danger.endure(1500ms);
}

}  // namespace late_answer

/// A proxy caches bodies, which end where their connection does. The bug: it takes a reset or a
/// timeout for the end too.
namespace truncated_body {

constexpr int parts = 3;

inline coroutine origin() {
    return accept_all([](connection& proxy) -> coroutine {
        co_await proxy.read();
        for (int part = 0; part < parts; ++part) {
            co_await proxy.write({'+', 1});
        }
    });
}

inline asio::awaitable<int> fetch(form chosen, line asked) {
    connection from = co_await connection::to("origin");
    co_await from.write(asked);
    for (int size = 0;;) {
        try {
            size += (co_await from.read()).number;
        } catch (system_error const& ended) {
            if (size == 0 || (chosen == form::fixed && ended.code() != asio::error::eof)) {
                throw;
            }
            co_return size;
        }
    }
}

inline coroutine proxy(form chosen) {
    std::map<int, int> cache;
    auto const answer = [&](line asked) -> asio::awaitable<int> {
        if (!cache.contains(asked.number)) {
            int const size = co_await fetch(chosen, asked);
            cache[asked.number] = size;
        }
        co_return cache[asked.number];
    };
    co_await serve(answer);
}

inline coroutine client() {
    for (int const page : {1, 2, 1, 2}) {
        co_await iso::async_sleep(100ms);
        int const size = co_await call_until_answered("proxy", {'g', page});
        ISOLATES_REQUIRE(size == parts);
    }
}

inline void scenario(simulation& sim, form chosen) {
    tcp_network const net{sim};
    net.host("origin", origin);
    net.host("proxy", proxy, chosen);
    net.host("client", client);

    hazards danger(sim, {"origin", "proxy", "client"});
    allow_network_faults(danger);
    danger.endure(1500ms);
}

}  // namespace truncated_body

/// A primary keeps a growing number in memory, and a backup on its disk. The bug: the primary shows
/// a number that the backup does not have yet.
namespace unreplicated_read {

struct site {
    bool is_buggy;
    int on_disk = 0;
};

inline coroutine backup(iso::shared<site> at) {
    return serve([at](line asked) -> asio::awaitable<int> {
        co_await iso::async_sleep(sync_time);
        co_return at->on_disk = std::max(at->on_disk, asked.number);
    });
}

inline coroutine primary(iso::shared<site> at) {
    int value = co_await call_until_answered("backup", {'w', 0});
    auto const answer = [&](line asked) -> asio::awaitable<int> {
        if (asked.verb == 'w') {
            value = at->is_buggy ? std::max(value, asked.number) : value;
            co_await call_until_answered("backup", asked);
            value = std::max(value, asked.number);
        }
        co_return value;
    };
    co_await serve(answer);
}

inline coroutine writer() {
    for (int number = 1; number <= 2; ++number) {
        co_await iso::async_sleep(400ms);
        co_await call("primary", {'w', number});
    }
}

inline coroutine reader() {
    for (int newest = 0;;) {
        co_await iso::async_sleep(130ms);
        int const seen = (co_await call("primary", {'r'})).value_or(newest);
        ISOLATES_REQUIRE(seen >= newest);
        newest = seen;
    }
}

inline void scenario(simulation& sim, form chosen) {
    tcp_network const net{sim};
    auto const at = new_site<site>(chosen);
    net.host("backup", backup, at);
    net.host("primary", primary, at);
    net.host("writer", writer);
    net.host("reader", reader);

    hazards danger(sim, {"primary", "backup"});
    allow_network_faults(danger);
    danger.endure(1500ms);
}

}  // namespace unreplicated_read

/// Two-phase commit, in which a coordinator that restarts aborts what it has not logged as
/// committed. The bug: it logs its decision while it is already announcing it.
namespace unlogged_decision {

constexpr int transactions = 2;

struct site {
    bool is_buggy;
    std::map<int, char> log{};
    std::map<std::string, std::map<int, char>> outcomes{};
};

inline coroutine participant(iso::shared<site> at, std::string const& name) {
    return serve([at, name](line asked) -> asio::awaitable<int> {
        co_await iso::async_sleep(sync_time);
        if (asked.verb != 'p') {
            at->outcomes[name].try_emplace(asked.number, asked.verb);
        }
        co_return 1;
    });
}

inline coroutine log_decision(iso::shared<site> at, line decision) {
    co_await iso::async_sleep(sync_time);
    at->log[decision.number] = decision.verb;
}

inline coroutine announce(line decision) {
    co_await call_until_answered("left", decision);
    co_await call_until_answered("right", decision);
}

inline coroutine coordinator(iso::shared<site> at) {
    for (int id = 1; id <= transactions; ++id) {
        if (at->log.contains(id)) {
            co_await announce({at->log[id], id});
            continue;
        }
        co_await iso::async_sleep(100ms);
        line decision{'a', id};
        co_await log_decision(at, decision);
        auto const left = co_await call("left", {'p', id});
        auto const right = co_await call("right", {'p', id});
        decision.verb = left && right ? 'c' : 'a';

        iso::task const logging = iso::launch([=] { return log_decision(at, decision); });
        if (!at->is_buggy) {
            co_await logging.async_join();
        }
        co_await announce(decision);
    }
}

inline void scenario(simulation& sim, form chosen) {
    tcp_network const net{sim};
    auto const at = new_site<site>(chosen);
    net.host("left", participant, at, std::string("left"));
    net.host("right", participant, at, std::string("right"));
    net.host("coordinator", coordinator, at);

    hazards danger(sim, {"coordinator", "left", "right"});
    allow_network_faults(danger);
    danger.endure(1s);
    sim.advance(3s);
    ISOLATES_REQUIRE(at->outcomes["left"].size() == transactions);
    ISOLATES_REQUIRE(at->outcomes["left"] == at->outcomes["right"]);
}

}  // namespace unlogged_decision

/// Raft's election among three. The bug: a member stores its term, but not that it has voted in it.
namespace forgotten_vote {

constexpr std::array names{"a", "b", "c"};

struct ballot {
    int term = 0;
    bool has_voted = false;
};

struct site {
    bool is_buggy;
    std::array<ballot, names.size()> disks{};
    std::map<int, std::size_t> leaders{};
};

struct member {
    void enter(ballot next) {
        is_leader = is_leader && next.term == now.term;
        now = next;
        at->disks[own] = {next.term, next.has_voted && !at->is_buggy};
    }

    /// To a request for a vote, or a leader's heartbeat.
    bool answer(line asked) {
        if (asked.number > now.term) {
            enter({asked.number, false});
        }
        if (asked.number < now.term || (asked.verb == 'v' && now.has_voted)) {
            return false;
        }
        enter({now.term, now.has_voted || asked.verb == 'v'});
        has_heard = true;
        return true;
    }

    coroutine ask(char const* other, line asked) {
        bool const agrees = (co_await call(other, asked)).value_or(0) != 0;
        if (agrees && asked.verb == 'v' && asked.number == now.term) {
            is_leader = true;
            ISOLATES_REQUIRE(at->leaders.try_emplace(now.term, own).first->second == own);
        }
    }

    coroutine keep_time() {
        for (;;) {
            co_await iso::async_sleep(is_leader ? 100ms : 150ms + 100ms * static_cast<int>(own));
            if (!is_leader) {
                if (std::exchange(has_heard, false)) {
                    continue;
                }
                enter({now.term + 1, true});
            }
            line const asked{is_leader ? 'h' : 'v', now.term};
            for (char const* const other : names) {
                if (other != names[own]) {
                    iso::launch([this, other, asked] { return ask(other, asked); });
                }
            }
        }
    }

    iso::shared<site> at;
    std::size_t own;
    ballot now = at->disks[own];
    bool is_leader = false;
    bool has_heard = false;
};

inline coroutine run_member(iso::shared<site> at, std::size_t own) {
    member self{std::move(at), own};
    iso::launch([&] { return self.keep_time(); });
    auto const answer = [&](line asked) -> asio::awaitable<int> { co_return self.answer(asked); };
    co_await serve(answer);
}

inline void scenario(simulation& sim, form chosen) {
    tcp_network const net{sim};
    auto const at = new_site<site>(chosen);
    for (std::size_t own = 0; own < names.size(); ++own) {
        net.host(names[own], run_member, at, own);
    }

    hazards danger(sim, {names.begin(), names.end()});
    allow_network_faults(danger);
    danger.endure(700ms);
}

}  // namespace forgotten_vote

/// A gateway to stored accounts, at which a shop has Alice pay Bob a cent for each order.
namespace payments {

enum class flaw {
    none,
    two_commits,           ///< The debit and the credit are separate requests, and not a tell.
    declines_after_doubt,  ///< It declines if a retry fails, though the first try may have applied.
};

struct ledger {
    static constexpr std::string_view wire_name = "payments.ledger";
    int cents = 0;
};

struct add {
    static constexpr std::string_view wire_name = "payments.add";
    using reply_type = int;
    int cents = 0;
};

struct credit {
    static constexpr std::string_view wire_name = "payments.credit";
};

struct pay_bob {
    using reply_type = int;
};

struct account {
    using messages = iso::messages<add, credit, pay_bob, read>;
    using state_type = ledger;

    explicit account(iso::entity<account> given) : self(given) {}

    int operator()(add m) const { return self.edit().cents += m.cents; }
    void operator()(credit) const { ++self.edit().cents; }
    int operator()(read) const { return self.state().cents; }

    int operator()(pay_bob) const {
        self.tell("bob", credit{});
        return --self.edit().cents;
    }

    iso::entity<account> self;
};

/// Repeats the request until it is applied, or declines it. Returns which.
template <class Message>
asio::awaitable<bool> apply(flaw chosen, iso::send_port<Message> to, Message message, int order) {
    iso::request_options const options{.id = std::to_string(order)};
    for (bool is_in_doubt = false;;) {
        try {
            co_await to.async_request(message, options);
            co_return true;
        } catch (system_error const& failed) {
            bool const is_certain = failed.code() == iso::error::not_committed ||
                                    failed.code() == iso::error::load_failed;
            bool const may_decline = !is_in_doubt || chosen == flaw::declines_after_doubt;
            if (is_certain && may_decline && chosen != flaw::two_commits) {
                co_return false;
            }
            is_in_doubt = true;
        }
        co_await iso::async_sleep(50ms);
    }
}

inline coroutine gateway(flaw chosen, iso::testing::faulty_store store) {
    iso::entities<account> const accounts{{.name = "account", .store = store}};
    auto const answer = [&](line asked) -> asio::awaitable<int> {
        if (chosen != flaw::two_commits) {
            co_return co_await apply<pay_bob>(chosen, accounts["alice"], {}, asked.number);
        }
        co_await apply<add>(chosen, accounts["alice"], {-1}, asked.number);
        co_return co_await apply<add>(chosen, accounts["bob"], {1}, asked.number);
    };
    co_await serve(answer);
}

constexpr int orders = 3;

/// Places each order once.
inline coroutine shop(iso::shared<int> declined) {
    for (int order = 1; order <= orders; ++order) {
        co_await iso::async_sleep(100ms);
        try {
            connection bank = co_await connection::to("gateway");
            co_await bank.write({'p', order});
            bool const is_paid = (co_await bank.read(3s)).number != 0;
            *declined += is_paid ? 0 : 1;
        } catch (system_error const&) {
            continue;  // Somebody will have to look it up.
        }
    }
}

inline void scenario(simulation& sim, flaw chosen) {
    tcp_network const net{sim};
    iso::testing::faulty_store const store{sim};
    store.set_latency(sync_time);
    auto const declined = iso::share(std::make_shared<int>(0));
    net.host("gateway", gateway, chosen, store);
    sim.spawn({.name = "shop"}, shop, declined);

    hazards danger(sim, {"gateway"});
    danger.allow_crashes(2, 50ms);
    danger.allow_resets(1);
    danger.allow("a commit fails", 1, [&] { store.fail_commits(); });
    danger.allow("a commit's answer is lost", 1, [&] { store.lose_answers(); });
    danger.allow_outage(
        "the store is away", 2s, [&] { store.set_available(false); },
        [&] { store.set_available(true); });
    danger.endure(3s);
    sim.advance(15s);

    iso::entities<account> const audited{sim, {.name = "account", .store = store}};
    int const paid = -audited["alice"].blocking_request(read{});
    int const received = audited["bob"].blocking_request(read{});
    ISOLATES_REQUIRE(paid <= orders - *declined);
    ISOLATES_REQUIRE(paid == received);
}

}  // namespace payments

}  // namespace protocols::hosted
