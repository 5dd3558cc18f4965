// The Savina programs by name. protocol.hpp says what a library has to supply.
#pragma once

#include "bank.hpp"
#include "bounded_buffer.hpp"
#include "chameneos.hpp"
#include "dictionary.hpp"
#include "nqueens.hpp"
#include "philosophers.hpp"
#include "sieve.hpp"
#include "trapezoid.hpp"

#include <map>
#include <string>

namespace savina {

/// Plans the program that the command line names, and spawns its actors.
template <class Post>
void set_up(Post& post) {
    const std::map<std::string, void (*)(Post&)> programs = {
        {"philosophers", philosophers::set_up<Post>},
        {"bank", bank::set_up<Post>},
        {"bounded_buffer", bounded_buffer::set_up<Post>},
        {"sieve", sieve::set_up<Post>},
        {"nqueens", nqueens::set_up<Post>},
        {"trapezoid", trapezoid::set_up<Post>},
        {"chameneos", chameneos::set_up<Post>},
        {"dictionary", dictionary::set_up<Post>},
    };

    const auto found = programs.find(bench::workload);
    if (found == programs.end())
        bench::unsupported();
    found->second(post);
}

}  // namespace savina
