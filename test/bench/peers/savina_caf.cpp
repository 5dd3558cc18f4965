// The programs of ../savina for the C++ Actor Framework, 0.17 or 1.1.
// THREADS is the number of scheduler workers.
#include <caf/all.hpp>

#include "../savina/programs.hpp"

#include <array>
#include <cstddef>

#if CAF_VERSION >= 10000
CAF_BEGIN_TYPE_ID_BLOCK(savina_notes, first_custom_type_id)
CAF_ADD_TYPE_ID(savina_notes, (savina::note))
CAF_END_TYPE_ID_BLOCK(savina_notes)
#endif

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(savina::note)

namespace {

using savina::note;

/// A slot is written once, before anything is sent to it.
std::array<caf::actor, savina::max_actors> actors;

#if CAF_VERSION >= 10000

constexpr const char* peer_name = "caf1";

void configure(caf::actor_system_config& config) {
    config.set("caf.scheduler.max-threads", bench::threads);
    config.set("caf.metrics.disable-running-actors", true);
}

void register_types() {
    caf::core::init_global_meta_objects();
    caf::init_global_meta_objects<caf::id_block::savina_notes>();
}

void deliver(const caf::actor& to, note m) {
    caf::anon_mail(m).send(to);
}

#else

constexpr const char* peer_name = "caf017";

void configure(caf::actor_system_config& config) {
    config.set("scheduler.max-threads", bench::threads);
}

void register_types() {}

void deliver(const caf::actor& to, note m) {
    caf::anon_send(to, m);
}

#endif

template <class Role>
class player;

/// A note carries no sender, which spares a reference count. It is queued with the sender's
/// context, so that the receiver is scheduled on the same worker.
struct post {
    void send(int index, note m) const {
        caf::actor& to = actors[std::size_t(index)];
#if CAF_VERSION >= 10000
        to->enqueue(caf::make_mailbox_element(nullptr, caf::make_message_id(), m), self->context());
#else
        to->eq_impl(caf::make_message_id(), nullptr, self->context(), m);
#endif
    }

    template <class Role>
    void spawn(int index) const {
        actors[std::size_t(index)] = self->spawn<player<Role>>(index);
    }

    caf::event_based_actor* self;
};

template <class Role>
class player : public caf::event_based_actor {
public:
    player(caf::actor_config& config, int index) : event_based_actor(config), role_(index) {}

    caf::behavior make_behavior() override {
        ++bench::started;
        return {[this](const note& m) {
            post out{this};
            role_(out, m);
        }};
    }

private:
    Role role_;
};

/// Spawns from the main thread.
struct first_post {
    template <class Role>
    void spawn(int index) {
        actors[std::size_t(index)] = system.spawn<player<Role>>(index);
        ++count;
    }

    caf::actor_system& system;
    bench::i64 count = 0;
};

}  // namespace

int main(int argc, char** argv) {
    bench::read_command_line(peer_name, argc, argv);
    register_types();

    caf::actor_system_config config;
    configure(config);
    caf::actor_system system(config);

    first_post first{system};
    savina::set_up(first);
    bench::await_started(first.count);

    bench::start();
    deliver(actors[0], note{});
    bench::park();
}
