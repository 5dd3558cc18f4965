// ../compile/actor.cpp for the C++ Actor Framework, 0.17 or 1.1.

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/stateful_actor.hpp>

#include <chrono>
#include <map>
#include <string>

namespace {

struct cache_state {
    std::map<std::string, std::string> entries;
};

caf::behavior cache(caf::stateful_actor<cache_state>* self, caf::actor const& store) {
#if CAF_VERSION >= 10000
    auto& entries = self->state().entries;
    auto const tick = [self] {
        self->mail(caf::tick_atom{}).delay(std::chrono::minutes(1)).send(self);
    };
    auto const load = [self, store](std::string const& key) {
        return self->mail(key).request(store, std::chrono::seconds(30));
    };
#else
    auto& entries = self->state.entries;
    auto const tick = [self] {
        self->delayed_send(self, std::chrono::minutes(1), caf::tick_atom{});
    };
    auto const load = [self, store](std::string const& key) {
        return self->request(store, std::chrono::seconds(30), key);
    };
#endif
    tick();

    return {
        [tick, &entries](caf::tick_atom) {
            entries.clear();
            tick();
        },
        [&entries](caf::put_atom, std::string const& key, std::string const& value) {
            entries[key] = value;
        },
        [self, load, &entries](caf::get_atom, std::string const& key) {
            auto answer = self->make_response_promise<std::string>();
            if (entries.contains(key)) {
                answer.deliver(entries[key]);
                return answer;
            }
            load(key).await([answer, key, &entries](std::string const& value) mutable {
                answer.deliver(entries[key] = value);
            });
            return answer;
        },
    };
}

}  // namespace

caf::actor start_cache(caf::actor_system& system, caf::actor const& store) {
    return system.spawn(cache, store);
}
