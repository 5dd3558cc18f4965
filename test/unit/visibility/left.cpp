#include "sides.hpp"

namespace sides::left {

std::unique_ptr<iso::runtime> make_runtime() {
    return std::make_unique<iso::runtime>();
}

iso::actor_ref<faults::echoer> spawn_echoer() {
    return iso::spawn_actor<faults::echoer>();
}

iso::isolate spawn_idler(iso::runtime& rt) {
    return rt.spawn(faults::stay_alive);
}

iso::capability make_capability() {
    return {};
}

void start_timer(faults::counter const& fired) {
    iso::after(std::chrono::milliseconds(1), [fired] { fired.add(); });
}

}  // namespace sides::left
