#pragma once

// Two parts are equal unless some path leads to a difference. Containers that have been paired are
// assumed equal from then on, which ends cycles; keeping them in a union-find structure makes
// the comparison nearly linear.

#include <isolates/actors/values/detail/graph.hpp>

#include <bit>
#include <unordered_map>
#include <utility>
#include <vector>

namespace isolates::detail::values {

class comparison {
public:
    static bool equal(located left, located right) {
        comparison state(*left.home, *right.home);
        if (!state.may_equal(left.part, right.part))
            return false;

        while (!state.pending_.empty()) {
            auto const [a, b] = state.pending_.back();
            state.pending_.pop_back();
            if (!state.items_may_equal(a, b))
                return false;
        }
        return true;
    }

private:
    comparison(graph const& left, graph const& right) : left_(left), right_(right) {}

    bool may_equal(slot a, slot b) {
        if (a.kind != b.kind)
            return false;

        switch (a.kind) {
        case value_kind::real:
            return std::bit_cast<double>(a.bits) == std::bit_cast<double>(b.bits);
        case value_kind::string:
        case value_kind::bytes:
        case value_kind::capability:
            return left_.text(a) == right_.text(b);
        case value_kind::port:
            return left_.port(a).identity == right_.port(b).identity;
        case value_kind::list:
        case value_kind::map:
            if (unite(2 * a.bits, 2 * b.bits + 1))
                pending_.emplace_back(a, b);
            return left_.cells(a).size() == right_.cells(b).size();
        default:
            return a.bits == b.bits;
        }
    }

    bool items_may_equal(slot a, slot b) {
        std::span<slot const> const ours = left_.cells(a);
        std::span<slot const> const theirs = right_.cells(b);
        bool const is_map = a.kind == value_kind::map;

        for (std::size_t i = is_map ? 1 : 0; i < ours.size(); i += is_map ? 2 : 1) {
            std::size_t const match = is_map ? right_.find(b, left_.text(ours[i - 1])) : i;
            if (match == not_found || !may_equal(ours[i], theirs[match]))
                return false;
        }
        return true;
    }

    /// Returns whether the two were in different sets.
    bool unite(std::uint64_t a, std::uint64_t b) {
        a = find_root(a);
        b = find_root(b);
        return a != b && parents_.emplace(a, b).second;
    }

    std::uint64_t find_root(std::uint64_t member) {
        for (auto link = parents_.find(member); link != parents_.end();
             link = parents_.find(member)) {
            if (auto const next = parents_.find(link->second); next != parents_.end())
                link->second = next->second;
            member = link->second;
        }
        return member;
    }

    graph const& left_;
    graph const& right_;
    std::vector<std::pair<slot, slot>> pending_;
    std::unordered_map<std::uint64_t, std::uint64_t> parents_;
};

}  // namespace isolates::detail::values
