// Ends the operations on an actor's own sockets that a cancellation has not reached.
//
// Destroying the actor would end them too, but a frame or another thread may still use it. Asio has
// no list of an executor's sockets, so they are found by their layout, which the tests check
// against each Boost that they run with. If it differs, nothing is found, and the operation is
// reported.
#pragma once

#include <isolates/actors/core/detail/state_words.hpp>
#include <isolates/scheduler/detail/platform.hpp>

#include <cstdint>
#include <cstring>

namespace isolates::detail {

/// Shuts down each Asio socket that lies in `state` and has the executor of the isolate at `cell`.
ISOLATES_COLD void shut_down_member_sockets(state_words state, void const* cell) noexcept {
    // The words of a socket. Its executor begins with the cell, and has a pointer to itself.
    enum word : std::size_t { service, descriptor, reactor_data, protocol, executor, target = 8 };
    struct descriptor_word {
        int handle;
        unsigned char flags;
    };
    constexpr unsigned stream_or_datagram = 16 | 32;

    if constexpr (sizeof(descriptor_word) == sizeof(std::uintptr_t)) {
        for (std::size_t at = 0; at + target < state.size(); ++at) {
            if (state[at + executor] != reinterpret_cast<std::uintptr_t>(cell) ||
                state[at + target] != state.address(at + executor) || state[at + service] == 0 ||
                state[at + reactor_data] == 0) {
                continue;
            }
            std::uintptr_t const bytes = state[at + descriptor];
            descriptor_word socket{};
            std::memcpy(&socket, &bytes, sizeof socket);
            if ((socket.flags & stream_or_datagram) != 0) {
                shut_down_socket(socket.handle);
            }
        }
    }
}

}  // namespace isolates::detail
