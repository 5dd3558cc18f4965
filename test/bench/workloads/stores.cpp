// Stored entities, beside hand-written code that batches the same SQL with the same syncs.
//
// A workload is CLIENT_ENGINE_LOAD, such as entities_sqlite_many_keys.
//
//   CLIENT  entities  callers that each await one request after another
//           bare      a loop on the engine's C API, with one batch for a request of every caller
//           store     that loop on `entity_store`, which shows the store's share of a difference
//   ENGINE  sqlite    a temporary file
//           postgres  the database in ISOLATES_BENCH_POSTGRES, or else a temporary server
//   LOAD    single     1 caller deposits
//           one_key    64 callers deposit to one account
//           many_keys  64 callers deposit, each to an account of its own
//           read       1 caller asks for a balance
//           reads      64 callers ask, each for that of its own account
//
// Every account starts with one cent, and a deposit is one cent. Checksum: the sum of the balances
// in the replies.
//
// stored_keys_many fills an SQLite file with ten million accounts. A new process opens it, and
// reads 100,000 of them, of which 10,000 may be active. stored_keys_few has only those 100,000.

#include "../../stores/postgres_process.hpp"
#include "../bench.hpp"
#include "store_clients.hpp"

#include <isolates/entities.hpp>
#include <isolates/postgres.hpp>
#include <isolates/sqlite.hpp>

#include <sys/prctl.h>
#include <sys/wait.h>

#include <fstream>
#include <optional>

