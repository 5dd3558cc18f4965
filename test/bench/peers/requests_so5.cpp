// The requests* workloads of bench.hpp for SObjectizer 5.8, which has no requests of its own. So a
// message names where its answer goes, and its sender keeps a timer until that has come.
#include "so5_set_up.hpp"

#include <deque>
#include <utility>
#include <vector>

namespace {

using bench::i64;
using bench::n;

struct go final : so_5::signal_t {};
struct timed_out final : so_5::signal_t {};

struct question {
    i64 value;
    so_5::mbox_t reply_to;
};

struct answer {
    i64 value;
};

std::vector<so_5::mbox_t> clients;

class node : public so_5::agent_t {
public:
    node(context_t context, so_5::mbox_t next_tier)
        : agent_t(std::move(context)), next_tier_(std::move(next_tier)) {
        so_subscribe_self().event([](mhood_t<timed_out>) { bench::fail(1, "timed out"); });
    }

    void so_evt_start() override {
        const auto [client_count, services, stores] = bench::tiers;
        if (++bench::started == client_count + services + stores) {
            bench::start();
            for (const so_5::mbox_t& each : clients)
                so_5::send<go>(each);
        }
    }

protected:
    so_5::timer_id_t ask(i64 value) {
        auto timer =
            so_5::send_periodic<timed_out>(*this, bench::ask_timeout, std::chrono::seconds(0));
        so_5::send<question>(next_tier_, value, so_direct_mbox());
        return timer;
    }

private:
    so_5::mbox_t next_tier_;
};

class store final : public node {
public:
    using node::node;

    void so_define_agent() override {
        so_subscribe_self().event(
            [](const question& m) { so_5::send<answer>(m.reply_to, m.value + 1); });
    }
};

/// Its one store answers in order.
class service final : public node {
public:
    using node::node;

    void so_define_agent() override {
        so_subscribe_self()
            .event([this](const question& m) { pending_.emplace_back(m.reply_to, ask(m.value)); })
            .event([this](const answer& m) {
                so_5::send<answer>(pending_.front().first, m.value);
                pending_.pop_front();
            });
    }

private:
    std::deque<std::pair<so_5::mbox_t, so_5::timer_id_t>> pending_;
};

class client final : public node {
public:
    using node::node;

    void so_define_agent() override {
        so_subscribe_self()
            .event([this](mhood_t<go>) { timer_ = ask(0); })
            .event([this](const answer& m) {
                timer_.release();
                sum_ += m.value;
                if (m.value == n) {
                    bench::done(sum_);
                } else {
                    timer_ = ask(m.value);
                }
            });
    }

private:
    so_5::timer_id_t timer_;
    i64 sum_ = 0;
};

template <class Agent>
std::vector<so_5::mbox_t> make_tier(so_5::coop_t& coop, i64 count,
                                    const std::vector<so_5::mbox_t>& next_tier) {
    std::vector<so_5::mbox_t> tier(static_cast<std::size_t>(count));
    for (std::size_t i = 0; i < tier.size(); ++i)
        tier[i] = coop.make_agent<Agent>(next_tier[i % next_tier.size()])->so_direct_mbox();
    return tier;
}

}  // namespace

int main(int argc, char** argv) {
    so5::read_command_line(argc, argv);
    bench::plan(bench::workload);
    if (bench::tiers.clients == 0)
        bench::unsupported();

    so5::launch([](so_5::environment_t& environment) {
        environment.introduce_coop(so5::make_binder(environment, 4), [](so_5::coop_t& coop) {
            const auto stores = make_tier<store>(coop, bench::tiers.stores, {so_5::mbox_t()});
            const auto services = make_tier<service>(coop, bench::tiers.services, stores);
            clients = make_tier<client>(coop, bench::tiers.clients, services);
        });
    });
    return 1;
}
