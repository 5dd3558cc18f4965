// The code of docs/stores.md. It uses SQLite, unless it is given the connection string of an empty
// PostgreSQL database.

#include <isolates/actors/testing/store_checks.hpp>
#include <isolates/postgres.hpp>
#include <isolates/sqlite.hpp>

#include <filesystem>
#include <iostream>
#include <memory>
#include <random>
#include <string>

namespace iso = isolates;
using namespace std::chrono_literals;

std::shared_ptr<iso::entity_store> open_store(std::string const& conninfo) {
    if (conninfo.empty()) {
        return iso::sqlite_store("bank.db");
    }
    return iso::postgres_store(conninfo, {.timeout = 5s});
}

void back_up() {
    auto const store = iso::sqlite_store("bank.db");  // The same store that the entities use.
    iso::back_up_sqlite(*store, "monday.db");
}

void check(std::string const& conninfo) {
    std::string const failures = iso::testing::check_store([&] { return open_store(conninfo); });
    std::cout << (failures.empty() ? "The store keeps the contract.\n" : failures);
}

int main(int argc, char** argv) {
    namespace fs = std::filesystem;
    fs::path const folder =
        fs::temp_directory_path() / ("isolates-" + std::to_string(std::random_device()()));
    fs::create_directory(folder);
    fs::current_path(folder);

    check(argc > 1 ? argv[1] : "");
    back_up();
    std::cout << "The backup " << (fs::exists("monday.db") ? "exists" : "is missing") << ".\n";

    fs::remove_all(folder);
}
