// The programs of ../savina for SObjectizer 5.8.
#include "so5_set_up.hpp"

#include "../savina/programs.hpp"

#include <array>
#include <cstddef>
#include <string>
#include <utility>

namespace {

using savina::note;

/// A slot is written once, before anything is sent to it.
std::array<so_5::mbox_t, savina::max_actors> mboxes;

so_5::disp_binder_shptr_t binder;

/// How many agents start before the clock does.
bench::i64 first_agents = 0;

template <class Role>
class player;

struct post {
    static void send(int index, note m) { so_5::send<note>(mboxes[std::size_t(index)], m); }

    template <class Role>
    void spawn(int index) const {
        environment.introduce_coop(binder, [index](so_5::coop_t& coop) {
            mboxes[std::size_t(index)] = coop.make_agent<player<Role>>(index)->so_direct_mbox();
        });
    }

    so_5::environment_t& environment;
};

template <class Role>
class player final : public so_5::agent_t {
public:
    player(context_t context, int index) : agent_t(std::move(context)), role_(index) {}

    void so_define_agent() override {
        so_subscribe_self().event(
            [this, out = post{so_environment()}](const note& m) { role_(out, m); });
    }

    void so_evt_start() override {
        if (++bench::started == first_agents) {
            bench::start();
            post::send(0, note{});
        }
    }

private:
    Role role_;
};

/// Puts the first agents into one cooperation.
struct first_post {
    template <class Role>
    void spawn(int index) {
        mboxes[std::size_t(index)] = coop.make_agent<player<Role>>(index)->so_direct_mbox();
        ++first_agents;
    }

    so_5::coop_t& coop;
};

/// A sleeping worker is woken once more agents than this wait to run: at once for long handlers.
std::size_t wakeup_threshold() {
    const std::string& name = bench::workload;
    const bool computes = name == "bounded_buffer" || name == "sieve" || name == "nqueens" ||
                          name == "trapezoid" || name.rfind("scatter", 0) == 0 ||
                          name.rfind("stages", 0) == 0 || name == "tiers_few";
    return computes ? 0 : 4;
}

}  // namespace

int main(int argc, char** argv) {
    so5::read_command_line(argc, argv);
    so5::launch([](so_5::environment_t& environment) {
        binder = so5::make_binder(environment, wakeup_threshold());
        environment.introduce_coop(binder, [](so_5::coop_t& coop) {
            first_post first{coop};
            savina::set_up(first);
        });
    });
    return 1;
}
