// The requests* workloads of bench.hpp for the C++ Actor Framework, 0.17 or 1.1.
// THREADS is the number of scheduler workers.
#include <caf/all.hpp>

#include "../bench.hpp"

#include <cstddef>
#include <vector>

namespace {

using bench::i64;
using bench::n;
using self_pointer = caf::event_based_actor*;

#if CAF_VERSION >= 10000

constexpr const char* peer_name = "caf1";

void configure(caf::actor_system_config& config) {
    config.set("caf.scheduler.max-threads", bench::threads);
    config.set("caf.metrics.disable-running-actors", true);
}

auto request(self_pointer self, const caf::actor& to, i64 value) {
    return self->mail(value).request(to, bench::ask_timeout);
}

void start(const caf::actor& client) {
    caf::anon_mail(true).send(client);
}

#else

constexpr const char* peer_name = "caf017";

void configure(caf::actor_system_config& config) {
    config.set("scheduler.max-threads", bench::threads);
}

auto request(self_pointer self, const caf::actor& to, i64 value) {
    return self->request(to, bench::ask_timeout, value);
}

void start(const caf::actor& client) {
    caf::anon_send(client, true);
}

#endif

caf::behavior store() {
    ++bench::started;
    return {[](i64 value) { return value + 1; }};
}

/// It serves other requests while it waits, which is quicker than `await`.
caf::behavior service(self_pointer self, const caf::actor& own_store) {
    ++bench::started;
    return {[self, own_store](i64 value) {
        auto promise = self->make_response_promise<i64>();
        request(self, own_store, value).then([promise](i64 answer) mutable {
            promise.deliver(answer);
        });
        return promise;
    }};
}

/// `server` is the client's behavior's, and so lives as long as the client does.
void ask(self_pointer self, const caf::actor* server, i64 value, i64 sum) {
    request(self, *server, value).then([=](i64 answer) {
        answer == n ? bench::done(sum + answer) : ask(self, server, answer, sum + answer);
    });
}

caf::behavior client(self_pointer self, const caf::actor& server) {
    ++bench::started;
    return {[self, server](bool) { ask(self, &server, 0, 0); }};
}

}  // namespace

int main(int argc, char** argv) {
    bench::init(peer_name, argc, argv);
    if (bench::tiers.clients == 0)
        bench::unsupported();

#if CAF_VERSION >= 10000
    caf::core::init_global_meta_objects();
#endif
    caf::actor_system_config config;
    configure(config);
    caf::actor_system system(config);

    std::vector<caf::actor> stores(std::size_t(bench::tiers.stores));
    std::vector<caf::actor> services(std::size_t(bench::tiers.services));
    std::vector<caf::actor> clients(std::size_t(bench::tiers.clients));
    for (caf::actor& each : stores)
        each = system.spawn(store);
    for (std::size_t i = 0; i < services.size(); ++i)
        services[i] = system.spawn(service, stores[i % stores.size()]);
    for (std::size_t i = 0; i < clients.size(); ++i)
        clients[i] = system.spawn(client, services[i % services.size()]);
    bench::await_started(i64(stores.size() + services.size() + clients.size()));

    bench::start();
    for (const caf::actor& each : clients)
        start(each);
    bench::park();
}
