// The workloads of ../workloads/topics.hpp for SObjectizer 5.8: one multi-consumer mbox, which the
// publisher holds, so that no name is looked up. Its subscribers share each message.
#include "../workloads/topics.hpp"
#include "so5_set_up.hpp"

#include <utility>

namespace {

using namespace publishing;

struct burst_received final : so_5::signal_t {};

/// Deriving from `message_t` spares a wrapper, and lets the payload be built in place.
template <class Payload>
struct message final : so_5::message_t {
    explicit message(i64 value) : payload{value} {}

    Payload payload;
};

template <class Payload>
class publisher final : public so_5::agent_t {
public:
    publisher(context_t context, so_5::mbox_t topic)
        : agent_t(std::move(context)), topic_(std::move(topic)) {}

    void so_define_agent() override {
        so_subscribe_self().event([this](mhood_t<burst_received>) {
            flow_.on_burst_received([this](i64 value) { publish(value); });
        });
    }

    /// All agents of the cooperation have subscribed by now.
    void so_evt_start() override {
        flow_.open([this](i64 value) { publish(value); });
    }

private:
    void publish(i64 value) const { so_5::send<message<Payload>>(topic_, value); }

    so_5::mbox_t topic_;
    window flow_;
};

template <class Payload>
class subscriber final : public so_5::agent_t {
public:
    subscriber(context_t context, const so_5::mbox_t& topic, so_5::mbox_t source)
        : agent_t(std::move(context)), publisher_(std::move(source)) {
        so_subscribe(topic).event([this](const message<Payload>& m) {
            if (received_.add(m.payload.value))
                so_5::send<burst_received>(publisher_);
        });
    }

private:
    so_5::mbox_t publisher_;
    tally received_;
};

template <class Payload>
void set_up(so_5::environment_t& environment) {
    environment.introduce_coop(so5::make_binder(environment, 4), [&](so_5::coop_t& coop) {
        const so_5::mbox_t topic = environment.create_mbox();
        const so_5::mbox_t source = coop.make_agent<publisher<Payload>>(topic)->so_direct_mbox();
        for (i64 i = 0; i < subscribers; ++i)
            coop.make_agent<subscriber<Payload>>(topic, source);
    });
}

}  // namespace

int main(int argc, char** argv) {
    so5::read_command_line(argc, argv);
    so5::launch(plan() ? set_up<large_message> : set_up<small_message>);
    return 1;
}
