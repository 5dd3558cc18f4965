// The code of "Dynamic values" and "Transferable bytes" in docs/sending.md.

#include <isolates/actors.hpp>
#include <isolates/actors/values/value.hpp>

#include <iostream>
#include <string>
#include <vector>

namespace iso = isolates;

void build_a_value() {
    using iso::value;

    value team = value::map_of({{"name", "core"}, {"scores", value::list_of(1, 2.5)}});
    team["scores"].push_back(4);

    auto lead = team.set("lead", value::map{});  // A cursor at the new map.
    lead.set("scores", team["scores"]);          // One list in two places.
    lead.set("team", team.root());               // A cycle.

    std::cout << team["lead"]["team"]["name"].as<std::string>() << '\n';
    std::cout << team << '\n';
}

void decode(iso::transferable_bytes frame) {
    std::vector<std::byte> bytes = frame.materialize();
    std::cout << bytes.size() << " bytes\n";
}

void hand_over(std::string header, std::vector<float> samples) {
    iso::transferable_bytes frame{header, samples};  // The only copy.
    iso::spawn(decode, frame);                       // Spends `frame`.
}

int main() {
    build_a_value();
    iso::run(hand_over, std::string("RIFF"), std::vector<float>(4));
}
