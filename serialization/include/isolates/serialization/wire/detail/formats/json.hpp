#pragma once

// The values of Boost.JSON and of nlohmann/json. Both have one encoding, so either reads the other.

#include <isolates/serialization/detail/third_party.hpp>
#include <isolates/serialization/wire/detail/format.hpp>
#include <isolates/serialization/wire/detail/formats/containers.hpp>
#include <isolates/serialization/wire/detail/formats/numbers.hpp>
#include <isolates/serialization/wire/detail/formats/records.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace isolates::detail::encoding {

/// Names Boost's `value` in a way that depends on `T`, since only then is it complete.
template <class T>
struct boost_json_value {
    using type = boost::json::value;
};

/// Gives Boost's `Value` the names that nlohmann's has for the types of its alternatives.
template <class Value>
struct boost_json_types {
    using number_integer_t = std::int64_t;
    using number_unsigned_t = std::uint64_t;
    using number_float_t = double;
    using string_t = std::remove_pointer_t<decltype(std::declval<Value&>().if_string())>;
    using array_t = std::remove_pointer_t<decltype(std::declval<Value&>().if_array())>;
    using object_t = std::remove_pointer_t<decltype(std::declval<Value&>().if_object())>;
};

/// The format of `Value`, and of the array and the object that it can hold.
template <class Value>
class json_format {
    static constexpr bool is_boost = sending::boost_json<Value>;

    using types = std::conditional_t<is_boost, boost_json_types<Value>, Value>;
    using integer = typename types::number_integer_t;
    using natural = typename types::number_unsigned_t;
    using real = typename types::number_float_t;
    using string = typename types::string_t;
    using array = typename types::array_t;
    using object = typename types::object_t;

    /// The alternatives that no kind of the format stands for.
    enum choice : std::uint8_t { unsigned_choice, binary_choice };

    static constexpr std::size_t item_cost = sizeof(Value) + node_overhead;
    static constexpr std::size_t member_cost = item_cost + sizeof(string) + node_overhead;

public:
    using parts = type_list<integer, natural, real, string>;

    static void write(output& out, Value const& value) {
        if (value.is_null()) {
            out.put_head(kind::option, 0);
        } else if constexpr (is_boost) {
            write_first(out, value.if_bool(), value.if_uint64(), value.if_int64(),
                        value.if_double(), value.if_string(), value.if_array(), value.if_object());
        } else {
            write_held<bool, natural, integer, real, string, array, object,
                       typename Value::binary_t>(out, value);
        }
    }

    static void write(output& out, array const& items) {
        out.charge(items.size(), item_cost);
        encoding::write_items<Value>(out, items.begin(), items.size());
    }

    static void write(output& out, object const& members) {
        out.charge(members.size(), member_cost);
        out.enter();
        out.put_head(kind::record, 2 * members.size());
        for (auto const& [key, item] : members) {
            out.put_run(kind::text, key.data(), key.size());
            write(out, item);
        }
        out.leave();
    }

    static void read(input& in, Value& value) {
        switch (in.peek_kind()) {
        case kind::option:
            if (in.expect_flag(kind::option))
                fail(wire::error::wrong_kind);
            value = nullptr;
            break;
        case kind::boolean:
            return read_as<bool>(in, value);
        case kind::natural:
        case kind::negative:
            return read_as<integer>(in, value);
        case kind::float32:
        case kind::float64:
            return read_as<real>(in, value);
        case kind::text:
            return read_as<string>(in, value);
        case kind::list:
            return read_as<array>(in, value);
        case kind::record:
            return read_as<object>(in, value);
        default:
            read_choice(in, value, in.expect(kind::choice));
        }
    }

    static void read(input& in, array& items) {
        listed_values found(in);
        in.charge(found.size(), item_cost);

        items.clear();
        items.reserve(in.reservable(found.size(), sizeof(Value)));
        while (items.size() != found.size())
            read(in, items.emplace_back(nullptr));
        found.finish();
    }

    static void read(input& in, object& members) {
        std::size_t const cells = in.plausible(in.expect(kind::record));
        if (cells % 2 != 0)
            fail(wire::error::malformed);
        in.charge(cells / 2, member_cost);
        in.enter();

        members.clear();
        if constexpr (requires { members.reserve(0); })
            members.reserve(in.reservable(cells / 2, member_cost));

        std::vector<std::string_view> keys;
        while (keys.size() != cells / 2)
            read(in, add_member(members, keys.emplace_back(in.take_text())));
        in.leave();

        std::ranges::sort(keys);
        if (std::ranges::adjacent_find(keys) != keys.end())
            fail(wire::error::malformed);
    }

private:
    template <class... Alternatives>
    static void write_held(output& out, Value const& value) {
        write_first(out, value.template get_ptr<Alternatives const*>()...);
    }

    /// Writes the first that is not null. All are null for a value that nlohmann's parser
    /// discarded.
    template <class Held, class... Others>
    static void write_first(output& out, Held const* held, Others const*... others) {
        if (held == nullptr) {
            if constexpr (sizeof...(Others) != 0)
                write_first(out, others...);
            else
                fail(wire::error::not_serializable);
        } else if constexpr (one_of<Held, bool, integer, natural, real, string>) {
            if constexpr (std::is_same_v<Held, natural>)
                out.put_head(kind::choice, unsigned_choice);
            encoding::write_value(out, *held);
        } else if constexpr (one_of<Held, array, object>) {
            write(out, *held);
        } else {
            out.put_head(kind::choice, binary_choice);
            encoding::write_record<typename Held::container_type>(
                out, *held,
                held->has_subtype() ? std::optional<std::uint64_t>(held->subtype()) : std::nullopt);
        }
    }

    template <class Held>
    static void read_as(input& in, Value& value) {
        Held held{};
        if constexpr (one_of<Held, array, object>)
            read(in, held);
        else
            encoding::read_value(in, held);
        value = std::move(held);
    }

    static void read_choice(input& in, Value& value, std::uint64_t chosen) {
        if (chosen == unsigned_choice)
            return read_as<natural>(in, value);

        if constexpr (!is_boost) {
            if (chosen == binary_choice) {
                typename Value::binary_t::container_type bytes;
                std::optional<std::uint64_t> subtype;
                encoding::read_whole_record(in, bytes, subtype);
                value = subtype ? Value::binary(std::move(bytes), *subtype)
                                : Value::binary(std::move(bytes));
                return;
            }
        }
        fail(wire::error::out_of_range);
    }

    static Value& add_member(object& members, std::string_view key) {
        if constexpr (is_boost)
            return members[{key.data(), key.size()}];
        else if constexpr (requires { members.capacity(); })  // `ordered_map::[]` is linear.
            return members.emplace_back(string(key), nullptr).second;
        else
            return members[string(key)];
    }
};

}  // namespace isolates::detail::encoding
