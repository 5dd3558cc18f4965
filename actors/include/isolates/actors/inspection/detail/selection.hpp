#pragma once

#include <isolates/actors/inspection/detail/cell_reader.hpp>
#include <isolates/actors/inspection/detail/type_names.hpp>
#include <isolates/actors/inspection/inspection.hpp>

#include <algorithm>
#include <charconv>
#include <compare>
#include <string_view>
#include <utility>
#include <vector>

namespace isolates::detail {

/// An isolate as a survey found it.
struct sighting {
    cell_ref cell;
    isolate_figures figures;
};

/// Keeps the isolates that one `inspect_options` asks for, out of any number that it is offered.
class selection {
public:
    explicit selection(inspect_options options)
        : options_(std::move(options)),
          most_kept_(std::max(options_.offset + options_.limit, options_.limit)) {
        char const* const end = options_.search.data() + options_.search.size();
        if (std::from_chars(options_.search.data(), end, searched_id_).ptr != end) {
            searched_id_ = 0;
        }
    }

    void offer(sighting const& seen, type_names& types) {
        if (!matches(seen, types)) {
            return;
        }
        ++matching_;
        if (kept_.size() == most_kept_) {
            if (kept_.empty() || !order()(seen, kept_.front())) {
                return;
            }
            std::pop_heap(kept_.begin(), kept_.end(), order());
            kept_.pop_back();
        }
        kept_.push_back(seen);
        std::push_heap(kept_.begin(), kept_.end(), order());
    }

    std::size_t matching() const noexcept { return matching_; }

    /// Those that are to be listed, in order.
    std::vector<sighting> take() {
        std::sort_heap(kept_.begin(), kept_.end(), order());
        auto const skipped = static_cast<std::ptrdiff_t>(std::min(options_.offset, kept_.size()));
        kept_.erase(kept_.begin(), kept_.begin() + skipped);
        return std::move(kept_);
    }

private:
    struct comes_before {
        bool operator()(sighting const& a, sighting const& b) const {
            std::strong_ordering const by_key = compare(options.sort, a, b);
            if (std::is_eq(by_key)) {
                return a.figures.id < b.figures.id;
            }
            return std::is_lt(by_key) != options.reversed;
        }

        inspect_options const& options;
    };

    comes_before order() const noexcept { return {options_}; }

    /// Those without a text go last.
    static std::strong_ordering compare(std::string_view a, std::string_view b) noexcept {
        return std::pair(a.empty(), a) <=> std::pair(b.empty(), b);
    }

    static std::strong_ordering compare(sort_by key, sighting const& left, sighting const& right) {
        isolate_figures const& a = left.figures;
        isolate_figures const& b = right.figures;
        switch (key) {
        case sort_by::name:
            return compare(left.cell->name(), right.cell->name());
        case sort_by::group:
            return compare(cell_reader::group_of(*left.cell), cell_reader::group_of(*right.cell));
        case sort_by::supervisor_id:
            return std::pair(a.supervisor == 0, a.supervisor) <=>
                   std::pair(b.supervisor == 0, b.supervisor);
        case sort_by::state:
            return a.state <=> b.state;
        case sort_by::mailbox:
            return b.mailbox <=> a.mailbox;
        case sort_by::handled:
            return b.handled <=> a.handled;
        case sort_by::busy:
            return b.busy <=> a.busy;
        case sort_by::longest_handler:
            return b.longest_handler <=> a.longest_handler;
        case sort_by::heap:
            return b.heap <=> a.heap;
        case sort_by::pauses:
            return b.pauses <=> a.pauses;
        case sort_by::restarts:
            return b.restarts <=> a.restarts;
        case sort_by::id:
            break;
        }
        return a.id <=> b.id;
    }

    bool matches(sighting const& seen, type_names& types) const {
        isolate_figures const& is = seen.figures;
        auto const meets = [](auto const& wanted, auto value) {
            return !wanted || *wanted == value;
        };
        if (!meets(options_.id, is.id) || !meets(options_.state, is.state) ||
            !meets(options_.supervisor, is.supervisor) ||
            !meets(options_.is_supervisor, is.is_supervisor) ||
            !meets(options_.is_supervised, is.supervisor != 0)) {
            return false;
        }
        return options_.search.empty() || is.id == searched_id_ || is_in(seen.cell->name()) ||
               is_in(cell_reader::group_of(*seen.cell)) || is_in(types.of_isolate(*seen.cell));
    }

    /// Whether the search's text is a part of `text`.
    bool is_in(std::string_view text) const noexcept {
        auto const lower = [](char envelope) {
            return envelope >= 'A' && envelope <= 'Z' ? envelope - 'A' + 'a' : envelope;
        };
        return !std::ranges::search(text, options_.search, {}, lower, lower).empty();
    }

    inspect_options options_;
    std::size_t most_kept_;
    isolate_id searched_id_ = 0;
    std::size_t matching_ = 0;
    std::vector<sighting> kept_;  // A heap, with the last in order on top.
};

}  // namespace isolates::detail
