// Exploration, with its default options, must tell each buggy protocol from its fixed form.

#include "protocols/agreement.hpp"
#include "protocols/storage.hpp"
#include "protocols/timing.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

namespace protocol_test {

namespace {

namespace testing = isolates::testing;

using protocols::form;

struct protocol {
    testing::scenario in(form code) const {
        return [run = scenario, code](testing::simulation& sim) { run(sim, code); };
    }

    std::string name;
    void (*scenario)(testing::simulation&, form);
    std::string symptom;  ///< Part of the failure, so that no other failure passes for the bug.
};

std::vector<protocol> all_protocols() {
    using namespace protocols;
    return {
        {"lost update", lost_update::scenario, "shared) == 2"},
        {"stale cache fill", stale_fill::scenario, "front) != 1"},
        {"ABA in a free list", aba::scenario, "!= next_free"},
        {"diverging replicas", diverging_replicas::scenario, "left) == read_from"},
        {"quorum read", quorum_read::scenario, "newest >= before"},
        {"missed change", missed_change::scenario, "nothing arrived"},
        {"cancel racing pay", cancel_racing_pay::scenario, "cancelled ? 0 : 1"},
        {"two-phase commit", two_phase_commit::scenario, "!= refused"},
        {"leader election", leader_election::scenario, "!leaders.has_message()"},
        {"Paxos", paxos::scenario, "== first"},
        {"termination detection", termination::scenario, "unfinished != 0"},
        {"dining philosophers", philosophers::scenario, "clean"},
        {"failure detector", failure_detector::scenario, "expected silence"},
        {"expired lease", expired_lease::scenario, "data) == 2"},
        {"repeated retry", repeated_retry::scenario, "target) == 1"},
    };
}

}  // namespace

TEST_CASE("explore finds each protocol's bug, and the failure replays every time") {
    for (protocol const& each : all_protocols()) {
        CAPTURE(each.name);
        auto const found = testing::explore(each.in(form::buggy));
        CAPTURE(found);
        CHECK(found.error.find(each.symptom) != std::string::npos);
        if (!found.failed()) {
            continue;
        }

        int alike = 0;
        for (int i = 0; i < 100; ++i) {
            auto const again = testing::replay(found.schedule, each.in(form::buggy));
            alike += again.error == found.error && again.trace == found.trace ? 1 : 0;
        }
        CHECK(alike == 100);
    }
}

TEST_CASE("explore finds nothing in the fixed protocols") {
    for (protocol const& each : all_protocols()) {
        CAPTURE(each.name);
        CHECK(testing::explore(each.in(form::fixed)) == testing::passed);
    }
}

// This prints the table of docs/testing.md.
TEST_CASE("each bug is found with any of 20 seeds" *
          doctest::skip(std::getenv("ISOLATES_STRESS") == nullptr)) {
    for (protocol const& each : all_protocols()) {
        CAPTURE(each.name);
        std::vector<std::size_t> runs;
        std::vector<std::size_t> switches;
        for (std::uint64_t seed = 0; seed < 20; ++seed) {
            CAPTURE(seed);
            auto const found = testing::explore({.seed = seed}, each.in(form::buggy));
            CHECK(found.error.find(each.symptom) != std::string::npos);
            runs.push_back(found.runs);
            switches.push_back(found.switches);
        }

        std::cout << "| " << each.name << " | " << runs.front() << " | " << switches.front();
        std::ranges::sort(runs);
        std::ranges::sort(switches);
        std::cout << " | " << runs[runs.size() / 2] << " | " << runs.back() << " | "
                  << switches.front() << " to " << switches.back() << " |\n";
    }
}

}  // namespace protocol_test
