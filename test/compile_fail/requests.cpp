#include <isolates/actors.hpp>

#include <string>

namespace asio = boost::asio;
namespace iso = isolates;

struct total {
    using reply_type = int;
};

struct get {
    using reply_type = int;
    std::string key;
};

struct store {
    using messages = iso::messages<total, get>;

    int operator()(total) { return 0; }
    int operator()(get const&) { return 0; }
};

asio::awaitable<void> ask(iso::actor_ref<store> actor, get named) {
    co_await actor.async_request(iso::urgent(iso::moved(named)), {.id = "one"});
    co_await actor.port().async_request(total{}, {.waits_for_room = true});

#if defined(CASE_urgent_temporary)
    // error: GCC 12 destroys an aggregate temporary twice
    // only: gcc12
    co_await actor.async_request(iso::urgent(get{"key"}));
#elif defined(CASE_options_after_spawn)
    // error: give the handle a name first
    // only: gcc12
    co_await iso::spawn_actor<store>({.name = "x"}).async_request(total{}, {.id = "one"});
#endif
}
