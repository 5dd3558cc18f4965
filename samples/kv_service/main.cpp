// A key-value service over HTTP: an isolate for each connection, and supervised shards.
//
//   kv_service --port 8080
//   curl -X PUT -d blue 'localhost:8080/keys/colour?ttl_ms=60000'
//   curl localhost:8080/keys/colour
//   curl -X DELETE localhost:8080/keys/colour
//
// SIGTERM or Ctrl-C ends it, after every request that has begun to arrive is answered.

#include "server.hpp"
#include "settings.hpp"

#include <isolates/actors.hpp>

#include <iostream>

namespace iso = isolates;

namespace kv {

asio::awaitable<void> serve(settings limits) {
    server whole(limits);
    whole.keys.end_on_signal();
    std::cout << "listening on http://" << whole.door.address() << '\n' << std::flush;
    co_await whole.run();
    std::cout << "drained\n";
}

}  // namespace kv

int main(int argc, char** argv) {
    auto const limits = kv::parse_settings(argc, argv);
    if (!limits) {
        std::cerr << "usage: kv_service [OPTIONS]\n" << kv::usage;
        return 2;
    }

    // No handler here blocks, so the pool has no reason to grow.
    std::size_t const threads = limits->threads > 0 ? limits->threads : iso::default_thread_count();

    try {
        iso::run({.threads = threads, .max_threads = threads}, kv::serve, *limits);
    } catch (std::exception const& failure) {
        std::cerr << "kv_service: " << failure.what() << '\n';
        return 1;
    }
}
