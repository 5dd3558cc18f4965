// The machines of a simulated network, and which of them can reach each other.
#pragma once

#include <isolates/actors/control/detail/pauses.hpp>
#include <isolates/actors/testing/detail/world/world.hpp>

#include <boost/asio/ip/address.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

struct machine {
    enum class state { running, frozen, down };

    bool is(state asked) const noexcept { return now == asked; }

    std::string name;
    machine_id id = no_machine;
    boost::asio::ip::address address;
    std::function<void()> spawn_entry{};  ///< Empty for the test's own machine.
    state now = state::running;
    std::uint32_t crashes = 0;
};

/// Something that carries bytes between machines.
class network_listener {
public:
    /// Called before the isolates of `crashed` are ended.
    virtual void on_crash(machine const& /*crashed*/) {}

    /// A partition has begun or ended, or a machine has changed its state.
    virtual void on_routes_changed() = 0;

protected:
    network_listener() = default;
    ~network_listener() = default;
};

/// A runtime service of a simulation. Used only on its one thread.
class machine_table {
public:
    static constexpr feature_key key = "simulated machines";

    static std::shared_ptr<machine_table> of(runtime_state& runtime) {
        auto table = runtime.services.use<machine_table>();
        if (table->world_ == nullptr) {
            table->world_ = static_cast<world*>(runtime.simulation);
            table->insert("test", no_machine);
        }
        return table;
    }

    world& simulation() const noexcept { return *world_; }

    /// `listener` must be removed before it is destroyed.
    void add_listener(network_listener& listener) { listeners_.push_back(&listener); }
    void remove_listener(network_listener& listener) noexcept { std::erase(listeners_, &listener); }

    // Finding machines

    /// That of the calling code.
    machine const& current() const {
        auto const found = machines_.find(world_->current_machine());
        return found != machines_.end() ? found->second : machines_.at(no_machine);
    }

    /// By its name or its address, and null if there is none. Loopback is the current one.
    machine const* find(std::string const& host) const {
        error_code is_a_name;
        auto const address = boost::asio::ip::make_address(host, is_a_name);
        if (is_a_name ? host == "localhost" : address.is_loopback() || address.is_unspecified()) {
            return &current();
        }
        for (auto const& [id, each] : machines_) {
            if (is_a_name ? each.name == host : each.address == address) {
                return &each;
            }
        }
        return nullptr;
    }

    /// Throws `usage_error`, naming `caller`, unless `add` has made one of that name.
    machine& host_named(std::string const& name, char const* caller) {
        machine const* const found = find(name);
        if (found == nullptr || found->name != name || found->id == no_machine) {
            throw_usage_error(caller, ("knows no host \"" + printable(name) + '"').c_str());
        }
        return machines_.at(found->id);
    }

    // Partitions, between the names of machines or of nodes

    void partition(std::string const& a, std::string const& b) {
        partitions_.insert(std::minmax(a, b));
        tell_routes_changed();
    }

    void heal() {
        if (!partitions_.empty()) {
            world_->log.note(world_->elapsed(), clock_agent, test_agent,
                             [] { return "heals the network"; });
        }
        partitions_.clear();
        tell_routes_changed();
    }

    bool is_partitioned(std::string const& a, std::string const& b) const {
        return !partitions_.empty() && partitions_.contains(std::minmax(a, b));
    }

    /// A frozen machine's kernel still answers.
    bool can_reach(machine const& from, machine const& to) const {
        return !to.is(machine::state::down) &&
               (&from == &to || !is_partitioned(from.name, to.name));
    }

    // A machine's life

    void add(std::string const& name, std::function<void()> spawn_entry) {
        error_code is_a_name;
        boost::asio::ip::make_address(name, is_a_name);
        if (name.empty() || !is_a_name || find(name) != nullptr) {
            throw_usage_error("network::host", "needs a name that no machine has, and that is no "
                                               "address; \"test\" and \"localhost\" are taken");
        }
        machine& added = insert(name, world_->agents.machine_named(name));
        added.spawn_entry = std::move(spawn_entry);
        boot(added);
    }

    /// Also calls off a restart that is to come.
    void crash(machine& victim) {
        changes_.erase(victim.id);
        if (victim.is(machine::state::down)) {
            return;
        }
        victim.now = machine::state::down;
        ++victim.crashes;
        for (network_listener* const each : listeners_) {
            each->on_crash(victim);
        }
        tell_routes_changed();  // First, so that nothing that its destructors send arrives.
        world_->crash_machine(victim.id);
    }

    void restart(machine& victim, duration downtime) {
        crash(victim);
        if (downtime.is_zero()) {
            boot(victim);
        } else {
            run_again_at(victim, downtime.after(world_->now()));
        }
    }

    /// Of two freezes that overlap, the later end counts.
    void freeze(machine& victim, duration length) {
        if (victim.is(machine::state::running)) {
            victim.now = machine::state::frozen;
            post_to_all(victim, &pauses::make_pause);
            tell_routes_changed();
        }
        if (victim.is(machine::state::frozen)) {
            run_again_at(victim, length.after(world_->now()));
        }
    }

private:
    /// The end of a freeze or of a downtime.
    struct change final : alarm {
        change(machine_table& all, machine& changed) noexcept : table(all), subject(changed) {}
        change(change const&) = delete;
        change& operator=(change const&) = delete;
        ~change() { table.world_->disarm(*this); }

        void ring() noexcept override { table.run_again(subject); }

        machine_table& table;
        machine& subject;
        time_point due{};
    };

    /// Addresses count from 10.0.0.1.
    machine& insert(std::string const& name, machine_id id) {
        auto const number = static_cast<std::uint32_t>(0x0A00'0001 + machines_.size());
        return machines_[id] = {name, id, boost::asio::ip::address_v4(number)};
    }

    void boot(machine& started) {
        started.now = machine::state::running;
        {
            current_scope const outside(nullptr);
            world::machine_scope const there(*world_, started.id);
            started.spawn_entry();
        }
        tell_routes_changed();
    }

    void run_again_at(machine& subject, time_point due) {
        change& next = changes_.try_emplace(subject.id, *this, subject).first->second;
        next.due = std::max(next.due, due);
        world_->arm(next, next.due);
    }

    void run_again(machine& subject) {
        changes_.erase(subject.id);
        if (subject.is(machine::state::down)) {
            boot(subject);
        } else {
            subject.now = machine::state::running;
            post_to_all(subject, &pauses::make_resume);
            tell_routes_changed();
        }
    }

    /// Pauses or resumes the isolates of `subject`, with a capability that no isolate has.
    void post_to_all(machine const& subject, event_ptr (*make_request)(capability_bits)) {
        for (agent_id id = first_isolate_agent; id < world_->agents.end_id(); ++id) {
            agent const& each = world_->agents[id];
            if (each.machine == subject.id && !each.cell->has_exited()) {
                each.cell->post_control(*make_request(capability_for(0, right::pause)).release());
            }
        }
        world_->on_direct_effect(nullptr);
    }

    void tell_routes_changed() const {
        for (network_listener* const each : listeners_) {
            each->on_routes_changed();
        }
    }

    world* world_ = nullptr;
    std::map<machine_id, machine> machines_;
    std::map<machine_id, change> changes_;
    std::set<std::pair<std::string, std::string>> partitions_;
    std::vector<network_listener*> listeners_;
};

}  // namespace isolates::detail
