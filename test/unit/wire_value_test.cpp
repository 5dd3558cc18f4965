#include "scale.hpp"
#include "wire_checks.hpp"

#include <isolates/actors.hpp>
#include <isolates/transport/wire/value_codec.hpp>

#include <doctest/doctest.h>

#include <random>
#include <string>
#include <vector>

namespace wire_value_test {

namespace iso = isolates;
namespace wire = isolates::wire;

using namespace wire_checks;
using iso::value;

static_assert(iso::wire_message<value> && iso::wire_message<iso::transferable_bytes>);

namespace {

/// Adds leaves, containers and links between containers at random places.
value random_graph(unsigned seed) {
    std::mt19937 random(seed);
    value whole = value::map{};
    std::vector<iso::value_cursor> containers{whole.root()};

    for (int step = 0; step < 60; ++step) {
        iso::value_cursor owner = containers[random() % containers.size() / (1 + random() % 8)];
        auto const add = [&](auto const& item) {
            return owner.is<value::map>() ? owner.set(std::to_string(step), item)
                                          : owner.push_back(item);
        };

        switch (random() % 5) {
        case 0:
            containers.push_back(add(value::list{}));
            break;
        case 1:
            containers.push_back(add(value::map{}));
            break;
        case 2:
            add(containers[random() % containers.size()]);
            break;
        case 3:
            add(std::string(random() % 100, 'x'));
            break;
        default:
            add(static_cast<int>(random()));
        }
    }
    return whole;
}

}  // namespace

// Promise: what users stored with a release opens in every later one. Never change these bytes.
TEST_CASE("wire: golden bytes of a value and of transferable bytes") {
    value whole = value::map_of({{"a", value::list_of(nullptr, true, -2, 0.0, "x", bytes(1))}});
    whole.set("b", whole["a"]);
    whole.set("c", whole.root());

    bytes const stored = from_hex("697701 5c0e 69736f6c617465732e76616c7565 93 c100"
                                  "86 5161 c001 5162 c001 5163 c100"
                                  "86 b0 21 11 40 5178 6100");
    CHECK(wire::encode(whole) == stored);

    value const decoded = wire::decode<value>(stored).value();
    CHECK(decoded == whole);
    CHECK(decoded["a"].is_same(decoded["b"]));
    CHECK(decoded["c"].is_same(decoded));

    iso::transferable_bytes const handle{std::string("hi")};
    bytes const frame =
        from_hex("697701 5c1b 69736f6c617465732e7472616e7366657261626c655f6279746573"
                 "b1 62 6869");
    CHECK(wire::encode(handle) == frame);
    CHECK(handle.size() == 2);
    CHECK(wire::decode<iso::transferable_bytes>(frame).value().materialize() == from_hex("6869"));
    CHECK(read_as<iso::transferable_bytes>(written(iso::transferable_bytes())).spent());
}

TEST_CASE("wire: seeded values keep their shape, and can be changed afterwards") {
    for (unsigned seed = 0; std::cmp_less(seed, faults::scaled(10'000, 200)); ++seed) {
        CAPTURE(seed);
        value original = random_graph(seed);
        auto decoded = read_as<value>(written(original));
        REQUIRE(decoded.to_string() == original.to_string());  // The text shows what is shared.

        original.set("new", 1);
        decoded.set("new", 1);
        REQUIRE(decoded == original);
    }
}

TEST_CASE("wire: every truncation of a value is an error") {
    for (bytes cut = written(random_graph(1)); !cut.empty();) {
        cut.pop_back();
        REQUIRE(read_error<value>(bytes(cut)) == wire::error::truncated);
    }
}

TEST_CASE("wire: a value of 80,000 levels crosses, and an old reader skips it") {
    value deep = value::list{};
    for (int level = 0; level < 80'000; ++level)
        deep = value::list_of(std::move(deep));

    CHECK((read_as<value>(written(deep)) == deep));
    CHECK_FALSE(read_error<std::tuple<>>(written(std::tie(deep))));
}

TEST_CASE("wire: hostile input can't make a broken value") {
    for (char const* const hex : {
             "90",                         // No root.
             "91 c000",                    // A list without contents.
             "92 b0 80",                   // Contents that nothing mentions.
             "93 c001 80 80",              // A number that is skipped.
             "92 c000 81 c100",            // A list that is mentioned as a map.
             "92 c100 81 5161",            // A key without an item.
             "92 c100 84 5161 b0 5161 b0"  // A key that comes twice.
         }) {
        CAPTURE(std::string(hex));
        value target = 7;
        bytes const input = from_hex(hex);
        CHECK(failure_of([&] { wire::reader(input, {}).read(target); }) == wire::error::malformed);
        CHECK(target == 7);
    }

    CHECK(read_error<value>(from_hex("92 c100 82 01 01")) == wire::error::wrong_kind);
    CHECK(read_error<value>(from_hex("91 0f ffffffffffffffff")) == wire::error::out_of_range);
    CHECK(read_error<value>(from_hex("91 c4 00")) == wire::error::out_of_range);
    CHECK(read_error<value>(from_hex("92 c000 8e ffffff7f")) == wire::error::truncated);

    bytes nulls = from_hex("92 c000 8e a0860100");
    nulls.insert(nulls.end(), 100'000, std::byte{0xb0});
    CHECK(read_as<value>(nulls).size() == 100'000);
    CHECK(read_error<value>(nulls, {.message_size = nulls.size()}) == wire::error::too_large);
}

TEST_CASE("wire: a value carries capabilities, and only ports for values") {
    value const whole = value::list_of(iso::capability(), iso::send_port<value>());
    auto const decoded = read_as<value>(written(whole));
    CHECK(decoded[0].as<iso::capability>() == whole[0].as<iso::capability>());
    CHECK(decoded[1].is<iso::send_port<value>>());

    CHECK(write_error(value(iso::send_port<int>())) == wire::error::not_serializable);
}

TEST_CASE("wire: a value's keys that are chosen to collide are refused") {
    std::size_t const count = 500;
    std::size_t const buckets = 1'024;
    value fair = value::map{};
    value colliding = value::map{};
    for (std::size_t number = 0, found = 0; found < count; ++number) {
        std::string const key = std::to_string(number);
        if (std::hash<std::string>{}(key) % buckets < 8) {
            colliding.root().set(key, 1);
            fair.root().set(std::to_string(found++), 1);
        }
    }
    CHECK(read_as<value>(written(fair)) == fair);
    CHECK(read_error<value>(written(colliding)) == wire::error::too_large);
}

}  // namespace wire_value_test
