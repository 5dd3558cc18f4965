// How the programs for SObjectizer 5.8 start it.
//
// One thread uses the one_thread dispatcher; more use thread_pool with a FIFO for each agent.
// With SO5_SINGLE set, one thread uses the simple_not_mtsafe environment, which takes no locks.
#pragma once

#include <so_5/all.hpp>

#include "../bench.hpp"

#include <cstddef>
#include <cstdlib>
#include <utility>

namespace so5 {

inline const bool is_single = std::getenv("SO5_SINGLE") != nullptr;

inline void read_command_line(int argc, char** argv) {
    bench::read_command_line(is_single ? "so5st" : "so5", argc, argv);
    if (is_single && bench::threads != 1)
        bench::unsupported();
}

/// A sleeping worker is woken once more agents than `wakeup_threshold` wait to run.
inline so_5::disp_binder_shptr_t make_binder(so_5::environment_t& environment,
                                             std::size_t wakeup_threshold) {
    namespace pool = so_5::disp::thread_pool;

    if (is_single)
        return so_5::make_default_disp_binder(environment);
    if (bench::threads == 1)
        return so_5::disp::one_thread::make_dispatcher(environment).binder();

    pool::disp_params_t params;
    params.thread_count(std::size_t(bench::threads)).tune_queue_params([=](auto& queue) {
        queue.next_thread_wakeup_threshold(wakeup_threshold);
    });
    return pool::make_dispatcher(environment, "pool", params)
        .binder(pool::bind_params_t{}.fifo(pool::fifo_t::individual).max_demands_at_once(256));
}

template <class SetUp>
void launch(SetUp set_up) {
    so_5::launch(std::move(set_up), [](so_5::environment_params_t& params) {
        params.default_subscription_storage_factory(
            so_5::vector_based_subscription_storage_factory(0));

        // A wheel is its quickest way to set and cancel a timer.
        namespace single = so_5::env_infrastructures::simple_not_mtsafe;
        constexpr std::chrono::milliseconds tick(1);
        if (is_single) {
            params.infrastructure_factory(single::factory(
                single::params_t{}.timer_manager(so_5::timer_wheel_manager_factory(1024, tick))));
        } else {
            params.timer_thread(so_5::timer_wheel_factory(1024, tick));
        }
    });
}

}  // namespace so5