namespace {

namespace asio = boost::asio;
namespace iso = isolates;
using bench::i64;
using workloads::bank;

struct load {
    std::string_view name;
    i64 callers;
    i64 accounts;
    bool deposits;
    double rounds;
};

constexpr load loads[] = {{"single", 1, 1, true, 2000},
                          {"one_key", 64, 1, true, 1000},
                          {"many_keys", 64, 64, true, 1000},
                          {"read", 1, 1, false, 20'000},
                          {"reads", 64, 64, false, 4000}};

load chosen;

// Entities

struct ledger {
    static constexpr std::string_view wire_name = workloads::ledger_type;
    i64 cents = 0;
};

struct deposit {
    using reply_type = i64;
    i64 cents = 0;
};

struct balance {
    using reply_type = i64;
};

struct account {
    using messages = iso::messages<deposit, balance>;
    using state_type = ledger;

    explicit account(iso::entity<account> entity) : self(entity) {}

    i64 operator()(deposit asked) { return self.edit().cents += asked.cents; }
    i64 operator()(balance) const { return self.state().cents; }

    iso::entity<account> self;
};

asio::awaitable<void> call(iso::send_port<deposit, balance> port) {
    i64 sum = 0;
    for (i64 i = 0; i < bench::n; ++i) {
        if (chosen.deposits) {
            sum += co_await port.async_request(deposit{1});
        } else {
            sum += co_await port.async_request(balance{});
        }
    }
    bench::done(sum);
}

void use_entities(bank const& plan, std::shared_ptr<iso::entity_store> const& store) {
    static bank const* const shared_plan = &plan;
    static auto const shared_store = store;

    iso::run({.threads = static_cast<std::size_t>(bench::threads)}, []() -> asio::awaitable<void> {
        iso::entities<account> const accounts{{.name = shared_plan->name, .store = shared_store}};
        for (std::string const& key : shared_plan->keys) {
            co_await accounts[key].async_request(deposit{1});
        }

        bench::start();
        for (std::size_t i = 0; i < static_cast<std::size_t>(chosen.callers); ++i) {
            iso::spawn(call, accounts[shared_plan->keys[i % shared_plan->keys.size()]]);
        }

        iso::receive_port<int> never;
        co_await never.async_receive();
    });
}

// The loops

template <class Client>
void use_loop(Client client) {
    i64 const per_account = chosen.callers / chosen.accounts;
    i64 cents = 1;
    client.write(0, cents);

    bench::start();
    i64 sum = 0;
    for (i64 round = 1; round <= bench::n; ++round) {
        if (chosen.deposits) {
            sum += chosen.accounts * (per_account * cents + bench::triangle(per_account));
            client.write(round, cents += per_account);
        } else {
            sum += client.sum_of_versions();  // One commit has made each balance one cent.
        }
    }
    bench::done(sum);
}

void run(std::string_view client, bool is_sqlite, std::string const& place) {
    // A database that outlives the run must not have these accounts yet.
    bank plan{.name = "bench-" + std::to_string(bench::clock::now().time_since_epoch().count())};
    for (i64 i = 0; i < chosen.accounts; ++i) {
        plan.keys.push_back("account-" + std::to_string(100 + i));
    }

    i64 const requests = chosen.callers * bench::n;
    i64 const balances = chosen.accounts * (bench::triangle(requests / chosen.accounts + 1) - 1);
    bench::expect(requests, chosen.deposits ? balances : requests,
                  client == "entities" ? chosen.callers : 1);

    auto store = is_sqlite ? iso::sqlite_store(place) : iso::postgres_store(place);
    if (client == "entities") {
        use_entities(plan, store);
    } else if (client == "store") {
        use_loop(workloads::store_client(plan, store));
    } else {
        store.reset();  // It has made the tables.
        is_sqlite ? use_loop(workloads::sqlite_client(plan, place))
                  : use_loop(workloads::postgres_client(plan, place));
    }
}

// Many stored keys

constexpr i64 visited_keys = 100'000;

std::string key_of(i64 number) {
    return std::to_string(1'000'000'000 + number);
}

void fill(std::string const& file, i64 keys) {
    namespace stored = iso::stored;
    constexpr i64 batch = 100'000;

    auto const bytes = iso::wire::encode(ledger{1});
    stored::value const one_cent{std::string(ledger::wire_name),
                                 {reinterpret_cast<char const*>(bytes.data()), bytes.size()}};
    auto const store = iso::sqlite_store(file);
    for (i64 first = 0; first < keys; first += batch) {
        std::vector<stored::write> writes;
        for (i64 i = first; i < std::min(first + batch, keys); ++i) {
            writes.push_back(
                {.key = key_of(i), .change = stored::state_change::put, .state = one_cent});
        }
        store->commit("account", writes);
    }
}

/// From files, by this process so far.
i64 bytes_read() {
    std::string label;
    i64 count = 0;
    std::ifstream("/proc/self/io") >> label >> count;
    return count;
}

asio::awaitable<void> visit(std::string file, i64 keys) {
    using bench::detail::add_field;

    i64 const read_before = bytes_read();
    bench::start();
    iso::entities<account> const accounts{
        {.name = "account", .max_active = visited_keys / 10, .store = iso::sqlite_store(file)}};

    i64 sum = 0;
    for (i64 i = 0; i < bench::n; ++i) {
        sum += co_await accounts[key_of(i * keys / bench::n)].async_request(balance{});
        if (i == 0) {
            add_field("start_ms", 1e3 * bench::detail::since(bench::detail::t0));
        } else if (i == 10) {  // The calls of the first scan have taken turns with these loads.
            add_field("start_bytes", static_cast<double>(bytes_read() - read_before));
        }
    }
    add_field("resident_bytes", static_cast<double>(bench::detail::rss()));
    add_field("keys", static_cast<double>(keys));
    bench::done(sum);
}

// Processes

/// A workload ends its process without unwinding, so it runs in a child, and this one cleans up.
template <class Function>
int run_in_child(Function function) {
    pid_t const child = iso::detail::checked_call(::fork(), "fork");
    if (child == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        function();
        std::_Exit(0);
    }

    int status = 0;
    ::waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

int measure_load(std::string_view client, bool is_sqlite) {
    harness::temporary_folder const folder;
    std::optional<harness::postgres_process> server;

    std::string place = folder / "bank.db";
    if (!is_sqlite) {
        char const* const given = std::getenv("ISOLATES_BENCH_POSTGRES");
        place = given != nullptr ? given : server.emplace().conninfo();
    }

    return run_in_child([&] {
        run(client, is_sqlite, place);
        bench::fail(1, "the workload has not finished");
    });
}

int measure_stored_keys(i64 times_as_many) {
    harness::temporary_folder const folder;
    std::string const file = folder / "bank.db";

    bench::set_size(visited_keys);
    bench::expect(bench::n, bench::n);
    i64 const keys = times_as_many * bench::n;

    if (int const status = run_in_child([&] { fill(file, keys); }); status != 0) {
        return status;
    }
    return run_in_child([&] {
        iso::run({.threads = static_cast<std::size_t>(bench::threads)}, visit, file, keys);
    });
}

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line("isolates", argc, argv);
    if (bench::workload == "stored_keys_few" || bench::workload == "stored_keys_many") {
        return measure_stored_keys(bench::workload == "stored_keys_few" ? 1 : 100);
    }
    for (std::string const client : {"entities", "bare", "store"}) {
        for (std::string_view const engine : {"_sqlite_", "_postgres_"}) {
            for (load const& each : loads) {
                if (bench::workload == std::string(client).append(engine).append(each.name)) {
                    chosen = each;
                    bench::set_size(each.rounds);
                    return measure_load(client, engine == "_sqlite_");
                }
            }
        }
    }
    bench::fail(2, "unknown workload: " + bench::workload);
}
