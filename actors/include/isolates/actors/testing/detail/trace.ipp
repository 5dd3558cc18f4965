// Shortens a trace to what a reader of a failure needs.
#pragma once

#include <isolates/actors/testing/trace.hpp>

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace isolates::detail {

inline std::string_view without_fields(testing::trace_entry const& entry) noexcept {
    return std::string_view(entry.what).substr(0, entry.what.find('{'));
}

/// Which entries repeat an earlier one that comes again and again as time passes. A heartbeat may
/// carry a count, so a type that is frequent enough is routine whatever its fields are.
inline std::vector<bool> find_routine(std::vector<testing::trace_entry> const& entries) {
    using likeness = std::tuple<std::string_view, std::string_view, std::string_view>;
    struct moments {
        std::size_t first = 0;
        std::size_t count = 0;
        duration last{};
    };

    std::vector<bool> is_routine(entries.size());
    auto const mark = [&](auto text_of, std::size_t fewest_moments) {
        std::map<likeness, moments> seen;
        auto const moments_of = [&](std::size_t i) -> moments& {
            likeness const key(entries[i].from, entries[i].to, text_of(entries[i]));
            return seen.try_emplace(key, moments{i, 1, entries[i].at}).first->second;
        };
        for (std::size_t i = 0; i < entries.size(); ++i) {
            moments& alike = moments_of(i);
            alike.count += std::exchange(alike.last, entries[i].at) != entries[i].at ? 1U : 0U;
        }
        for (std::size_t i = 0; i < entries.size(); ++i) {
            moments const& alike = moments_of(i);
            is_routine[i] = is_routine[i] || (alike.count >= fewest_moments && alike.first != i);
        }
    };
    mark([](testing::trace_entry const& entry) { return std::string_view(entry.what); }, 8);
    mark(without_fields, 30);
    return is_routine;
}

/// The entry that stands for `[first, last)`.
template <class Iterator>
testing::trace_entry fold_entries(Iterator first, Iterator last) {
    constexpr std::size_t most_named = 4;
    testing::trace_entry fold{.at = first->at};
    fold.what = "... " + std::to_string(last - first) + " repeats of ";

    std::vector<std::string_view> named;
    for (; first != last && named.size() <= most_named; ++first) {
        if (std::string_view const type = without_fields(*first);
            std::ranges::count(named, type) == 0) {
            fold.what.append(named.empty() ? "" : ", ");
            fold.what.append(named.size() < most_named ? type : "and others");
            named.push_back(type);
        }
    }
    return fold;
}

}  // namespace isolates::detail

namespace isolates::testing {

trace trace::abridged(std::size_t most) const {
    constexpr std::size_t context = 3;  // The entries that are kept around a fault, and at the end.
    constexpr std::size_t shortest_fold = 3;

    std::vector<bool> folds = detail::find_routine(entries);
    for (std::size_t i = 0; i <= entries.size(); ++i) {
        if (i == entries.size() || entries[i].is_fault) {
            for (std::size_t near = i - std::min(i, context);
                 near < std::min(i + context + 1, entries.size()); ++near) {
                folds[near] = false;
            }
        }
    }

    // From the end, which is what matters most.
    trace brief{.omitted = omitted, .omitted_before = omitted_before};
    auto const at = [&](std::size_t i) { return entries.begin() + static_cast<std::ptrdiff_t>(i); };
    for (std::size_t end = entries.size(); end != 0;) {
        std::size_t begin = end;
        while (begin != 0 && folds[begin - 1]) {
            --begin;
        }
        begin = end - begin >= shortest_fold ? begin : end - 1;
        if (brief.entries.size() >= most && !entries[begin].is_fault) {
            brief.omitted_before += end - begin;
        } else {
            brief.entries.push_back(end - begin == 1 ? entries[begin]
                                                     : detail::fold_entries(at(begin), at(end)));
        }
        end = begin;
    }
    std::ranges::reverse(brief.entries);
    return brief;
}

}  // namespace isolates::testing
