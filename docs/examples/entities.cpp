// The programs of docs/entities.md.
#include <isolates/entities.hpp>
#include <isolates/testing.hpp>

#include <iostream>
#include <string>

namespace asio = boost::asio;
namespace iso = isolates;

using namespace std::chrono_literals;

struct visit {
    using reply_type = int;
};

struct page {
    using messages = iso::messages<visit>;

    explicit page(iso::entity<page>) {}

    int operator()(visit) { return ++visits; }

    int visits = 0;
};

asio::awaitable<void> count_visits() {
    iso::entities<page> const pages{{.name = "page", .idle = 10min}};
    pages["/home"].send(visit{});
    std::cout << co_await pages["/home"].async_request(visit{}) << " visits\n";
}

struct ledger {
    static constexpr std::string_view wire_name = "bank.ledger";
    long cents = 0;
};

struct deposit {
    static constexpr std::string_view wire_name = "bank.deposit";
    long cents = 0;
};

struct pay {
    using reply_type = bool;
    std::string to;
    long cents = 0;
};

struct balance {
    using reply_type = long;
};

struct subscribe {};

struct account {
    using messages = iso::messages<deposit, pay, balance, subscribe>;
    using state_type = ledger;

    explicit account(iso::entity<account> given) : self(given) {}

    void operator()(deposit m) const { self.edit().cents += m.cents; }
    long operator()(balance) const { return self.state().cents; }

    bool operator()(pay const& m) const {
        if (self.state().cents < m.cents) {
            return false;
        }
        self.edit().cents -= m.cents;
        self.tell(m.to, deposit{m.cents});  // Commits with the debit.
        return true;
    }

    void operator()(subscribe) const { self.remind("interest", 24h, 24h, deposit{1}); }

    iso::entity<account> self;
};

asio::awaitable<void> transfer(iso::entities<account> accounts) {
    pay const order{"bob", 30};
    bool const paid = co_await accounts["alice"].async_request(order, {.id = "order-17"});
    std::cout << (paid ? "paid\n" : "refused\n");
}

int main() {
    iso::run(count_visits);

    iso::testing::simulation sim;
    iso::testing::faulty_store const store{sim};
    iso::entities<account> const accounts{sim, {.name = "account", .store = store}};

    accounts["alice"].send(deposit{100});
    accounts["bob"].send(subscribe{});
    sim.run_until_idle();

    store.lose_answers();
    auto first =
        accounts["alice"].async_request(pay{"bob", 30}, {.id = "order-17"}, sim.use_pending());
    std::cout << first.error().message() << '\n';

    sim.run(transfer, accounts);
    sim.advance(25h);
    std::cout << accounts["alice"].blocking_request(balance{}) << ' '
              << accounts["bob"].blocking_request(balance{}) << '\n';
}
