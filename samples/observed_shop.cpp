// A shop with something wrong in every corner, for the observatory to show.
//
//   observed_shop [SECONDS [CUSTOMERS [THEIR_NAME]]]
//
// prints its page's address, and runs until SECONDS are over or it is interrupted.

#include <isolates/actors.hpp>
#include <isolates/observatory.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/signal_set.hpp>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <memory_resource>
#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;

struct order {
    unsigned number;
};

struct charge {
    using reply_type = bool;
    unsigned number;
};

struct receipt {
    unsigned number;
};

/// Fails now and then, and is restarted.
struct payments {
    using messages = iso::messages<charge>;

    bool operator()(charge asked) const {
        if (asked.number % 2500 == 100) {
            throw std::runtime_error("the bank hung up on order " + std::to_string(asked.number));
        }
        return true;
    }
};

/// Is too slow for its mail, so its mailbox fills up.
struct printer {
    using messages = iso::messages<receipt>;

    void operator()(receipt) const { std::this_thread::sleep_for(5ms); }
};

/// Keeps the latest orders on its own heap.
struct ledger {
    using messages = iso::messages<order>;

    void operator()(order sold) {
        entries.resize(entries.size() % 100'000);
        entries.push_back(sold.number);
    }

    std::pmr::vector<unsigned> entries{iso::this_isolate::memory()};
};

/// Waits for the payments, and passes the order on.
class till {
public:
    using messages = iso::messages<order>;

    till(iso::send_port<charge> bank, iso::send_port<order> books, iso::send_port<receipt> paper)
        : bank_(std::move(bank)), books_(std::move(books)), paper_(std::move(paper)) {}

    asio::awaitable<void> operator()(order placed) {
        auto const [failed, paid] =
            co_await bank_.async_request(charge{placed.number}, asio::as_tuple(asio::deferred));
        if (paid) {
            books_.send(placed);
            std::ignore = paper_.try_send(receipt{placed.number});
        }
    }

private:
    iso::send_port<charge> bank_;
    iso::send_port<order> books_;
    iso::send_port<receipt> paper_;
};

/// Does nothing, in any number.
struct customer {
    using messages = iso::messages<receipt>;

    void operator()(receipt) const {}
};

/// Blocks its thread for seconds at a time.
void write_reports() {
    iso::after(2s, [] {
        for (int page = 0; page < 600; ++page) {
            std::this_thread::sleep_for(10ms);
            iso::this_isolate::checkpoint();
        }
        write_reports();
    });
}

/// Now and then it also writes to a customer who has left.
void place_orders(std::vector<iso::actor_ref<till>> tills) {
    auto const departed = iso::spawn_actor<customer>();
    departed.stop();

    iso::every(20ms, [=, number = 0U, random = std::minstd_rand()]() mutable {
        for (auto left = random() % 24; left > 0; --left) {
            std::ignore = tills[random() % tills.size()].try_send(order{++number});
        }
        if (random() % 50 == 0) {
            departed.send(receipt{number});
        }
    });
}

void open_shop(iso::group const& staff) {
    auto const shop = iso::spawn_supervisor({}, {.name = "shop", .group = staff});
    auto const office =
        shop.spawn_supervisor({.within = 1s, .backoff = 300ms}, {.name = "office", .group = staff});
    auto const bank = office.spawn_actor<payments>({.name = "payments", .group = staff});
    auto const books = office.spawn_actor<ledger>({.name = "ledger", .group = staff});
    auto const paper =
        shop.spawn_actor<printer>({.name = "printer", .capacity = 500, .group = staff});

    std::vector<iso::actor_ref<till>> tills;
    for (char const* name : {"till 1", "till 2", "till 3"}) {
        tills.push_back(shop.spawn_actor<till>({.name = name, .capacity = 1000, .group = staff},
                                               bank.port(), books.port(), paper.port()));
    }
    iso::spawn({.name = "orders", .group = staff}, place_orders, tills);
    iso::spawn({.name = "reports", .group = staff}, write_reports);
}

asio::awaitable<void> run_shop(iso::duration length, std::size_t customers,
                               std::string their_name) {
    iso::observatory const observatory{{.allow_control = true}};

    iso::group const staff{{.name = "staff"}};
    open_shop(staff);
    std::vector<iso::actor_ref<customer>> crowd(customers);
    for (auto& each : crowd) {
        each = iso::spawn_actor<customer>({.name = their_name});
    }

    asio::signal_set interruption(iso::this_isolate::executor(), SIGINT, SIGTERM);
    std::cout << observatory.url() << '\n' << std::flush;
    co_await interruption.async_wait(iso::with_timeout(length, asio::as_tuple(asio::deferred)));
    staff.kill(iso::priority::immediate);
}

int main(int argc, char** argv) {
    std::chrono::duration<double> const length(argc > 1 ? std::atof(argv[1]) : 3600);
    std::size_t const customers = argc > 2 ? std::strtoul(argv[2], nullptr, 10) : 1000;
    std::string const their_name = argc > 3 ? argv[3] : "";

    // The page shows what would be printed here.
    iso::run({.on_diagnostic = [](iso::diagnostic const&) {}}, run_shop, length, customers,
             their_name);
}
