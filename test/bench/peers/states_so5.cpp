// The workloads of workloads/states.hpp for SObjectizer 5.8. Its states hold no data, so the agent
// keeps that, and copies each payload once.
#include "so5_set_up.hpp"

#include "../workloads/states.hpp"

#include <array>
#include <utility>
#include <vector>

namespace {

using bench::i64;

std::vector<so_5::mbox_t> mailboxes;

template <std::size_t Words>
class machine final : public so_5::agent_t {
public:
    using payload = states_bench::payload<Words>;

    machine(context_t context, bool is_timed) : agent_t(std::move(context)), is_timed_(is_timed) {}

    void so_define_agent() override {
        timed_out_.on_enter([] { bench::fail(1, "timed out"); });
        for (std::size_t i = 0; i < phases_.size(); ++i) {
            state_t& next = phases_[(i + 1) % phases_.size()];
            phases_[i]
                .on_enter([this] { enter(); })
                .on_exit([this] { sum_ += data_.words.back(); })
                .event([this, &next](const payload& message) { change(next, message); });
            if (is_timed_)
                phases_[i].time_limit(states_bench::timeout, timed_out_);
        }
    }

    void so_evt_start() override {
        const payload zero{};
        arriving_ = &zero;
        so_change_state(phases_[0]);

        if (++bench::started == states_bench::machines) {
            bench::start();
            for (const so_5::mbox_t& each : mailboxes)
                so_5::send<payload>(each, payload::of(1));
        }
    }

private:
    void change(const state_t& next, const payload& message) {
        if (const i64 value = message.words.front(); value < bench::n)
            so_5::send<payload>(so_direct_mbox(), payload::of(value + 1));
        arriving_ = &message;
        so_change_state(next);
    }

    void enter() {
        data_ = *arriving_;
        sum_ += data_.words.front();
        if (data_.words.front() == bench::n)
            bench::done(sum_);
    }

    std::array<state_t, 3> phases_{state_t{this}, state_t{this}, state_t{this}};
    state_t timed_out_{this};
    const payload* arriving_ = nullptr;
    payload data_{};
    i64 sum_ = 0;
    bool is_timed_;
};

so_5::agent_t* make_machine(so_5::coop_t& coop, const so_5::disp_binder_shptr_t& binder) {
    if (bench::workload == "states_large")
        return coop.make_agent_with_binder<machine<states_bench::large>>(binder, false);
    return coop.make_agent_with_binder<machine<states_bench::small>>(binder, bench::workload ==
                                                                                 "states_timeout");
}

/// The machines share nothing, so a dispatcher for each thread is quicker than a pool.
std::vector<so_5::disp_binder_shptr_t> make_binders(so_5::environment_t& environment) {
    if (bench::threads == 1 || std::getenv("SO5_POOL") != nullptr)
        return {so5::make_binder(environment, 0)};

    std::vector<so_5::disp_binder_shptr_t> binders(static_cast<std::size_t>(bench::threads));
    for (auto& each : binders)
        each = so_5::disp::one_thread::make_dispatcher(environment).binder();
    return binders;
}

}  // namespace

int main(int argc, char** argv) {
    so5::read_command_line(argc, argv);
    states_bench::plan();

    so5::launch([](so_5::environment_t& environment) {
        const auto binders = make_binders(environment);
        environment.introduce_coop([&](so_5::coop_t& coop) {
            for (std::size_t i = 0; i < std::size_t{states_bench::machines}; ++i)
                mailboxes.push_back(
                    make_machine(coop, binders[i % binders.size()])->so_direct_mbox());
        });
    });
    return 1;
}
