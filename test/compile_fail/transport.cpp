#include <isolates/transport/process.hpp>

namespace iso = isolates;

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
#endif
    co_await iso::async_spawn_process(options, 1, "text");
}
