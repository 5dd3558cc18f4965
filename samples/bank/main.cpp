// A bank on SQLite that is killed in the middle of a transfer, and loses nothing.
//
// Each account is an entity. A payment debits one account and tells the other to take the money.
// The process dies between the two. The next one finds the tell in the file, and delivers it.

#include <isolates/entities.hpp>
#include <isolates/sqlite.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;

// Whatever is stored has a wire name: the state, and the messages that are told.

struct ledger {
    static constexpr std::string_view wire_name = "bank.ledger";
    long cents = 0;
};

struct credit {
    static constexpr std::string_view wire_name = "bank.credit";
    long cents = 0;
};

struct deposit {
    using reply_type = void;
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

enum class fate { crashes, survives };

class account {
public:
    using messages = iso::messages<deposit, pay, credit, balance>;
    using state_type = ledger;

    account(iso::entity<account> self, fate process) : self_(self), process_(process) {}

    void operator()(deposit m) const { self_.edit().cents += m.cents; }
    long operator()(balance) const { return self_.state().cents; }

    bool operator()(pay const& m) const {
        if (m.cents <= 0 || m.cents > self_.state().cents) {
            return false;
        }
        self_.edit().cents -= m.cents;
        self_.tell(m.to, credit{m.cents});  // Commits with the debit.
        return true;
    }

    void operator()(credit m) const {
        if (process_ == fate::crashes) {
            std::cout << "The money has left alice, and has not reached bob. kill -9!\n"
                      << std::flush;
            std::raise(SIGKILL);
        }
        self_.edit().cents += m.cents;
    }

private:
    iso::entity<account> self_;
    fate process_;
};

using bank = iso::entities<account>;

bank open_bank(std::string const& file, fate process) {
    return bank({.name = "account", .store = iso::sqlite_store(file)}, process);
}

asio::awaitable<void> show_balances(bank accounts) {
    long const alice = co_await accounts["alice"].async_request(balance{});
    long const bob = co_await accounts["bob"].async_request(balance{});
    std::cout << "  alice " << alice << ", bob " << bob << ", together " << alice + bob << '\n';
}

/// The id makes it safe to repeat.
asio::awaitable<bool> pay_rent(bank accounts) {
    pay const rent{"bob", 30};
    co_return co_await accounts["alice"].async_request(rent, {.id = "rent-for-may"});
}

asio::awaitable<void> before_crash(std::string file) {
    bank const accounts = open_bank(file, fate::crashes);

    std::cout << "Alice deposits 100.\n";
    co_await accounts["alice"].async_request(deposit{100});
    co_await show_balances(accounts);

    std::cout << "She pays bob 30.\n";
    co_await pay_rent(accounts);
    co_await iso::async_sleep(1min);  // The crash comes first.
}

asio::awaitable<void> after_crash(std::string file) {
    std::cout << "\nA new process opens the file, and finishes the transfer by itself.\n";
    bank const accounts = open_bank(file, fate::survives);

    // A tell arrives in its own time, so a request may overtake it.
    while (co_await accounts["bob"].async_request(balance{}) == 0) {
        co_await iso::async_sleep(10ms);
    }
    co_await show_balances(accounts);

    std::cout << "Alice can't know whether she has paid, so she repeats the request.\n";
    bool const paid = co_await pay_rent(accounts);
    std::cout << (paid ? "It is paid, and only once.\n" : "It is refused.\n");
    co_await show_balances(accounts);

    co_await accounts.async_shutdown(5s);
}

int main() {
    std::string folder = std::filesystem::temp_directory_path() / "bank-XXXXXX";
    if (::mkdtemp(folder.data()) == nullptr) {
        std::cerr << "bank: can't make " << folder << '\n';
        return 1;
    }
    std::string const file = folder + "/bank.db";

    if (::fork() == 0) {
        iso::run(before_crash, file);
        return 1;
    }

    int status = 0;
    bool const was_killed =
        ::wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    if (was_killed) {
        iso::run(after_crash, file);
    }
    std::filesystem::remove_all(folder);
    return was_killed ? 0 : 1;
}
