// The Savina programs and the everyday ones, by name. protocol.hpp says what a library has to
// supply.
#pragma once

#include "bank.hpp"
#include "bounded_buffer.hpp"
#include "chameneos.hpp"
#include "dictionary.hpp"
#include "everyday.hpp"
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
        {"scatter_20", [](Post& to) { scatter::set_up(to, 4, 20); }},
        {"scatter_200", [](Post& to) { scatter::set_up(to, 4, 200); }},
        {"scatter_wide", [](Post& to) { scatter::set_up(to, 100, 3); }},
        {"stages", [](Post& to) { stages::set_up(to, 4, 8, 5); }},
        {"stages_short", [](Post& to) { stages::set_up(to, 9, 50, 1); }},
        {"stages_long", [](Post& to) { stages::set_up(to, 2, 3, 70); }},
        {"tiers", [](Post& to) { tiers::set_up(to, 256, 16, 200); }},
        {"tiers_few", [](Post& to) { tiers::set_up(to, 12, 3, 2'000); }},
        {"pairs", [](Post& to) { pairs::set_up(to, 64); }},
        {"pairs_few", [](Post& to) { pairs::set_up(to, 3); }},
    };

    const auto found = programs.find(bench::workload);
    if (found == programs.end())
        bench::unsupported();
    found->second(post);
}

}  // namespace savina
