#include <isolates/actors/spawn/stash.hpp>
#include <isolates/actors/supervision/supervisor.hpp>

#include <memory>

namespace iso = isolates;

struct question {
    using reply_type = int;
};

void use(iso::supervisor const& boss, iso::request<question> asked) {
#if defined(CASE_move_only_argument)
    // error: a supervised child gets a copy of its arguments at each start
    boss.spawn([](std::unique_ptr<int>) {}, std::make_unique<int>());
#elif defined(CASE_captures)
    // error: an entry's captures would be shared
    boss.spawn([&asked] { asked.reply(1); });
#elif defined(CASE_bare_request_stashed)
    // error: a request is stashed with its duty to reply
    iso::stash(asked.message());
#else
    boss.spawn([](int) {}, 1);
    iso::stash(std::move(asked));
#endif
}
