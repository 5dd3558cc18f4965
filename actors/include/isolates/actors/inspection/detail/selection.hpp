#pragma once

#include <isolates/actors/inspection/detail/case_folding.hpp>
#include <isolates/actors/inspection/detail/cell_reader.hpp>
#include <isolates/actors/inspection/detail/type_names.hpp>
#include <isolates/actors/inspection/inspection.hpp>

#include <algorithm>
#include <charconv>
#include <compare>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace isolates::detail {

/// An isolate as a survey found it.
struct isolate_snapshot {
    cell_ref cell;
    isolate_figures figures;
};

/// Keeps the isolates that one `inspect_options` asks for, out of any number that it is offered.
class selection {
public:
    explicit selection(inspect_options options)
        : options_(std::move(options)),
          most_kept_(std::max(options_.offset + options_.limit, options_.limit)) {
        std::string const& search = options_.search;
        char const* const digits = search.data() + (search.starts_with('#') ? 1 : 0);
        char const* const end = search.data() + search.size();
        if (std::from_chars(digits, end, searched_id_).ptr != end) {
            searched_id_ = 0;
        }
        fold_case(options_.search, searched_text_);
    }

    void offer(isolate_snapshot const& seen, type_names& types) {
        if (!matches(seen, types)) {
            return;
        }
        ++matching_;
        auto const order = std::bind_front(&selection::comes_before, this);
        if (kept_.size() == most_kept_) {
            if (kept_.empty() || !comes_before(seen, kept_.front())) {
                return;
            }
            std::ranges::pop_heap(kept_, order);
            kept_.pop_back();
        }
        kept_.push_back(seen);
        std::ranges::push_heap(kept_, order);
    }

    std::size_t matching() const noexcept { return matching_; }

    /// The isolates to list, in order.
    std::vector<isolate_snapshot> take() {
        std::ranges::sort_heap(kept_, std::bind_front(&selection::comes_before, this));
        auto const skipped = static_cast<std::ptrdiff_t>(std::min(options_.offset, kept_.size()));
        kept_.erase(kept_.begin(), kept_.begin() + skipped);
        return std::move(kept_);
    }

private:
    bool comes_before(isolate_snapshot const& a, isolate_snapshot const& b) const {
        std::strong_ordering const by_key = compare(options_.sort, a, b);
        if (std::is_eq(by_key)) {
            return a.figures.id < b.figures.id;
        }
        return std::is_lt(by_key) != options_.reversed;
    }

    /// An empty text sorts last.
    static std::strong_ordering compare(std::string_view a, std::string_view b) noexcept {
        return std::pair(a.empty(), a) <=> std::pair(b.empty(), b);
    }

    static std::strong_ordering compare(sort_by key, isolate_snapshot const& left,
                                        isolate_snapshot const& right) {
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

    bool matches(isolate_snapshot const& seen, type_names& types) {
        isolate_figures const& figures = seen.figures;
        auto const meets = [](auto const& wanted, auto value) {
            return !wanted || *wanted == value;
        };
        if (!meets(options_.id, figures.id) || !meets(options_.state, figures.state) ||
            !meets(options_.supervisor, figures.supervisor) ||
            !meets(options_.is_supervisor, figures.is_supervisor) ||
            !meets(options_.is_supervised, figures.supervisor != 0)) {
            return false;
        }
        return options_.search.empty() || figures.id == searched_id_ ||
               matches_search(seen.cell->name()) ||
               matches_search(cell_reader::group_of(*seen.cell)) ||
               matches_search(types.of_isolate(*seen.cell));
    }

    /// Whether `text` contains `options_.search`, in any case.
    bool matches_search(std::string_view text) {
        fold_case(text, folded_);
        return folded_.find(searched_text_) != std::u32string::npos;
    }

    inspect_options options_;
    std::size_t most_kept_;
    isolate_id searched_id_ = 0;
    std::u32string searched_text_;
    std::u32string folded_;  // Kept for its memory.
    std::size_t matching_ = 0;
    std::vector<isolate_snapshot> kept_;  // A heap, with the last in order on top.
};

}  // namespace isolates::detail
