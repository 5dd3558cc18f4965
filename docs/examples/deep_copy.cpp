// The code of "Deep copies" in docs/sending.md.

#include <isolates/actors.hpp>
#include <isolates/serialization/deep_copy.hpp>

#include <boost/serialization/shared_ptr.hpp>
#include <boost/serialization/string.hpp>

#include <iostream>
#include <memory>
#include <string>

namespace iso = isolates;

struct city {
    std::string name;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
        archive & name;
    }
};

struct trip {
    std::shared_ptr<city> from;
    std::shared_ptr<city> to;
    iso::send_port<std::string> report_to;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
        archive & from & to & report_to;
    }
};

void travel(trip plan) {
    plan.from->name = "Bergen";          // The sender's city is untouched.
    plan.report_to.send(plan.to->name);  // "Bergen": a round trip stays one.
}

boost::asio::awaitable<void> plan_a_trip() {
    iso::receive_port<std::string> reports;
    auto const home = std::make_shared<city>("Oslo");
    iso::spawn(travel, trip{home, home, reports.sender()});

    std::string const there = co_await reports.async_receive();
    std::cout << home->name << ' ' << there << '\n';
}

int main() {
    iso::run(plan_a_trip);
}
