#pragma once

#include <isolates/actors/testing/detail/network/tcp_stack.hpp>
#include <isolates/actors/testing/fault_window.hpp>
#include <isolates/actors/testing/simulation.hpp>
#include <isolates/sockets.hpp>

#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates::testing {

/// The machines of a simulation, and the TCP that their `sockets` talk over. Make it before the
/// first socket. `testing::network`, which needs the transport, is this with nodes and clusters.
///
/// Code that is on no host is on the machine "test". Each machine has a name, an address from
/// 10.0.0.1 on, and a loopback and ports of its own.
///
/// A packet takes 100 µs. Under `explore` it may take up to 5 ms more, a write may take only some
/// of its bytes, those may arrive in two parts, and a socket may hold 16 KiB in place of 256 KiB.
/// Nothing else goes wrong unless the test asks for it. Errors are those of Linux.
class tcp_network {
public:
    /// A simulation has one network, which all of these refer to.
    explicit tcp_network(simulation& sim) : sim_(sim), tcp_(detail::tcp_stack::of(state_of(sim))) {}

    /// Adds a machine, and spawns `entry` on it with copies of `args`. It owns that isolate, all
    /// that this spawns in turn, their sockets and nodes, and the names that they register. As
    /// after any spawn, the entry has not run yet on return, so nothing listens so far.
    ///
    /// Ordinary ports and handles reach across machines, through any partition, and show a crash as
    /// they show a kill. Use them for the test's probes, and for what stands in for a disk.
    template <class Entry, class... Args>
    void host(std::string const& name, Entry entry, Args&&... args) const {
        static_assert((std::is_copy_constructible_v<detail::sent_as<Args>> && ...),
                      "isolates: a host starts again from copies of its arguments, so they must be "
                      "copyable; let the entry make the rest itself");
        machines().add(name, [&sim = sim_, entry,
                              kept = detail::send_arguments(std::forward<Args>(args)...)] {
            std::apply([&](auto const&... each) { sim.spawn({.name = "main"}, entry, each...); },
                       kept);
        });
    }

    /// Throws `usage_error` for an unknown host, as do the three members below.
    boost::asio::ip::address address_of(std::string const& name) const {
        return tcp_.machines().host_named(name, "network::address_of").address;
    }

    /// Cuts the power: no handler, `on_stop` or supervisor of the host runs again, and its peers
    /// hear nothing. Destructors run before this returns, but what they send is dropped. The report
    /// leaves out the mail that was lost with the host, or is sent to it later.
    ///
    /// A peer that only reads waits for ever. One that writes is reset once the host is back, or
    /// fails with `asio::error::timed_out` after 15 minutes.
    void crash(std::string const& name) const {
        detail::machine& victim = machines().host_named(name, "network::crash");
        note(name + " crashes");
        machines().crash(victim);
    }

    /// Crashes the host if it is up, and spawns its entry again once `downtime` has passed.
    void restart(std::string const& name, duration downtime = {}) const {
        detail::machine& victim = machines().host_named(name, "network::restart");
        note(name + (victim.is(detail::machine::state::down) ? "" : " crashes and") + " restarts");
        machines().restart(victim, downtime);
    }

    /// Holds the host's isolates still for `length`, as SIGSTOP or a long swap would. Time goes on,
    /// and the machine still takes connections and bytes while it has room. A host that is down
    /// stays so.
    void freeze(std::string const& name, duration length) const {
        detail::machine& victim = machines().host_named(name, "network::freeze");
        note(name + " freezes for " + detail::printing::time_text(length));
        machines().freeze(victim, length);
    }

    /// From now on nothing passes between the machines or nodes of these names, in either
    /// direction, and neither is told: each finds out by the silence.
    void partition(std::string const& a, std::string const& b) const {
        machines().partition(a, b);
        note(a + " is cut off from " + b);
    }

    /// Ends every partition. A connection that has outlasted one has lost nothing.
    void heal() const { machines().heal(); }

    /// Resets the sockets that connect two machines. The bytes on their way are lost.
    void reset(std::string const& a, std::string const& b) const {
        note("the connections of " + a + " and " + b + " are reset");
        for (auto const& each : tcp_.established()) {
            if (std::minmax(each->client.host->name, each->server.host->name) ==
                std::minmax(a, b)) {
                each->reset();
            }
        }
    }

    /// While the result lives, `explore` may reset any connection of sockets, `most` times in all.
    fault_window allow_resets(std::size_t most) const {
        return allow("a connection is reset", most,
                     [](detail::tcp_connection& chosen, detail::world&) { chosen.reset(); });
    }

    /// The same for `shutdown(shutdown_send)` on either end: the other reads the end early, and can
    /// still write.
    fault_window allow_half_closes(std::size_t most) const {
        return allow("a connection is half closed", most,
                     [](detail::tcp_connection& chosen, detail::world& world) {
                         bool const by_server = world.choose_among("by the server", 2) != 0;
                         (by_server ? chosen.server : chosen.client).end.finish();
                         chosen.update();
                     });
    }

protected:
    /// Changes to the network bypass the simulation's queues, so those are emptied first.
    void prepare_change() const noexcept { state_of(sim_).simulation->on_direct_effect(); }

    static detail::runtime_state& state_of(simulation& sim) noexcept {
        return *detail::access::inside<runtime>(sim);
    }

private:
    detail::machine_table& machines() const noexcept {
        prepare_change();
        return tcp_.machines();
    }

    void note(std::string const& fault) const { machines().simulation().note_fault(fault); }

    fault_window allow(std::string label, std::size_t most,
                       void (*strike)(detail::tcp_connection&, detail::world&)) const {
        return sim_.faults().allow(std::move(label), most, [&tcp = tcp_, strike] {
            detail::world& world = tcp.machines().simulation();
            if (auto const open = tcp.established(); !open.empty()) {
                strike(*open[world.choose_among("which connection", open.size())], world);
            }
        });
    }

    simulation& sim_;
    detail::tcp_stack& tcp_;  // The runtime owns it.
};

}  // namespace isolates::testing
