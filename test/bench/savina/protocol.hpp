// What the Savina programs are made of. They follow the descriptions by Imam and Sarkar (2014).
//
// Each program is written once, so that every library runs the same protocol and arithmetic.
// A role is an actor's state and handler: it is built from the actor's index, and is called with
// a `post` and a `note`. A library supplies the post:
//
//   post.send(index, note)
//   post.template spawn<Role>(index)
//
// There is one type of message, which is every library's cheapest form: nothing is matched.
// A program's `set_up` plans it and spawns its roles. The clock starts when actor 0 is sent `go`.
//
// These headers are C++17, because CAF 0.17 is.
#pragma once

#include "../bench.hpp"

#include <cstddef>
#include <cstdint>

/// Gives a function the same code and alignment in every library's program.
#define SAVINA_ARITHMETIC [[gnu::noinline, gnu::aligned(64)]] inline

namespace savina {

using bench::i64;
using bench::n;

/// Each program numbers its further kinds of note from 1.
constexpr int go = 0;

/// No program has more actors than this.
constexpr int max_actors = 4096;

struct note {
    int kind = go;
    int actor = 0;
    i64 value = 0;
};

/// A sequence that is the same in every program and in its checksum.
class random_numbers {
public:
    explicit random_numbers(int seed) : state_(static_cast<std::uint32_t>(seed) + 1) {}

    int below(int limit) {
        state_ = state_ * 1664525u + 1013904223u;
        return static_cast<int>((std::uint64_t{state_} * static_cast<std::uint64_t>(limit)) >> 32);
    }

private:
    std::uint32_t state_;
};

/// Spawns the actors first..last.
template <class Role, class Post>
void spawn_range(Post& post, int first, int last) {
    for (int index = first; index <= last; ++index)
        post.template spawn<Role>(index);
}

/// Sends `go` to the actors first..last.
template <class Post>
void start_range(Post& post, int first, int last) {
    for (int index = first; index <= last; ++index)
        post.send(index, note{});
}

}  // namespace savina
