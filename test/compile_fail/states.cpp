#include <isolates/actors.hpp>

#include <chrono>

namespace iso = isolates;

struct start {};
struct halt {};

struct motor {
    struct idle {};
    struct broken {};

    struct running {
        static constexpr std::chrono::seconds timeout{1};
    };

    using messages = iso::messages<start, halt>;
    using states = iso::states<idle, running>;

    void operator()(idle&, start) { iso::become(this, running{}); }
    void operator()(halt) { iso::become(this, idle{}); }

#if defined(CASE_unhandled_pair)
    // error: has no handler in one of the actor's states
#else
    void operator()(running&, start) {}
#endif

#if defined(CASE_unhandled_timeout)
    // error: a state has a timeout that nothing handles
#else
    void on_timeout(running&) {}
#endif

#if defined(CASE_unlisted_state)
    // error: not among the actor's states
    void fail() { iso::become(this, broken{}); }
#elif defined(CASE_private_hook)
    // error: on_enter would never be called
private:
    void on_enter(running&) {}
#endif
};

/// Only `iso::states` makes a state machine.
struct lamp {
    enum class states { off, on };

    using messages = iso::messages<start>;

    void operator()(start) {}
};

void spawn_all() {
    iso::spawn_actor<motor>();
    iso::spawn_actor<lamp>();
}
