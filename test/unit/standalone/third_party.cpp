// The types of Boost, nlohmann/json and Protocol Buffers: what is sent, copied and encoded.

#include "wire_checks.hpp"

#include <isolates/actors.hpp>
#include <isolates/serialization/deep_copy.hpp>

#include <boost/array.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/multi_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/dynamic_body.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/fields.hpp>
#include <boost/beast/http/file_body.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/container/deque.hpp>
#include <boost/container/flat_map.hpp>
#include <boost/container/flat_set.hpp>
#include <boost/container/map.hpp>
#include <boost/container/pmr/vector.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>
#include <boost/container/string.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>
#include <boost/optional.hpp>
#include <boost/serialization/shared_ptr.hpp>
#include <boost/unordered_map.hpp>
#include <boost/uuid/uuid.hpp>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/timestamp.pb.h>
#include <nlohmann/json.hpp>

#include <memory_resource>
#include <queue>

// When optimizing, GCC 12 takes the allocation of an Asio coroutine's frame for a mismatch.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmismatched-new-delete"
#endif

namespace {

using namespace wire_checks;
using wire::error;

namespace asio = boost::asio;
namespace container = boost::container;
namespace http = boost::beast::http;
namespace ip = asio::ip;
namespace iso = isolates;
namespace json = boost::json;
namespace protobuf = google::protobuf;

template <class T>
struct holder {
    int before = 0;
    T field;
};

template <class... Ts>
constexpr bool accepted = ((iso::sendable<holder<Ts>> && wire::encodable<holder<Ts>>) && ...);

template <class... Ts>
constexpr bool refused = (!iso::sendable<holder<Ts>> && ...);

template <class T>
struct pool_allocator : std::allocator<T> {};

template <class Base>
struct with_pointer : Base {
    with_pointer() = default;
    int* pointer = nullptr;
};

using pmr_fields = http::basic_fields<std::pmr::polymorphic_allocator<char>>;

static_assert(accepted<ip::address, ip::address_v4, ip::address_v6, ip::network_v4, ip::network_v6,
                       ip::tcp::endpoint, ip::udp::endpoint, boost::uuids::uuid>);
static_assert(accepted<boost::optional<std::string>, boost::array<int, 5000>, container::string,
                       container::vector<int>, container::deque<int>, container::map<int, int>,
                       boost::unordered_map<int, json::value>, container::flat_multimap<int, int>,
                       container::small_flat_set<int, 4>, container::small_vector<int, 4>,
                       container::static_vector<int, 4>>);
static_assert(accepted<json::value, json::object, json::array, json::string, nlohmann::json,
                       nlohmann::ordered_json, protobuf::Timestamp, protobuf::Struct>);
static_assert(accepted<http::fields, http::request_header<>, http::request<http::empty_body>,
                       http::response<http::dynamic_body>, boost::beast::flat_buffer>);

static_assert(iso::sendable<asio::generic::stream_protocol::endpoint> &&
              !wire::encodable<asio::generic::stream_protocol::endpoint>);

static_assert(
    refused<boost::optional<int&>, boost::optional<int*>, boost::array<int*, 2>,
            container::flat_map<int, int*>, container::small_vector<int*, 4>,
            container::static_vector<std::string_view, 4>, container::vector<int>::iterator,
            container::flat_set<int, std::function<bool(int, int)>>>);
static_assert(refused<container::pmr::vector<int>, container::vector<int, pool_allocator<int>>,
                      container::small_vector<int, 4, pool_allocator<int>>,
                      container::flat_set<int, std::less<>, container::pmr::vector<int>>>);
static_assert(refused<http::request<http::span_body<char>>, http::response<http::buffer_body>,
                      http::request<http::string_body, pmr_fields>, pmr_fields,
                      http::response<http::file_body>, ip::tcp::resolver::results_type>);
static_assert(refused<json::storage_ptr, std::queue<json::value>, nlohmann::json::iterator,
                      nlohmann::basic_json<std::map, std::vector, std::pmr::string>,
                      std::unique_ptr<protobuf::Timestamp>>);
static_assert(
    refused<with_pointer<json::value>, with_pointer<nlohmann::json>, with_pointer<ip::address>,
            with_pointer<container::vector<int>>, with_pointer<http::request<http::string_body>>>);
static_assert(!wire::encodable<boost::optional<int&>> &&
              !wire::encodable<container::flat_map<int, int*>> &&
              !wire::encodable<http::response<http::buffer_body>>);

// Sending.

struct document {
    json::value whole;
    std::vector<boost::optional<json::array>> lists;
    std::unique_ptr<json::object const> object;
    protobuf::Struct settings;
};

bool has_default_storage(auto const& value) {
    return value.storage().get() == json::storage_ptr().get();
}

TEST_CASE("third party: a message leaves the sender's memory resource and arena behind") {
    iso::runtime rt;
    rt.run([]() -> asio::awaitable<void> {
        iso::receive_port<document> port;
        iso::immutable<json::value> constant;
        {
            json::monotonic_resource pool;
            protobuf::Arena arena;
            auto& settings = *protobuf::Arena::CreateMessage<protobuf::Struct>(&arena);
            (*settings.mutable_fields())["depth"].set_number_value(3);

            json::value const parsed = json::parse(R"({"a": [1, 2]})", &pool);
            constant = iso::make_immutable<json::value>(parsed);
            port.sender().send(document{parsed,
                                        {parsed.at("a").as_array()},
                                        std::make_unique<json::object>(parsed.as_object()),
                                        std::move(settings)});
        }
        document const got = co_await port.async_receive();
        CHECK(has_default_storage(got.whole.at("a")));
        CHECK(has_default_storage(*got.lists.at(0)));
        CHECK(has_default_storage(*got.object));
        CHECK(has_default_storage(*constant));
        CHECK((got.whole == *constant));
        CHECK(got.settings.GetArena() == nullptr);
        CHECK(got.settings.fields().at("depth").number_value() == 3);
    });
}

template <class Json>
struct echo {
    using reply_type = Json;
    Json content;
};

template <class Json>
struct echoer {
    using messages = iso::messages<echo<Json>>;

