#include "custom_containers.hpp"
#include "scale.hpp"
#include "wire_checks.hpp"
#include "wire_samples.hpp"

#include <isolates/serialization/wire.hpp>

#include <boost/circular_buffer.hpp>
#include <boost/serialization/optional.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <doctest/doctest.h>

#include <cmath>
#include <functional>
#include <limits>
#include <set>
#include <span>
#include <stack>
#include <unordered_map>
#include <unordered_set>

namespace wire_test {

namespace iso = isolates;
namespace wire = isolates::wire;

using namespace std::chrono_literals;
using namespace wire_checks;
using namespace wire_samples;

namespace {

template <class Field>
struct holder {
    static constexpr char wire_name[] = "holder";
    Field field;
};

struct with_base : tree {
    int more;
};

struct with_c_array {
    int numbers[3];
};

struct recursive_with_pointer {
    std::vector<recursive_with_pointer> children;
    int* pointer;
};

struct not_default_constructible {
    explicit not_default_constructible(int);

    template <class Archive>
    void serialize(Archive&, unsigned) {}
};

struct incomplete;

/// Its codec adds the context's offset.
template <class T>
struct shifted {
    T number{};
};

struct offset : wire::context {
    int amount = 0;
};

}  // namespace

}  // namespace wire_test

template <class T>
struct isolates::wire::codec<wire_test::shifted<T>> {
    using parts = std::tuple<T>;
    static constexpr std::string_view name = "shifted";

    static void write(writer& to, wire_test::shifted<T> const& value) {
        to.write(value.number + amount(to.get_context()));
    }

    static void read(reader& from, wire_test::shifted<T>& value) {
        from.read(value.number);
        value.number -= amount(from.get_context());
    }

    static int amount(context* state) {
        return state ? static_cast<wire_test::offset*>(state)->amount : 0;
    }
};

