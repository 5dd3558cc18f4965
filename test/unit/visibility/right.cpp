#include "sides.hpp"

namespace sides::right {

boost::asio::awaitable<long> ask(iso::actor_ref<faults::echoer> target) {
    co_await iso::async_sleep(std::chrono::milliseconds(1));
    co_return co_await target.async_request(faults::echo{6});
}

long ask_blocking(iso::actor_ref<faults::echoer> const& target) {
    return target.blocking_request(faults::echo{6});
}

iso::isolate spawn_idler(iso::runtime& rt) {
    return rt.spawn(faults::stay_alive);
}

iso::capability make_capability() {
    return {};
}

iso::isolate current() {
    return iso::this_isolate::handle();
}

void kill(iso::isolate const& victim) {
    victim.kill(iso::priority::immediate);
}

}  // namespace sides::right
