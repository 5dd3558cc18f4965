// What the tests of clusters share.
#pragma once

#include "../transport/support.hpp"

#include <isolates/transport/cluster.hpp>

#include <string>
#include <string_view>
#include <utility>

namespace harness {

struct who_is_there {
    static constexpr std::string_view wire_name = "test.who_is_there";
    using reply_type = std::string;
};

/// Answers with the name of its node.
struct greeter {
    using messages = iso::messages<who_is_there>;

    explicit greeter(std::string own) : name(std::move(own)) {}

    std::string operator()(who_is_there) const { return name; }

    std::string name;
};

inline std::string names_in(iso::cluster const& cluster) {
    journal const names;
    for (iso::member const& each : cluster.members()) {
        names.add(each.name);
    }
    return names.text();
}

}  // namespace harness