namespace wire_test {

static_assert(iso::wire_message<everything> && iso::wire_message<holder<shifted<int>>>);
static_assert(wire::encodable<point> && !iso::wire_message<point>);
static_assert(wire::name_of<shifted<int>> == "shifted" && wire::name_of<holder<int>> == "holder");
static_assert(wire::name_of<std::int16_t> == "isolates.int16");
static_assert(wire::name_of<double> == "isolates.float64");
static_assert(wire::name_of<std::string> == "isolates.string");
static_assert(wire::name_of<bytes> == "isolates.bytes");

template <class... Ts>
constexpr bool none_is_a_field = (!wire::encodable<holder<Ts>> && ...);

static_assert(none_is_a_field<int*, int&, int const&, int const, long double, std::string_view,
                              std::shared_ptr<int>, std::function<void()>, std::optional<int*>,
                              std::unique_ptr<int[]>, std::vector<not_default_constructible>,
                              std::set<int, std::function<bool(int, int)>>, shifted<int*>,
                              with_base, with_c_array, recursive_with_pointer>);
static_assert(!wire::encodable<void> && !wire::encodable<incomplete> && !wire::encodable<int()>);
static_assert(!wire::encodable<std::unique_ptr<incomplete>>);

// Promise: what users stored with a release opens in every later one. Never change the bytes in
// the next three cases.

TEST_CASE("wire: golden bytes of each kind") {
    CHECK(is_encoded_as(11, "0b"));
    CHECK(is_encoded_as(12, "0c 0c"));
    CHECK(is_encoded_as(256, "0d 0001"));
    CHECK(is_encoded_as(65536, "0e 00000100"));
    CHECK(is_encoded_as(-1, "10"));
    CHECK(is_encoded_as(UINT64_MAX, "0f ffffffffffffffff"));
    CHECK(is_encoded_as(INT64_MIN, "1f ffffffffffffff7f"));
    CHECK(is_encoded_as('\xff', "0c ff"));
    CHECK(is_encoded_as(true, "21"));
    CHECK(is_encoded_as(1.0F, "3e 0000803f"));
    CHECK(is_encoded_as(-2.0, "4f 00000000000000c0"));
    CHECK(is_encoded_as(std::string("hi"), "52 6869"));
    CHECK(is_encoded_as(std::array{std::byte{1}, std::byte{2}}, "62 0102"));
    CHECK(is_encoded_as(std::vector<short>{1, -2}, "75 12 0100 feff"));
    CHECK(is_encoded_as(std::vector<bool>{true, false}, "82 21 20"));
    CHECK(is_encoded_as(std::map<int, bool>{{3, true}}, "81 92 03 21"));
    CHECK(is_encoded_as(point{1, 2}, "92 02 01"));
    CHECK(is_encoded_as(ledger(), "a3 94 9150 75 12 0000 0000 62 0000 00"));
    CHECK(is_encoded_as(std::optional<std::optional<int>>(std::in_place), "b1 b0"));
    CHECK(is_encoded_as(std::variant<int, bool>(true), "c1 21"));
    CHECK(is_encoded_as(5ms, "93 05 01 0d e803"));
    CHECK(is_encoded_as(std::make_error_code(std::errc(2)), "93 57 67656e65726963 02 50"));
}

TEST_CASE("wire: golden bytes of a message") {
    bytes const stored = from_hex("697701 54 74726565 91 81 91 80");
    tree const message{{tree{}}};

    CHECK(wire::encode(message) == stored);
    CHECK(wire::decode<tree>(stored).value() == message);
}

TEST_CASE("wire: golden bytes of every type") {
    bytes const stored = from_hex("6977015a65766572797468696e67959c2120010c180c2e0e0b543a00304f0000"
                                  "0000007cb1c00052601e73028520619075141362060081207c11280000000000"
                                  "4053408a4cb1e4ee4dd8c382527f1158fc3b626710d40bbb6202017512feff6f"
                                  "6082925c0f80a9cd8c4bc8ceccfe5920f544e7c4b09255d674ec79c3b11d5329"
                                  "825afd14088dda744d17d62554b21a98c0921d5f3e92215766bce73ec07f69c2"
                                  "921eaa244d001edcdaf60bc1935673797374656d0550791442000000ad8d6f12"
                                  "553131313130923eb728bd5c3e5041d1c9931d291d010de803933ee32f645901"
                                  "01931e1af73a200101930dfb070605596c6f67732f2d313437935767656e6572"
                                  "69630c0c5091829182918091809180a395915c0f22fbfeb25a68a9f9559df4f3"
                                  "c331397512c2af0b00620020010e4d26910179141cffffffe4030000930e3939"
                                  "6f21010de803b15636c9e910e4cdb0");
    everything const message = generator(443).message();

    CHECK(wire::encode(message) == stored);
    CHECK(wire::decode<everything>(stored).value().plain == message.plain);
}

TEST_CASE("wire: seeded messages come back as they were") {
    for (unsigned seed = 0; std::cmp_less(seed, faults::scaled(10'000, 100)); ++seed) {
        CAPTURE(seed);
        everything const message = generator(seed).message();
        bytes const encoded = wire::encode(message);
        everything const decoded = wire::decode<everything>(encoded).value();

        REQUIRE(decoded.plain == message.plain);
        REQUIRE(wire::encode(decoded) == encoded);
        REQUIRE(std::get<0>(read_as<std::tuple<int>>(written(std::tie(seed, message)))) == seed);
    }
}

TEST_CASE("wire: every truncation is an error, also inside a field that is skipped") {
    everything const message = generator(443).message();

    for (bytes cut = wire::encode(message); !cut.empty();) {
        cut.pop_back();
        REQUIRE(wire::decode<everything>(bytes(cut)).error() == wire::error::truncated);
    }
    for (bytes cut = written(std::tie(message)); !cut.empty();) {
        cut.pop_back();
        REQUIRE(read_error<std::tuple<>>(bytes(cut)) == wire::error::truncated);
    }
}

TEST_CASE("wire: a changed byte gives an error or a message that can be encoded again") {
    generator random(1);

    // Few rounds, since each damaged name of an error category uses up one of the placeholders.
    for (int round = 0; round < 300; ++round) {
        bytes changed = wire::encode(random.message());
        changed[random.below(changed.size())] = static_cast<std::byte>(random.below(256));

        auto const decoded = wire::decode<everything>(changed);
        if (decoded)
            REQUIRE(wire::decode<everything>(wire::encode(*decoded)).has_value());
        else
            REQUIRE(decoded.error().category() == wire::error_category());
    }
}

TEST_CASE("wire: decode checks the signature, the version, the name and the end") {
    auto const error_of = [](char const* hex) { return wire::decode<tree>(from_hex(hex)).error(); };

    CHECK(error_of("697801 5474726565 9180") == wire::error::malformed);
    CHECK(error_of("697702 5474726565 9180") == wire::error::unknown_version);
    CHECK(error_of("697701 5474726566 9180") == wire::error::wrong_name);
    CHECK(error_of("697701 5474726565 9180 00") == wire::error::malformed);
    CHECK(error_of("697701 5474726565 9280 d0") == wire::error::malformed);

    CHECK(wire::decode<long>(wire::encode(-7)).value() == -7);
    CHECK(wire::decode<double>(wire::encode(7)).error() == wire::error::wrong_kind);
    CHECK(wire::decode<std::string>(wire::encode(7)).error() == wire::error::wrong_name);
}

TEST_CASE("wire: a number is read as any type that holds it exactly") {
    CHECK(read_as<std::int8_t>(written(-128L)) == -128);
    CHECK(read_error<std::int8_t>(written(-129)) == wire::error::out_of_range);
    CHECK(read_error<std::int8_t>(written(128)) == wire::error::out_of_range);
    CHECK(read_error<std::uint64_t>(written(-1)) == wire::error::out_of_range);
    CHECK(read_error<std::int64_t>(written(UINT64_MAX)) == wire::error::out_of_range);
    CHECK(read_error<colour>(written(256)) == wire::error::out_of_range);

    CHECK(read_as<double>(written(0.1F)) == 0.1F);
    CHECK(read_as<float>(written(0.5)) == 0.5F);
    CHECK(std::isnan(read_as<float>(written(std::nan("")))));
    CHECK(read_error<float>(written(0.1)) == wire::error::out_of_range);
    CHECK(read_error<float>(written(1e300)) == wire::error::out_of_range);

    CHECK(read_as<std::list<long>>(written(std::vector{-1, 2})) == std::list{-1L, 2L});
    CHECK(read_as<std::vector<int>>(written(bytes{std::byte{200}})) == std::vector{200});
    CHECK(read_error<bytes>(written(std::vector{1, 256})) == wire::error::out_of_range);
}

TEST_CASE("wire: a duration is converted to the reader's unit, if that is exact") {
    CHECK(read_as<std::chrono::milliseconds>(written(-2min)) == -120'000ms);
    CHECK(read_as<std::chrono::seconds>(written(3000ms)) == 3s);
    CHECK(read_as<std::chrono::duration<double, std::milli>>(
              written(std::chrono::duration<float>(1.5F))) == 1500ms);
    CHECK(read_error<std::chrono::seconds>(written(1500ms)) == wire::error::out_of_range);
    CHECK(read_error<std::chrono::nanoseconds>(written(9'000'000h)) == wire::error::out_of_range);
    CHECK(read_error<std::chrono::seconds>(from_hex("93 01 01 00")) == wire::error::malformed);
}

TEST_CASE("wire: a value of another kind is an error") {
    auto const samples = std::tuple(1, true, 1.0, std::string("1"), bytes(1), std::vector{true},
                                    std::tuple(1), std::optional(1), std::variant<int>(1));
    int refused = 0;

    auto const read_as_each = [&](bytes const& input) {
        std::apply(
            [&]<class... Ts>(Ts const&...) {
                refused += (int{read_error<Ts>(input) == wire::error::wrong_kind} + ...);
            },
            samples);
    };
    std::apply([&](auto const&... each) { (read_as_each(written(each)), ...); }, samples);

    CHECK(refused == 9 * 8);
    CHECK(read_error<std::vector<int>>(written(std::vector{1.0})) == wire::error::wrong_kind);
}

TEST_CASE("wire: what no writer makes is refused") {
    CHECK(read_error<bool>(from_hex("22")) == wire::error::malformed);
    CHECK(read_error<std::vector<int>>(from_hex("70")) == wire::error::malformed);
    CHECK(read_error<std::vector<int>>(from_hex("71 10")) == wire::error::malformed);
    CHECK(read_error<std::vector<int>>(from_hex("72 14 00")) == wire::error::malformed);
    CHECK(read_error<std::set<int>>(written(std::vector{1, 1})) == wire::error::malformed);
    CHECK(read_error<error_code>(from_hex("93 53610062 01 50")) == wire::error::malformed);
    CHECK(read_error<std::variant<int>>(from_hex("c1 00")) == wire::error::out_of_range);
    CHECK(read_error<std::array<int, 3>>(written(std::vector{1})) == wire::error::out_of_range);
}

TEST_CASE("wire: hash tables and adaptors") {
    std::unordered_map<std::string, int> const table{{"a", 1}, {"b", 2}};
    CHECK(read_as<std::unordered_map<std::string, int>>(written(table)) == table);

    CHECK(read_as<std::stack<int>>(written(std::vector{1, 3, 2})).top() == 2);
    CHECK(read_as<std::priority_queue<int>>(written(std::vector{1, 3, 2})).top() == 3);
}

namespace {

struct old_line {
    int count = 0;
};

struct old_order {
    static constexpr std::string_view wire_name = "order";

    std::vector<old_line> lines;
    std::string customer;
};

struct new_line {
    long count = 0;
    std::string unit = "piece";
};

struct new_order {
    static constexpr std::string_view wire_name = "order";

    std::vector<new_line> lines;
    std::string customer;
    std::optional<tree> route = tree{};
};

template <unsigned Version>
struct profile {
    int age = 0;
    std::string city = "unknown";
    unsigned version_seen = 0;

    template <class Archive>
    void serialize(Archive& archive, unsigned version) {
        archive & age;
        if (version >= 2)
            archive & city;
        version_seen = version;
    }
};

/// It has grown a field without a new version.
struct careless_profile {
    int age = 0;
    std::string city = "unknown";

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & age & city;
    }
};

/// It reads one member as often as the input says.
struct looping {
    std::uint64_t count = 0;
    int last = 0;

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & count;
        for (std::uint64_t done = 0; done < count; ++done)
            archive & last;
    }
};

}  // namespace

}  // namespace wire_test

BOOST_CLASS_VERSION(wire_test::profile<1>, 1)
BOOST_CLASS_VERSION(wire_test::profile<2>, 2)

namespace wire_test {

TEST_CASE("wire: fields that are appended at any depth work both ways") {
    auto const upgraded =
        wire::decode<new_order>(wire::encode(old_order{{{1}, {2}}, "Ann"})).value();
    CHECK(upgraded.lines.at(1).count == 2);
    CHECK(upgraded.lines.at(1).unit == "piece");
    CHECK(upgraded.customer == "Ann");
    CHECK(upgraded.route.has_value());

    new_order const newer{{{1, "kg"}, {2, "l"}}, "Bob", tree{{tree{}}}};
    auto const downgraded = wire::decode<old_order>(wire::encode(newer)).value();
    CHECK(downgraded.lines.at(1).count == 2);
    CHECK(downgraded.customer == "Bob");
}

TEST_CASE("wire: serialize gets the lower of the two class versions") {
    auto const upgraded = read_as<profile<2>>(written(profile<1>{30, "Oslo"}));
    CHECK((upgraded.version_seen == 1 && upgraded.age == 30 && upgraded.city == "unknown"));

    bytes const newer = written(profile<2>{40, "Rome"});
    auto const downgraded = read_as<profile<1>>(newer);
    CHECK((downgraded.version_seen == 1 && downgraded.age == 40 && downgraded.city == "unknown"));
    CHECK(read_as<profile<2>>(newer).city == "Rome");

    SUBCASE("an aggregate is version 0 of a class") {
        CHECK(read_as<old_line>(newer).count == 40);
        CHECK(read_as<profile<2>>(written(old_line{5})).version_seen == 0);
        CHECK(read_as<careless_profile>(written(old_line{5})).city == "unknown");
    }
}

TEST_CASE("wire: strict decoding refuses what it would skip, and takes older data") {
    using wire::error;
    bytes const older = wire::encode(old_order{{{1}}, "Ann"});
    CHECK(wire::decode_strict<old_order>(older).value().customer == "Ann");
    CHECK(wire::decode_strict<new_order>(older).value().lines.at(0).unit == "piece");
    CHECK(wire::decode_strict<old_order>(wire::encode(new_order{})).error() ==
          error::unknown_field);
    CHECK(wire::decode_strict<everything>(wire::encode(generator(443).message())).has_value());

    auto const failure = []<class Reader>(std::type_identity<Reader>, auto const& field) {
        return wire::decode_strict<holder<Reader>>(
                   wire::encode(holder<std::remove_cvref_t<decltype(field)>>{field}))
            .error();
    };
    using nested = std::map<int, std::optional<old_line>>;
    CHECK(failure(std::type_identity<nested>(),
                  std::map<int, std::optional<new_line>>{{1, new_line{}}}) == error::unknown_field);
    CHECK(failure(std::type_identity<std::tuple<int>>(), std::tuple(1, 2)) == error::unknown_field);
    CHECK(failure(std::type_identity<profile<1>>(), careless_profile{}) == error::unknown_field);
    CHECK(failure(std::type_identity<profile<2>>(), profile<1>{}) == error_code());

    SUBCASE("a later class version may mean something else by the same fields") {
        CHECK(failure(std::type_identity<careless_profile>(), profile<2>{}) ==
              error::unknown_field);
        CHECK(failure(std::type_identity<old_line>(), profile<1>{}) == error::unknown_field);
    }
}

static_assert(
    none_is_a_field<custom::extended<std::vector, long>, custom::numbered_aggregate<int>,
                    custom::numbered_queue<int>, custom::newest<int>, boost::circular_buffer<int>,
                    std::priority_queue<int, std::vector<int>, bool (*)(int, int)>>);

TEST_CASE("wire: a class that looks like a container is encoded by its own serialize") {
    custom::batch<int> sent(42);
    sent.assign({7, 8});
    auto const got = read_as<custom::batch<int>>(written(sent));
    CHECK(got.id == 42);
    CHECK(std::ranges::equal(got, sent));

    custom::index<int, bool> table;
    table.id = 5;
    table[3] = true;
    CHECK(read_as<decltype(table)>(written(table)).id == 5);

    SUBCASE("and opens what 1.0.0 stored for it, which is its items") {
        CHECK(
            std::ranges::equal(read_as<decltype(sent)>(from_hex("79 14 07000000 08000000")), sent));
        CHECK(read_as<decltype(table)>(from_hex("81 92 03 21")).at(3));
        CHECK(read_error<decltype(table)>(from_hex("82 92 03 21 92 03 21")) ==
              wire::error::out_of_range);
    }
}

TEST_CASE("wire: a container that is nothing but its items is encoded as those") {
    CHECK(is_encoded_as(custom::bare<short>{1, -2}, "75 12 0100 feff"));
    CHECK(is_encoded_as(boost::unordered_flat_map<int, bool>{{3, true}}, "81 92 03 21"));

    auto const vouched = read_as<custom::vouched<bool>>(from_hex("82 21 20"));
    CHECK(written(vouched) == from_hex("82 21 20"));
}

TEST_CASE("wire: Boost's own serialize functions work") {
    CHECK(read_as<boost::optional<int>>(written(boost::optional<int>(4))).value() == 4);

    SUBCASE("and never see a local variable that was not read") {
        CHECK(read_error<boost::optional<int>>(from_hex("a1 90")) == wire::error::malformed);
    }
}

TEST_CASE("wire: a serialize function that throws, or is told to loop forever, is an error") {
    CHECK(read_error<ledger>(from_hex("90")) == wire::error::malformed);
    CHECK(read_error<looping>(from_hex("91 0f ffffffffffffffff")) == wire::error::malformed);
    CHECK(read_error<ledger>(from_hex("a3 94 9150 75 12 0000 0000 62 0000 0f ffffffffffffffff")) ==
          wire::error::malformed);
}

TEST_CASE("wire: a value with too few parts or too many bits is an error") {
    using float_seconds = std::chrono::duration<float>;
    using time_of_day = std::chrono::hh_mm_ss<std::chrono::seconds>;

    CHECK(read_error<std::chrono::seconds>(from_hex("92 05 01")) == wire::error::wrong_kind);
    CHECK(read_error<std::error_code>(from_hex("91 50")) == wire::error::wrong_kind);
    CHECK(read_error<float>(from_hex("3f 0000803f01000000")) == wire::error::malformed);
    CHECK(read_error<std::bitset<2>>(written(std::bitset<3>(5))) == wire::error::out_of_range);
    CHECK(read_error<float_seconds>(written(std::chrono::duration<double, std::milli>(1e300))) ==
          wire::error::out_of_range);
    CHECK(read_error<time_of_day>(written(std::chrono::seconds::min())) ==
          wire::error::out_of_range);
}

TEST_CASE("wire: a null and the format's own errors cross") {
    CHECK(is_encoded_as(nullptr, "90"));
    error_code const own = wire::error::too_large;
    CHECK(read_as<error_code>(written(own)) == own);
}

TEST_CASE("wire: a huge length is an error") {
    for (std::string const length : {"e ffffff7f", "f ffffffffffffff7f", "f ffffffffffffffff"}) {
        CHECK(read_error<std::string>(from_hex("5" + length)) == wire::error::truncated);
        CHECK(read_error<bytes>(from_hex("6" + length)) == wire::error::truncated);
        CHECK(read_error<std::vector<int>>(from_hex("7" + length)) == wire::error::truncated);
        CHECK(read_error<std::vector<tree>>(from_hex("8" + length)) == wire::error::truncated);
        CHECK(read_error<tree>(from_hex("9" + length)) == wire::error::truncated);
        CHECK(read_error<tree>(from_hex("92 80 8" + length)) == wire::error::truncated);
    }
}

TEST_CASE("wire: small input can't decode to much memory") {
    using fat = holder<std::array<std::byte, 65536>>;

    bytes million = from_hex("8e 40420f00");
    million.insert(million.end(), 1'000'000, std::byte{0x90});
    CHECK(read_error<std::vector<fat>>(million) == wire::error::too_large);

    wire::limits const small{.message_size = 1000};
    std::vector<std::optional<std::tuple<>>> const present(20, std::tuple<>());
    CHECK(read_error<std::vector<std::unique_ptr<fat>>>(written(present), small) ==
          wire::error::too_large);

    SUBCASE("nor is such a message written") {
        CHECK(write_error(std::vector<std::optional<fat>>(20), small) == wire::error::too_large);
    }

    SUBCASE("a count alone reserves no more than in proportion to the input") {
        bytes thousand = from_hex("8d e803");
        thousand.resize(1003);

        std::vector<fat> items;
        CHECK(failure_of([&] { wire::reader(thousand, {}).read(items); }) ==
              wire::error::wrong_kind);
        CHECK(items.capacity() == 1);
    }
}

TEST_CASE("wire: keys that are chosen to collide are refused, and equal ones are not") {
    std::size_t const count = 2'000;
    std::unordered_set<std::size_t> sized;
    sized.reserve(count);

    std::vector<std::size_t> fair, colliding, two_in_turn;
    for (std::size_t key = 0; colliding.size() < count; ++key) {
        if (sized.bucket(key) == 0) {
            fair.push_back(colliding.size());
            colliding.push_back(key);
            two_in_turn.push_back(colliding[1 - colliding.size() % 2]);
        }
    }

    CHECK(read_as<std::unordered_set<std::size_t>>(written(fair)).size() == count);
    CHECK(read_as<std::set<std::size_t>>(written(colliding)).size() == count);
    CHECK(read_error<std::unordered_set<std::size_t>>(written(colliding)) ==
          wire::error::too_large);

    using bag = std::unordered_multiset<std::size_t>;
    CHECK(read_as<bag>(written(std::vector<std::size_t>(count, 7))).size() == count);
    CHECK(read_error<bag>(written(two_in_turn)) == wire::error::too_large);
}

TEST_CASE("wire: the size limit is exact, and counts from where the writer starts") {
    std::string const text(100, 'x');
    std::size_t const size = wire::encode(text).size();

    wire::buffer out;
    wire::encode(text, out, {.message_size = size});
    wire::encode(text, out, {.message_size = size});
    CHECK(failure_of([&] { wire::encode(text, out, {.message_size = size - 1}); }) ==
          wire::error::too_large);
    REQUIRE(out.size() == 2 * size);

    auto const second = out.bytes().subspan(size);
    CHECK(wire::decode<std::string>(second, {.message_size = size}).value() == text);
    CHECK(wire::decode<std::string>(second, {.message_size = size - 1}).error() ==
          wire::error::too_large);
    CHECK(write_error(256, {.message_size = 2}) == wire::error::too_large);
}

TEST_CASE("wire: the nesting limit is exact, and 80,000 levels are harmless") {
    tree deep;
    for (int level = 1; level < 50; ++level)
        deep = tree{{deep}};

    CHECK(read_as<tree>(written(deep)) == deep);
    CHECK(write_error(deep, {.nesting = 99}) == wire::error::too_deep);
    CHECK(read_error<tree>(written(deep), {.nesting = 99}) == wire::error::too_deep);

    bytes abyss;
    for (int level = 0; level < 80'000; ++level)
        abyss.insert(abyss.end(), {std::byte{0x91}, std::byte{0x81}});
    abyss.push_back(std::byte{0x90});

    CHECK(read_error<tree>(abyss) == wire::error::too_deep);
    CHECK_FALSE(read_error<std::tuple<>>(abyss));  // Skipping takes no stack.
}

TEST_CASE("wire: values in a row, views, and a codec with a context") {
    offset state;
    state.amount = 10;
    std::string_view const name = "name";

    wire::buffer out;
    wire::writer to(out, {}, &state);
    to.write(std::tie(name, state.amount));
    to.write(std::vector{shifted<int>{1}});
    CHECK(std::ranges::equal(out.bytes(), from_hex("92 546e616d65 0a 81 0b")));

    std::string_view view;
    int number = 0;
    std::vector<shifted<int>> items;
    wire::reader from(out.bytes(), {}, &state);
    from.read(std::tie(view, number));
    CHECK(from.rest().size() == 2);
    from.read(items);

    CHECK(view == name);
    CHECK(static_cast<void const*>(view.data()) == out.data() + 2);
    CHECK(number == 10);
    CHECK(items.at(0).number == 1);
}

TEST_CASE("wire: a buffer keeps its bytes as it grows and moves") {
    wire::buffer first;
    first.append(from_hex("0102"));
    first.extend(1000)[0] = std::byte{3};
    first.truncate(3);

    wire::buffer second;
    second = std::move(first);
    second.reserve(5000);
    CHECK(std::ranges::equal(second.bytes(), from_hex("010203")));

    second.clear();
    CHECK((second.empty() && second.capacity() >= 5000));
}

namespace {

template <class Base>
struct named_category final : Base {
    explicit named_category(char const* given) : text(given) {}

    char const* name() const noexcept override { return text; }
    std::string message(int value) const override { return "fault " + std::to_string(value); }

    char const* text;
};

}  // namespace

TEST_CASE("wire: error codes keep their category") {
    error_code const system(2, boost::system::system_category());
    CHECK(read_as<error_code>(written(system)) == system);
    CHECK(read_as<std::error_code>(written(system)) == std::error_code(2, std::system_category()));
    CHECK_FALSE(read_as<error_code>(written(error_code())));

    static named_category<boost::system::error_category> const of_boost("test.boost");
    wire::add_error_category(of_boost);
    CHECK(read_as<error_code>(written(error_code(7, of_boost))) == error_code(7, of_boost));

    static named_category<std::error_category> const standard("test.standard");
    wire::add_error_category(standard);
    std::error_code const code(7, standard);
    CHECK(read_as<std::error_code>(written(code)) == code);
    CHECK(written(read_as<error_code>(written(code))) == written(code));
}

TEST_CASE("wire: a code of an unknown category keeps its name, value and message, within bounds") {
    static named_category<std::error_category> const foreign("test.foreign");
    bytes const sent = written(std::error_code(7, foreign));

    auto const arrived = read_as<error_code>(sent);
    CHECK(std::string(arrived.category().name()) == "test.foreign");
    CHECK(arrived.value() == 7);
    CHECK(arrived.message() == "fault 7");
    CHECK(written(arrived) == sent);

    auto const code_of = [](std::string const& category, int value) {
        return read_as<error_code>(written(std::tuple(category, value, std::string(5000, 'x'))));
    };
    CHECK(code_of("test.foreign", 8).message().size() == 256);

    for (int value = 0; value < 300; ++value)
        REQUIRE(code_of("test.chatty", value).value() == value);
    CHECK(code_of("test.chatty", 300).message() == "test.chatty error 300");

    error_code const nameless = code_of(std::string(200, 'n'), 9);
    CHECK(std::string(nameless.category().name()) == "isolates.unknown");
    CHECK(nameless.value() == 9);
}

}  // namespace wire_test
