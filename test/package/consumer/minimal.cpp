// Linking isolates::actors must bring C++20, Boost, threads and the headers of its three modules.

#include <isolates/actors/core/priority.hpp>
#include <isolates/scheduler/time.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <thread>

static_assert(__cplusplus >= 202002L);

int main() {
    auto chosen = isolates::priority::before_next_event;
    std::thread([&] { chosen = isolates::priority::immediate; }).join();
    return chosen == isolates::priority::immediate ? 0 : 1;
}