    Json operator()(echo<Json> asked) const { return std::move(asked.content); }
};

// Braces anywhere on the way would wrap the value in an array.
template <class Json>
asio::awaitable<void> pass_around(Json original) {
    iso::receive_port<Json> port;
    iso::spawn([](Json value, iso::send_port<Json> back) { back.send(std::move(value)); }, original,
               port.sender());
    echo<Json> question;
    question.content = co_await port.async_receive();

    auto const actor = iso::spawn_actor<echoer<Json>>();
    Json const answer = co_await actor.async_request(question);
    CHECK((answer == original));
}

TEST_CASE("third party: JSON is a message, an argument and a reply") {
    iso::runtime rt;
    rt.run(pass_around<json::value>, json::parse(R"({"a": 1})"));
    rt.run(pass_around<nlohmann::json>, nlohmann::json::parse(R"({"a": 1})"));
}

struct linked {
    std::shared_ptr<linked> next;
    json::value extra;
    ip::tcp::endpoint peer;

    void serialize(auto& archive, unsigned /*version*/) { archive & next & extra & peer; }
};

TEST_CASE("third party: a deep copy goes through Boost's containers, and carries the other types") {
    json::monotonic_resource pool;
    linked const chain{std::make_shared<linked>(), json::parse("[1]", &pool), {ip::tcp::v4(), 80}};

    using slots = boost::array<boost::optional<linked>, 1>;
    auto const [map, beside] = iso::deep_copy(
        std::pair(container::flat_map<int, slots>{{1, slots{{chain}}}}, chain.extra));

    linked const& copy = *map.at(1)[0];
    CHECK((copy.next != nullptr && copy.next != chain.next));
    CHECK(copy.peer.port() == 80);
    CHECK((copy.extra == chain.extra));
    CHECK(has_default_storage(copy.extra));
    CHECK(has_default_storage(beside));
}

// The wire format.

TEST_CASE("third party: addresses and UUIDs are encoded") {
    ip::address_v6 scoped = ip::address_v6::loopback();
    scoped.scope_id(2);
    CHECK(is_encoded_as(ip::address(scoped), "c1 92 6c10 00000000000000000000000000000001 02"));
    CHECK(
        is_encoded_as(ip::tcp::endpoint(ip::address_v4::loopback(), 80), "92 c0 64 7f000001 0c50"));
    CHECK(is_encoded_as(ip::make_network_v4("10.0.0.0/8"), "92 64 0a000000 08"));
    CHECK(is_encoded_as(boost::uuids::uuid{{1, 2}}, "6c10 01020000000000000000000000000000"));

    CHECK(read_error<ip::address_v4>(from_hex("63 7f0000")) == error::out_of_range);
    CHECK(read_error<ip::network_v4>(from_hex("92 64 0a000000 0c21")) == error::out_of_range);
    CHECK(read_error<ip::tcp::endpoint>(from_hex("91 c0 64 7f000001")) == error::wrong_kind);

#ifdef BOOST_ASIO_HAS_LOCAL_SOCKETS
    using local = asio::local::stream_protocol::endpoint;
    CHECK(is_encoded_as(local("/a"), "52 2f61"));
    CHECK(read_error<local>(written(std::string(500, 'a'))) == error::out_of_range);
#endif
}

TEST_CASE("third party: Boost's containers are encoded as the standard's are") {
    CHECK(is_encoded_as(boost::optional<int>(4), "b1 04"));
    CHECK(is_encoded_as(boost::array<bool, 2>{{true, false}}, "82 21 20"));
    CHECK(is_encoded_as(container::string("hi"), "52 6869"));
    CHECK(is_encoded_as(container::small_vector<short, 1>{1, -2}, "75 12 0100 feff"));
    CHECK(is_encoded_as(container::flat_map<int, bool>{{3, true}}, "81 92 03 21"));

    CHECK(read_error<container::static_vector<bool, 1>>(from_hex("82 21 20")) ==
          error::out_of_range);
    CHECK(read_error<container::flat_map<int, bool>>(from_hex("82 92 03 21 92 03 20")) ==
          error::malformed);

    SUBCASE("a flat set takes its keys in any order") {
        std::vector<int> falling;
        for (int key = 1000; key != 0; --key)
            falling.push_back(key);
        CHECK(read_as<container::flat_set<int>>(written(falling)).size() == 1000);
    }

    SUBCASE("what Boost's serialize functions stored is read without them") {
        CHECK(read_as<boost::optional<int>>(from_hex("a1 92 21 04")).value() == 4);
        CHECK(!read_as<boost::optional<int>>(from_hex("a1 91 20")).has_value());
        CHECK(read_as<boost::array<bool, 2>>(from_hex("91 82 20 21"))[1]);
        CHECK(read_error<boost::optional<int>>(from_hex("a1 91 21")) == error::malformed);
    }
}

TEST_CASE_TEMPLATE("third party: JSON has one encoding", Json, json::value,
                   nlohmann::ordered_json) {
    std::string_view const hex = "94 51 62 85 b0 21 11 c0 07 4f000000000000f83f 51 61 51 78";
    Json value;
    if constexpr (std::is_same_v<Json, json::value>) {
        value = json::parse(R"({"b": [null, true, -2, 0, 1.5], "a": "x"})");
        value.at("b").at(3) = 7U;
    } else {
        value = Json::parse(R"({"b": [null, true, -2, 7, 1.5], "a": "x"})");
    }
    CHECK(is_encoded_as(value, hex));

    CHECK(read_error<Json>(from_hex("94 51 61 b0 51 61 b0")) == error::malformed);
    CHECK(read_error<Json>(from_hex("91 51 61")) == error::malformed);
    CHECK(read_error<Json>(from_hex("92 01 b0")) == error::wrong_kind);
    CHECK(read_error<Json>(from_hex("c2 01")) == error::out_of_range);
    CHECK(read_error<Json>(bytes(100'000, std::byte{0x81})) == error::too_deep);
    CHECK(write_error(value, {.nesting = 1}) == error::too_deep);
}

TEST_CASE("third party: the binary values of nlohmann/json are encoded, but no discarded one") {
    using nlohmann::json;
    CHECK(is_encoded_as(json({{"a", json::binary({1, 2}, 9)}}), "92 51 61 c1 92 62 0102 b1 09"));
    CHECK(write_error(json(json::value_t::discarded)) == error::not_serializable);
}

TEST_CASE("third party: HTTP messages are encoded") {
    http::request<http::string_body> request(http::verb::put, "/", 11, "x");
    request.insert("A", "1");
    request.insert("A", "2");
    bytes const encoded = from_hex("92 94 53505554 512f 0b 82 92 5141 5131 92 5141 5132 5178");
    CHECK(written(request) == encoded);
    CHECK(written(read_as<decltype(request)>(encoded)) == encoded);

    http::response<http::dynamic_body> response(http::status::ok, 11);
    for (std::size_t const length : {600U, 5000U}) {
        std::string const text(length, length == 600 ? 'a' : 'b');
        response.body().commit(
            asio::buffer_copy(response.body().prepare(length), asio::buffer(text)));
    }
    auto const got = read_as<decltype(response)>(written(response));
    CHECK(got.result() == http::status::ok);
    CHECK(got.body().size() == 5600);
    CHECK(written(got) == written(response));

    using line = std::vector<std::pair<std::string, std::string>>;
    CHECK(read_error<http::fields>(written(line{{"A", "1\r\nB: 2"}})) == error::malformed);
    CHECK(read_error<http::fields>(written(line{{"A", std::string(70'000, 'a')}})) ==
          error::out_of_range);
    CHECK(read_error<http::response_header<>>(from_hex("94 0de803 50 0b 80")) ==
          error::out_of_range);
    CHECK(read_error<http::response_header<>>(from_hex("94 0cc8 50 00 80")) == error::out_of_range);
}

TEST_CASE("third party: a protobuf message travels in its own encoding") {
    protobuf::Timestamp time;
    time.set_seconds(5);
    CHECK(written(time) == from_hex("62 0805"));
    CHECK(read_as<protobuf::Timestamp>(from_hex("62 0805")).seconds() == 5);
    CHECK(read_error<protobuf::Timestamp>(from_hex("61 08")) == error::malformed);
}

}  // namespace
