#include <isolates/transport/process.hpp>

namespace iso = isolates;

struct deposit {
    static constexpr std::string_view wire_name = "deposit";
};

struct withdrawal {
    static constexpr std::string_view wire_name = "deposit";
};

boost::asio::awaitable<void> use() {
    iso::process_options const options{.entry = "entry"};
#if defined(CASE_pointer_argument)
    // error: an argument of a process is encoded
    co_await iso::async_spawn_process(options, &options);
#elif defined(CASE_braced_options)
    // error: GCC 12 destroys an aggregate temporary twice
    // only: gcc12
    co_await iso::async_spawn_process({.entry = "entry"});
#elif defined(CASE_pointer_parameter)
    // error: a parameter of this entry can't come from another process
    iso::child_entry const entry("entry", [](int*) {});
#elif defined(CASE_duplicate_wire_name)
    // error: two types of this port have the same wire name
    iso::send_port<deposit, int, withdrawal> const account;
    co_await iso::async_spawn_process(options, account);
#elif defined(CASE_duplicate_built_in_name)
    // error: two types of this port have the same wire name
    iso::send_port<iso::send_port<int>, iso::send_port<deposit>> const registry;
    co_await iso::async_spawn_process(options, registry);
#endif
    co_await iso::async_spawn_process(options, 1, "text");
}
