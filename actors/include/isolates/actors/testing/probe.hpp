#pragma once

#include <isolates/actors/ports/send_port.hpp>
#include <isolates/actors/testing/print.hpp>
#include <isolates/actors/testing/simulation.hpp>

#include <chrono>
#include <source_location>
#include <string>
#include <utility>

namespace isolates::detail {

/// A port of the test itself. It keeps what arrives.
class probe_port final : public port, public recycled {
public:
    explicit probe_port(isolate_cell& test_cell) noexcept
        : port(test_cell, default_capacity), cell_(&test_cell) {}

    void deliver(envelope& taken) override {
        envelope_ptr mail(&taken);
        vacate(mail->weight);
        arrived.push_back(*mail.release());
    }

    envelope_ptr take() noexcept { return envelope_ptr(static_cast<envelope*>(arrived.pop())); }

    void close() noexcept {
        mark_closed();
        while (take()) {
        }
    }

    event_queue arrived;

private:
    void on_unreferenced() noexcept override { delete this; }

    cell_ref cell_;
};

}  // namespace isolates::detail

namespace isolates::testing {

/// How long, in virtual time, `probe::expect` waits unless it is told otherwise.
inline constexpr std::chrono::seconds default_expectation_time{10};

/// Stands in for an actor that the one under test depends on: the test receives its messages, and
/// answers its requests. Destroying it closes its port. It must not outlive its simulation.
template <class... Ms>
class probe {
public:
    explicit probe(simulation& sim)
        : world_(detail::access::inside(sim)),
          port_(detail::adopt(new detail::probe_port(world_.test_cell()))) {
        sim.show_fields<Ms...>();
    }

    probe(probe const&) = delete;
    probe& operator=(probe const&) = delete;
    ~probe() { port_->close(); }

    send_port<Ms...> sender() const noexcept {
        return detail::access::make<send_port<Ms...>>(detail::port_ref(port_));
    }

    /// Drives the simulation until the next message has arrived, and returns it: an `M`, or a
    /// `request<M>` for the test to answer. Throws `failure` if that is of another type, or if none
    /// comes `within` that much virtual time.
    template <class M>
    auto expect(duration within = default_expectation_time,
                std::source_location place = std::source_location::current()) {
        constexpr std::size_t index = detail::index_in<M>(messages<Ms...>{});
        static_assert(index != detail::no_index,
                      "isolates: this probe does not take that type; add it to the probe's types");
        if (!arrives(within, place)) {
            world_.throw_failure(expected<M>() + ", but nothing arrived within " +
                                     detail::printing::time_text(within),
                                 place);
        }
        if (static_cast<detail::envelope*>(port_->arrived.front())->index != index) {
            world_.throw_failure(expected<M>() + ", but got " + arrivals(), place);
        }
        return detail::arrival<M>(
            std::move(detail::content_of<detail::arrival<M>>(*port_->take())));
    }

    /// Lets `length` pass, and returns true. Throws `failure` as soon as there is a message
    /// instead.
    bool silent_for(duration length, std::source_location place = std::source_location::current()) {
        if (arrives(length, place)) {
            world_.throw_failure("expected silence for " + detail::printing::time_text(length) +
                                     ", but got " + arrivals(),
                                 place);
        }
        return true;
    }

    /// Whether a message has arrived that is still to be expected. This does not drive.
    bool has_message() const noexcept { return !port_->arrived.empty(); }

private:
    template <class M>
    static std::string expected() {
        return "expected " + detail::printing::short_name(typeid(M));
    }

    bool arrives(duration within, std::source_location place) {
        time_point const end = within.after(world_.now());
        if (world_.drive([this] { return has_message(); }, end, place)) {
            return true;
        }
        if (end != time_point::max()) {
            world_.rest_until(end);
        }
        return false;
    }

    std::string arrivals() const {
        std::string text;
        std::size_t shown = 0;
        port_->arrived.any_of([&](detail::event const& each) {
            auto& mail = const_cast<detail::envelope&>(static_cast<detail::envelope const&>(each));
            text += shown == 0 ? "" : ", then ";
            if (shown++ == detail::printing::most_elements) {
                text += "more";
                return true;
            }
            detail::visit_message(messages<Ms...>{}, mail.index, [&]<class Entry>(Entry) {
                text += to_text(detail::content_of<detail::arrival<typename Entry::type>>(mail));
            });
            return false;
        });
        return text;
    }

    detail::world& world_;
    detail::ref<detail::probe_port> port_;
};

}  // namespace isolates::testing
