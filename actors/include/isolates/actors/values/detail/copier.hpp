#pragma once

#include <isolates/actors/values/detail/graph.hpp>

#include <boost/assert.hpp>

#include <unordered_map>
#include <vector>

namespace isolates::detail::values {

/// Copies parts of one graph to another, with all that they reach and without recursion. Whatever
/// is reached twice through the same copier is copied once.
class copier {
public:
    /// How much of the source will be copied. It only affects speed.
    enum class extent { part, whole };

    /// @pre `&from != &to`, because adding to `to` moves the cells that are being read.
    copier(graph const& from, graph& to, extent expected)
        : from_(from), to_(to), all_(expected == extent::whole ? from.container_count() : 0) {
        BOOST_ASSERT(&from != &to);
    }

    slot operator()(slot original) {
        slot const result = begin_copy(original);
        while (!unfilled_.empty()) {
            slot const next = unfilled_.back();
            unfilled_.pop_back();
            fill(next);
        }
        return result;
    }

private:
    slot& copy_of(slot container) {
        return all_.empty() ? some_[container.bits] : all_[container.bits];
    }

    slot begin_copy(slot original) {
        if (original.is_text())
            return copy_text(original);
        if (original.kind == value_kind::port)
            return to_.add_port(from_.port(original));
        if (!original.is_container())
            return original;

        slot& copy = copy_of(original);
        if (copy.kind == value_kind::null) {
            copy = to_.add_container(original.kind, from_.cells(original).size());
            unfilled_.push_back(original);
        }
        return copy;
    }

    /// Looking a short text up would cost more than a second copy of it.
    slot copy_text(slot original) {
        constexpr std::size_t shortest_shared = 64;
        auto const text = from_.text(original);
        if (text.size() < shortest_shared)
            return to_.add_text(original.kind, text);

        slot& copy = texts_[text.data()];
        if (copy.kind == value_kind::null)
            copy = to_.add_text(original.kind, text);
        return copy;
    }

    void fill(slot original) {
        slot const copy = copy_of(original);
        std::span<slot const> const cells = from_.cells(original);

        if (original.kind == value_kind::list) {
            for (slot const item : cells)
                to_.append(copy, begin_copy(item));
        } else {
            for (std::size_t key = 0; key < cells.size(); key += 2)
                to_.append(copy, begin_copy(cells[key]), begin_copy(cells[key + 1]));
        }
    }

    graph const& from_;
    graph& to_;
    std::vector<slot> all_;  // The copy of each container, for `extent::whole`.
    std::unordered_map<std::uint64_t, slot> some_;  // The same for `extent::part`.
    std::unordered_map<void const*, slot> texts_;
    std::vector<slot> unfilled_;  // Originals whose copies have no items yet.
};

}  // namespace isolates::detail::values
