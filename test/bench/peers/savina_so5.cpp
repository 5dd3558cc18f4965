// The programs of ../savina for SObjectizer 5.8.
//
// One thread uses the one_thread dispatcher; more use thread_pool with a FIFO for each agent.
// With SO5_SINGLE set, one thread uses the simple_not_mtsafe environment, which takes no locks.
#include <so_5/all.hpp>

#include "../savina/programs.hpp"

#include <array>
#include <cstddef>
#include <cstdlib>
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
    const bool computes =
        name == "bounded_buffer" || name == "sieve" || name == "nqueens" || name == "trapezoid";
    return computes ? 0 : 4;
}

so_5::disp_binder_shptr_t make_binder(so_5::environment_t& environment, bool single) {
    namespace pool = so_5::disp::thread_pool;

    if (single)
        return so_5::make_default_disp_binder(environment);
    if (bench::threads == 1)
        return so_5::disp::one_thread::make_dispatcher(environment).binder();

    pool::disp_params_t params;
    params.thread_count(std::size_t(bench::threads)).tune_queue_params([](auto& queue) {
        queue.next_thread_wakeup_threshold(wakeup_threshold());
    });
    return pool::make_dispatcher(environment, "pool", params)
        .binder(pool::bind_params_t{}.fifo(pool::fifo_t::individual).max_demands_at_once(256));
}

}  // namespace

int main(int argc, char** argv) {
    const bool single = std::getenv("SO5_SINGLE") != nullptr;
    bench::read_command_line(single ? "so5st" : "so5", argc, argv);
    if (single && bench::threads != 1)
        bench::unsupported();

    const auto set_up = [single](so_5::environment_t& environment) {
        binder = make_binder(environment, single);
        environment.introduce_coop(binder, [](so_5::coop_t& coop) {
            first_post first{coop};
            savina::set_up(first);
        });
    };

    so_5::launch(set_up, [single](so_5::environment_params_t& params) {
        params.default_subscription_storage_factory(
            so_5::vector_based_subscription_storage_factory(0));
        if (single)
            params.infrastructure_factory(so_5::env_infrastructures::simple_not_mtsafe::factory());
    });
    return 1;
}
