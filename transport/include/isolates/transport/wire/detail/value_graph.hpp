// A `value` is encoded flat, so that nothing recurses: its root, and then the contents of each list
// and map in the order in which they were first mentioned. A mention is a position in that order.
#pragma once

#include <isolates/actors/control/capability.hpp>
#include <isolates/actors/values/detail/graph.hpp>
#include <isolates/actors/values/detail/leaves.hpp>
#include <isolates/serialization/wire/detail/collisions.hpp>
#include <isolates/serialization/wire/detail/format.hpp>
#include <isolates/serialization/wire/detail/formats/numbers.hpp>
#include <isolates/serialization/wire/reader.hpp>
#include <isolates/serialization/wire/writer.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace isolates::detail::encoding {

/// The parts that have no kind of their own are a choice with one of these indices.
enum class part_choice : std::uint64_t { list, map, port, capability };

/// Accounts for a list or a map. A map's cells are rounded up to a power of two, and have buckets.
inline void charge_container(budget& account, value_kind what, std::size_t cells) {
    account.charge(cells + 2, (what == value_kind::map ? 3 : 1) * sizeof(values::slot));
}

template <class Port>
void charge_port(budget& account) {
    account.charge(1, sizeof(Port) + sizeof(values::erased_port));
}

/// `Port` is the one type of port that can cross.
template <class Port>
class graph_writer {
public:
    graph_writer(wire::writer& to, values::graph const& from)
        : out_(access::as<output>(to)), from_(from), positions_(from.container_count(), unmet) {}

    void write(values::slot root) {
        std::size_t const first_field = out_.open_record();
        write_part(root);

        // Writing one container mentions further ones.
        for (std::size_t next = 0; next != mentioned_.size(); ++next)
            write_container(mentioned_[next]);
        out_.close_record(first_field, 1 + mentioned_.size());
    }

private:
    static constexpr std::size_t unmet = SIZE_MAX;

    void write_container(values::slot container) {
        std::span<values::slot const> const cells = from_.cells(container);
        charge_container(out_, container.kind, cells.size());

        out_.enter();
        out_.put_head(kind::list, cells.size());
        for (values::slot const cell : cells)
            write_part(cell);
        out_.leave();
    }

    void write_part(values::slot part) {
        switch (part.kind) {
        case value_kind::null:
            return out_.put_head(kind::option, 0);
        case value_kind::boolean:
            return write_leaf<bool>(part);
        case value_kind::integer:
            return write_leaf<std::int64_t>(part);
        case value_kind::real:
            return write_leaf<double>(part);
        case value_kind::string:
            return write_leaf<std::string_view>(part);
        case value_kind::bytes:
            return write_leaf<std::span<std::byte const>>(part);
        case value_kind::list:
            return write_mention(part_choice::list, part);
        case value_kind::map:
            return write_mention(part_choice::map, part);
        case value_kind::port:
            charge_port<Port>(out_);
            write_choice(part_choice::port);
            return write_leaf<Port>(part);
        case value_kind::capability:
            write_choice(part_choice::capability);
            return write_leaf<capability>(part);
        }
    }

    template <class Leaf>
    void write_leaf(values::slot part) {
        if (!values::holds<Leaf>({&from_, part}))
            fail(wire::error::not_serializable);  // A port of another type.
        encoding::write_value(out_, values::load<Leaf>({&from_, part}));
    }

    void write_choice(part_choice chosen) {
        out_.put_head(kind::choice, static_cast<std::uint64_t>(chosen));
    }

    void write_mention(part_choice chosen, values::slot container) {
        std::size_t& position = positions_[container.bits];
        if (position == unmet) {
            position = mentioned_.size();
            mentioned_.push_back(container);
        }
        write_choice(chosen);
        out_.put_head(kind::natural, position);
    }

    output& out_;
    values::graph const& from_;
    std::vector<std::size_t> positions_;  // In mentioned_, for each container of the graph.
    std::vector<values::slot> mentioned_;
};

template <class Port>
class graph_reader {
public:
    /// Give it a new graph, whose containers then get the positions that they have in the input.
    graph_reader(wire::reader& from, values::graph& to) : in_(access::as<input>(from)), to_(to) {}

    /// Returns the root. If it throws, the graph may be broken.
    values::slot read() {
        std::size_t const fields = in_.open_record().count;
        if (fields == 0)
            fail(wire::error::malformed);

        containers_ = fields - 1;
        values::slot const root = read_part();

        for (std::size_t next = 0; next != containers_; ++next) {
            if (next == mentioned_.size())
                fail(wire::error::malformed);
            read_container(mentioned_[next]);
        }
        in_.close_record(0);
        return root;
    }

private:
    void read_container(value_kind what) {
        in_.enter();
        std::size_t const cells = in_.plausible(in_.expect(kind::list));
        charge_container(in_, what, cells);

        values::slot const container =
            to_.add_container(what, in_.reservable(cells, sizeof(values::slot)));

        if (what == value_kind::map)
            read_entries(container, cells);
        else
            read_items(container, cells);
        in_.leave();
    }

    void read_items(values::slot list, std::size_t cells) {
        for (; cells != 0; --cells)
            to_.append(list, read_part());
    }

    void read_entries(values::slot map, std::size_t cells) {
        if (cells % 2 != 0)
            fail(wire::error::malformed);

        collision_budget collisions(cells / 2);
        for (; cells != 0; cells -= 2) {
            std::string_view const key = in_.take_text();
            std::size_t others = 0;
            if (to_.find(map, key, others) != values::not_found)
                fail(wire::error::malformed);
            collisions.charge(others);

            values::slot const stored_key = values::store(to_, key);
            to_.append(map, stored_key, read_part());
        }
    }

    values::slot read_part() {
        head const found = input(in_).take_head();  // A copy looks ahead.

        switch (found.what) {
        case kind::option:
            if (in_.expect_flag(kind::option))
                fail(wire::error::malformed);
            return {};
        case kind::boolean:
            return read_leaf<bool>();
        case kind::natural:
        case kind::negative:
            return read_leaf<std::int64_t>();
        case kind::float64:
            return read_leaf<double>();
        case kind::text:
            return read_leaf<std::string_view>();
        case kind::bytes:
            return read_leaf<std::span<std::byte const>>();
        default:
            return read_choice();
        }
    }

    values::slot read_choice() {
        switch (static_cast<part_choice>(in_.expect(kind::choice))) {
        case part_choice::list:
            return read_mention(value_kind::list);
        case part_choice::map:
            return read_mention(value_kind::map);
        case part_choice::port:
            charge_port<Port>(in_);
            return read_leaf<Port>();
        case part_choice::capability:
            return read_leaf<capability>();
        }
        fail(wire::error::out_of_range);
    }

    template <class Leaf>
    values::slot read_leaf() {
        Leaf content{};
        encoding::read_value(in_, content);
        return values::store(to_, content);
    }

    values::slot read_mention(value_kind what) {
        std::uint64_t const position = in_.expect(kind::natural);

        if (position == mentioned_.size() && position < containers_)
            mentioned_.push_back(what);
        else if (position >= mentioned_.size() || mentioned_[position] != what)
            fail(wire::error::malformed);
        return {what, 0, position};
    }

    input& in_;
    values::graph& to_;
    std::size_t containers_ = 0;
    std::vector<value_kind> mentioned_;
};

}  // namespace isolates::detail::encoding
