// The faults that a scenario on hosts is exposed to. Each ends by itself.
#pragma once

#include <isolates/actors/testing/tcp_network.hpp>
#include <isolates/testing.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace protocols {

class hazards {
public:
    using duration = isolates::duration;

    hazards(isolates::testing::simulation& sim, std::vector<std::string> hosts)
        : sim_(sim), net_(sim), hosts_(std::move(hosts)) {}

    hazards(hazards const&) = delete;
    hazards& operator=(hazards const&) = delete;
    ~hazards() = default;

    void allow(std::string label, std::size_t most, std::function<void()> strike) {
        windows_.push_back(sim_.faults().allow(std::move(label), most, std::move(strike)));
    }

    /// A fault that `end` undoes after `length`.
    void allow_outage(std::string label, duration length, std::function<void()> begin,
                      std::function<void()> end) {
        allow(std::move(label), 1, [this, length, begin = std::move(begin), end = std::move(end)] {
            begin();
            repairs_.emplace(length.after(sim_.now()), end);
        });
    }

    void allow_crashes(std::size_t most, duration downtime) {
        allow("crash", most, [this, downtime] { net_.restart(hosts_[any_host()], downtime); });
    }

    void allow_freeze(duration length) {
        allow("freeze", 1, [this, length] { net_.freeze(hosts_[any_host()], length); });
    }

    /// Of one host from the next, which among three or fewer is any pair.
    void allow_partition(duration length) {
        auto const cut = [this] {
            std::size_t const first = any_host();
            net_.partition(hosts_[first], hosts_[(first + 1) % hosts_.size()]);
        };
        allow_outage("partition", length, cut, [this] { net_.heal(); });
    }

    void allow_resets(std::size_t most) { windows_.push_back(net_.allow_resets(most)); }

    /// Lets `length` pass. Then it allows no more faults, and ends the outages.
    void endure(duration length) {
        for (auto const end = length.after(sim_.now()); sim_.now() < end;) {
            sim_.advance(std::chrono::milliseconds(100));
            repair(sim_.now());
        }
        windows_.clear();
        repair(isolates::time_point::max());
    }

private:
    std::size_t any_host() { return sim_.faults().choose("victim", hosts_.size()); }

    void repair(isolates::time_point due) {
        while (!repairs_.empty() && repairs_.begin()->first <= due) {
            repairs_.extract(repairs_.begin()).mapped()();
        }
    }

    isolates::testing::simulation& sim_;
    isolates::testing::tcp_network net_;
    std::vector<std::string> hosts_;
    std::multimap<isolates::time_point, std::function<void()>> repairs_;
    std::vector<isolates::testing::fault_window> windows_;
};

}  // namespace protocols
