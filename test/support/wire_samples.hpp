#pragma once

// Messages that use every built-in format, for the wire format's tests and its fuzzer.

#include <isolates/serialization/immutable.hpp>
#include <isolates/serialization/wire.hpp>

#include <boost/serialization/array_wrapper.hpp>
#include <boost/serialization/base_object.hpp>
#include <boost/serialization/binary_object.hpp>
#include <boost/serialization/nvp.hpp>
#include <boost/serialization/split_free.hpp>
#include <boost/serialization/split_member.hpp>
#include <boost/serialization/version.hpp>

#include <array>
#include <bitset>
#include <chrono>
#include <complex>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <tuple>
#include <valarray>
#include <variant>
#include <vector>

namespace wire_samples {

enum class colour : std::uint8_t { red, green, blue };

struct tree {
    static constexpr std::string_view wire_name = "tree";

    std::vector<tree> children;
    bool operator==(tree const&) const = default;
};

/// Its function is a private member.
class account {
public:
    account() = default;
    explicit account(std::string owner) : owner_(std::move(owner)) {}
    bool operator==(account const&) const = default;

private:
    friend boost::serialization::access;

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive& BOOST_SERIALIZATION_NVP(owner_);
    }

    std::string owner_;
};

/// Its function is split, loops, and refuses some input. It has a base and a version.
struct ledger : account {
    std::vector<int> entries;
    std::array<short, 2> limits{};
    char seal[2] = {};

    bool operator==(ledger const&) const = default;

    template <class Archive>
    void save(Archive& archive, unsigned) const {
        archive << boost::serialization::base_object<account>(*this);
        archive << boost::serialization::make_array(limits.data(), limits.size());
        archive << boost::serialization::make_binary_object(seal, sizeof(seal));
        archive << entries.size();
        for (int const entry : entries)
            archive << entry;
    }

    template <class Archive>
    void load(Archive& archive, unsigned version) {
        if (version == 0)
            throw std::runtime_error("too old");

        archive >> boost::serialization::base_object<account>(*this);
        archive >> boost::serialization::make_array(limits.data(), limits.size());
        archive >> boost::serialization::make_binary_object(seal, sizeof(seal));
        std::size_t count = 0;
        archive >> count;
        for (entries.clear(); count != 0; --count)
            archive >> entries.emplace_back();
    }

    BOOST_SERIALIZATION_SPLIT_MEMBER()
};

/// Its function is free, and lists the fields in another order.
struct point {
    int x = 0;
    int y = 0;
    bool operator==(point const&) const = default;
};

template <class Archive>
void serialize(Archive& archive, point& each, unsigned) {
    archive & each.y & each.x;
}

struct comparable {
    bool flag = false;
    char letter = 0;
    std::int8_t small = 0;
    std::int64_t wide = 0;
    std::uint64_t natural = 0;
    float single = 0;
    double real = 0;
    colour shade = colour::red;
    std::string text;
    std::u16string utf16;
    std::vector<std::byte> bytes;
    std::vector<int> numbers;
    std::vector<bool> flags;
    std::list<double> reals;
    std::deque<std::string> texts;
    std::forward_list<colour> shades;
    std::multiset<short> bag;
    std::map<std::string, std::optional<int>> table;
    std::array<std::string, 2> both;
    std::tuple<int, std::pair<bool, std::string>> row;
    std::variant<std::monostate, int, point> either;
    boost::system::result<int> outcome;
    std::queue<int> waiting;
    std::bitset<5> bits;
    std::complex<float> signal;
    std::chrono::milliseconds delay{};
    std::chrono::duration<float> period{};
    std::chrono::sys_seconds time;
    std::chrono::year_month_day date{};
    std::filesystem::path path;
    std::error_code code;
    tree shape;
    ledger books;

    bool operator==(comparable const&) const = default;
};

struct everything {
    static constexpr std::string_view wire_name = "everything";

    comparable plain;
    std::valarray<int> series;
    std::chrono::hh_mm_ss<std::chrono::milliseconds> clock;
    isolates::immutable<std::string> frozen;
    std::unique_ptr<everything const> next;
};

/// Makes the same messages from the same seed, with any compiler. Golden bytes depend on it.
class generator {
public:
    explicit generator(unsigned seed) : random_(seed) {}

    everything message() {
        everything made;
        fill_scalars(made.plain);
        fill_containers(made.plain);
        fill_library_types(made.plain);
        made.series = {number<int>(), number<int>()};
        made.clock = std::chrono::hh_mm_ss(std::chrono::milliseconds(number<int>()));
        if (below(2) == 0)
            made.frozen = isolates::make_immutable<std::string>(text());
        if (below(4) == 0)
            made.next = std::make_unique<everything>(message());
        return made;
    }

    std::size_t below(std::size_t bound) { return random_() % bound; }

private:
    /// Of any magnitude, so that every width of a head occurs.
    template <class Number>
    Number number() {
        auto const bits = static_cast<std::int64_t>(random_());
        return static_cast<Number>(bits >> below(64));
    }

    std::string text() {
        std::string made(below(20), ' ');
        for (char& each : made)
            each = number<char>();
        return made;
    }

    void fill_scalars(comparable& made) {
        made.flag = below(2) == 0;
        made.letter = number<char>();
        made.small = number<std::int8_t>();
        made.wide = number<std::int64_t>();
        made.natural = number<std::uint64_t>();
        made.single = number<float>() / 4;
        made.real = number<double>() / 8;
        made.shade = static_cast<colour>(below(3));
        made.text = text();
    }

    void fill_containers(comparable& made) {
        for (std::size_t count = below(15); count != 0; --count) {
            made.utf16.push_back(number<char16_t>());
            made.bytes.push_back(number<std::byte>());
            made.numbers.push_back(number<int>());
            made.flags.push_back(below(2) == 0);
            made.books.entries.push_back(number<int>());
        }
        for (std::size_t count = below(3); count != 0; --count) {
            made.reals.push_back(number<double>());
            made.texts.push_back(text());
            made.shades.push_front(static_cast<colour>(below(3)));
            made.bag.insert(number<short>());
            std::string const key = text();
            made.table[key] = count == 1 ? std::optional(number<int>()) : std::nullopt;
            made.waiting.push(number<int>());
            made.shape = tree{{made.shape, tree{}}};
        }
        made.both = {text(), text()};
        made.row = {number<int>(), {true, text()}};
        static_cast<account&>(made.books) = account(text());
        made.books.limits = {number<short>(), number<short>()};
        made.books.seal[1] = number<char>();
    }

    void fill_library_types(comparable& made) {
        if (below(2) == 0) {
            made.either = point{number<int>(), number<int>()};
            made.outcome = boost::system::error_code(5, boost::system::system_category());
            made.code = std::error_code(static_cast<int>(below(30)), std::generic_category());
        }
        made.bits = below(32);
        made.signal = {number<float>(), number<float>()};
        made.delay = std::chrono::milliseconds(number<std::int64_t>());
        made.period = std::chrono::duration<float>(number<float>());
        made.time = std::chrono::sys_seconds(std::chrono::seconds(number<int>()));
        made.date = std::chrono::sys_days(std::chrono::days(number<short>()));
        made.path = "logs/" + std::to_string(number<int>());
    }

    std::mt19937_64 random_;
};

}  // namespace wire_samples

BOOST_CLASS_VERSION(wire_samples::ledger, 3)
