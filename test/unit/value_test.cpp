#include <isolates/actors.hpp>
#include <isolates/actors/values/transferable_bytes.hpp>
#include <isolates/actors/values/value.hpp>

#include <boost/asio/buffer.hpp>
#include <doctest/doctest.h>

#include <random>
#include <sstream>

namespace value_test {

namespace asio = boost::asio;
namespace iso = isolates;
using iso::value;

namespace {

struct wrapped {
    int id;
    std::vector<value> contents;
};

}  // namespace

static_assert(iso::sendable<wrapped> && iso::sendable<iso::transferable_bytes>);
static_assert(!iso::sendable<iso::value_view> && !iso::sendable<iso::value_cursor>);
static_assert(!std::is_convertible_v<int*, value> && !std::is_convertible_v<char, value>);
static_assert(!std::is_assignable_v<iso::value_cursor, iso::value_cursor>);
static_assert(std::is_nothrow_move_constructible_v<value>);

TEST_CASE("a value holds each kind") {
    iso::capability const token;
    value const all = value::list_of(nullptr, true, -3, 2.0, "a\"\n", value::bytes{std::byte{171}},
                                     value::list{}, value::map_of({{"k", 1}, {"l", "m"}}), token);

    CHECK(all[0].is<std::nullptr_t>());
    CHECK(all[1].as<bool>());
    CHECK(all[2].as<int>() == -3);
    CHECK(!all[2].is<unsigned>());
    CHECK(all[3].as<double>() == 2.0);
    CHECK(all[3] != 2);
    CHECK(all[4].as<std::string>() == "a\"\n");
    CHECK(all[5].as<value::bytes>().size() == 1);
    CHECK(all[7] == value::map_of({{"l", "m"}, {"k", 1}}));
    CHECK(all[7] != value::map_of({{"l", "m"}, {"j", 1}}));
    CHECK((all[8].as<iso::capability>() == token));

    std::ostringstream text;
    text << all;
    CHECK(text.str() == R"([null, true, -3, 2.0, "a\"\u000a", <bytes ab>, [], {"k": 1, "l": "m"}, )"
                        "<capability>]");
}

TEST_CASE("wrong access to a value says what is there") {
    value v = value::map_of({{"list", value::list_of(300)}});

    CHECK_THROWS_WITH(v.as<int>(), "isolates: the value is a map, not an integer");
    CHECK_THROWS_WITH(v.push_back(1), "isolates: the value is a map, not a list");
    CHECK_THROWS_WITH(v["x"], "isolates: the map has no key \"x\"");
    CHECK_THROWS_WITH(v["list"][1], "isolates: the list has no index 1; its size is 1");
    CHECK_THROWS_AS(v["list"][0].as<std::uint8_t>(), iso::value_error);
    CHECK_THROWS_AS(v.set("big", UINT64_MAX), iso::value_error);
    CHECK_THROWS_AS(v.set("self", std::move(v)), iso::value_error);
}

TEST_CASE("a sent value keeps its shape, and the sender's cursors can't reach it") {
    iso::run([]() -> asio::awaitable<void> {
        iso::receive_port<value> inbox;
        value original = value::list{};
        auto shared = original.push_back(value::list_of(1));
        original.push_back(shared);
        original.push_back(value::list_of(1));
        original.push_back(value::map{}).set("up", original.root());
        original.push_back(inbox.sender());

        inbox.sender().send(original);
        shared.push_back(2);
        inbox.sender().send(std::move(original));
        CHECK_THROWS_AS(shared.push_back(3), iso::value_error);

        value const first = co_await inbox.async_receive();
        value const second = co_await inbox.async_receive();
        CHECK(first.to_string() == R"(&1 [&2 [1], *2, [1], {"up": *1}, <port>])");
        CHECK(first[0].is_same(first[1]));
        CHECK(!first[0].is_same(first[2]));
        CHECK(second[1] == value::list_of(1, 2));
        CHECK((first[4].as<iso::send_port<value>>() == inbox.sender()));
        CHECK(!first[4].is<iso::send_port<int>>());
    });
}

TEST_CASE("random changes to a graph of maps match a model") {
    constexpr std::size_t count = 8;

    for (unsigned seed = 0; seed < 20; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        value graph = value::list{};
        std::vector<iso::value_cursor> maps;
        std::vector<std::map<std::string, std::size_t>> model(count);
        while (maps.size() < count)
            maps.push_back(graph.push_back(value::map{}));

        for (int step = 0; step < 500; ++step) {
            std::size_t const from = random() % count;
            std::string const key = std::to_string(random() % 30);
            if (random() % 4 == 0) {
                REQUIRE(maps[from].erase(key) == (model[from].erase(key) == 1));
            } else {
                maps[from].set(key, std::string(random() % 5000, 'x'));
                maps[from].set(key, maps[model[from][key] = random() % count]);
            }
        }

        value const copy = graph;
        for (std::size_t from = 0; from < count; ++from) {
            REQUIRE(copy[from].size() == model[from].size());
            for (auto const [key, target] : copy[from].as<value::map>())
                REQUIRE(target.is_same(copy[model[from].at(std::string(key))]));
        }
        REQUIRE(copy == graph);
        REQUIRE(value(maps[0]).to_string() == copy[0].to_string());

        maps[random() % count].set("new", 1);
        REQUIRE(copy != graph);
    }
}

TEST_CASE("removed cycles are released, but not a part that a cursor is at") {
    value v = value::list_of(value::list_of("kept"), nullptr);
    auto const kept = v[0];
    v.erase(0);

    for (int i = 0; i < 5000; ++i) {
        auto cycle = v.set(0, value::list_of("some text"));
        cycle.push_back(cycle);
    }
    CHECK(v.footprint() < 4096);
    CHECK(kept[0] == "kept");
}

TEST_CASE("a value may be a million levels deep") {
    constexpr std::size_t depth = 1'000'000;
    value deep = value::list{};
    auto innermost = deep.root();
    for (std::size_t i = 1; i < depth; ++i)
        innermost = innermost.push_back(value::list{});

    value const copy = deep;
    CHECK((copy == deep));
    CHECK(copy.to_string().size() == 2 * depth);
}

TEST_CASE("wrapping a value and filling a map take linear time") {
    value wrapped;
    value wide = value::map{};
    for (int i = 0; i < 50'000; ++i) {
        wrapped = value::list_of(i, std::move(wrapped));
        wide.set(std::to_string(i), i);
    }
    CHECK(wrapped[1][0] == 49'998);
    CHECK(wide["31234"] == 31'234);
}

TEST_CASE("transferable bytes are copied once and used once") {
    iso::run([]() -> asio::awaitable<void> {
        iso::receive_port<iso::transferable_bytes> inbox;
        std::string head = "ab";
        std::vector<asio::const_buffer> const tail{asio::buffer("c", 1), asio::buffer("d", 1)};
        iso::transferable_bytes data{head, tail};
        head[0] = 'x';

        CHECK_THROWS(iso::send_port<iso::transferable_bytes>().send(data));
        CHECK(data.size() == 4);

        inbox.sender().send(data);
        CHECK(data.spent());
        CHECK_THROWS_AS(inbox.sender().send(data), iso::usage_error);
        CHECK_THROWS_AS((void)data.materialize(), iso::usage_error);

        auto received = co_await inbox.async_receive();
        auto const bytes = received.materialize();
        CHECK(std::string(reinterpret_cast<char const*>(bytes.data()), bytes.size()) == "abcd");
        CHECK_THROWS_AS((void)received.materialize(), iso::usage_error);
        CHECK(iso::transferable_bytes{std::string()}.materialize().empty());
    });
}

TEST_CASE("a text that is in a value many times stays one text when the value shrinks") {
    value list = value::list{};
    auto const text = list.push_back(std::string(100'000, 'x'));
    for (int i = 0; i < 100; ++i) {
        list.push_back(text);
    }
    list.shrink_to_fit();
    CHECK(list.footprint() < 300'000);
}

}  // namespace value_test
