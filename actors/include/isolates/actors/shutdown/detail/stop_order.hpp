// Whom a shutdown stops next.
//
// An `on_stop` may send to any actor that its isolate refers to, and that one must not have run its
// own yet. So the isolates stop in waves, and the mail of each wave settles before the next:
//
//   1. Those that nothing refers to, which can get no more mail. Their end may bring about others.
//   2. The others that have an `on_stop`, and supervisors, which stop their own children. An actor
//      goes ahead of those that it is known to refer to. Otherwise the younger goes first, since
//      it can have been given the older at its spawn. A supervisor is as young as its youngest
//      descendant.
//   3. The rest, which until then pass on whatever they are sent.
//   4. The links, which carry what all the others have sent.
//
// An actor with a timer or a task may send at any time, so it goes ahead of the third step, and of
// those in the second that it is known to refer to. If the mail has not settled in its time, the
// isolates that keep it going take their place in the second step too.
#pragma once

#include <isolates/actors/shutdown/detail/isolate_set.hpp>
#include <isolates/actors/shutdown/detail/last_requests.hpp>
#include <isolates/actors/shutdown/detail/reference_map.hpp>
#include <isolates/actors/shutdown/detail/shutdown_survey.hpp>
#include <isolates/actors/shutdown/detail/stop_pace.hpp>
#include <isolates/actors/shutdown/detail/stop_roles.hpp>

#include <algorithm>
#include <memory>
#include <typeinfo>
#include <unordered_map>
#include <vector>

namespace isolates::detail {

class stop_order {
public:
    enum class widening {
        none,
        widened,    ///< A wave of the second step has a given size, whatever the types in it.
        last_call,  ///< All but the links.
        links_too,
    };

    using cells = std::vector<isolate_cell*>;

    explicit stop_order(shutdown_scope const& scope) noexcept : scope_(&scope) {}

    /// Whether it is for the shutdown to stop `cell`, and it has yet to ask.
    bool is_unasked(isolate_cell const& cell) const noexcept {
        return !has_mark(cell, mark::told_to_stop) && !cell.has_exited() &&
               (!has_mark(cell, mark::told_if_unused) || has_shown_ports(cell)) &&
               &stopped_with(cell) == &cell;
    }

    static bool has_on_stop(isolate_cell const& cell) noexcept {
        auto const* const own = cell.features().find<async_state>();
        return is_parent(cell) ||
               (own != nullptr && own->has_on_stop.load(std::memory_order_relaxed));
    }

    /// Whether it belongs to the second step, unless nothing refers to it.
    bool is_ordered(isolate_cell const& cell) const noexcept {
        return has_on_stop(cell) || (was_ever_restless_ && has_mark(cell, mark::is_active));
    }

    /// Whether an isolate of the last wave has yet to exit.
    bool is_waiting() noexcept {
        while (!wave_.empty() && (wave_.back()->has_exited() || is_unasked(*wave_.back()))) {
            wave_.pop_back();
        }
        return !wave_.empty();
    }

    /// Asks the next wave of `all` to stop, and returns its size. `deadline` is that of the kill.
    ISOLATES_COLD std::size_t advance(std::vector<cell_ref> const& all, bool is_settled,
                                      widening hurry, std::size_t width, time_point deadline) {
        cells const chosen = choose(all, is_settled, hurry, width);
        wave_.clear();
        wave_.reserve(chosen.size());
        for (isolate_cell* const each : chosen) {
            event_ptr request =
                is_conditional_ ? make_conditional_stop(deadline) : make_stop_request(deadline);
            each->post_control(*request.release());
            set_mark(*each, is_conditional_ ? mark::told_if_unused : mark::told_to_stop);
            wave_.emplace_back(each);
        }
        return chosen.size();
    }

private:
    /// Actors of one type go one by one this often. If none has sent to the others by then, they
    /// are taken for peers, and each wave of them is twice as large as the last.
    static constexpr std::size_t single_peers = 8;

    static bool has_shown_ports(isolate_cell const& cell) noexcept {
        auto const* const own = cell.features().find<async_state>();
        return own != nullptr && own->has_shown_ports.load(std::memory_order_relaxed);
    }

    static bool acts_by_itself(isolate_cell const& cell) noexcept {
        auto const* const own = cell.features().find<async_state>();
        return own != nullptr && own->acts_by_itself.load(std::memory_order_relaxed);
    }

    /// The topmost of its supervisors that is shut down too, or else itself.
    isolate_cell const& stopped_with(isolate_cell const& cell) const noexcept {
        isolate_cell const* top = &cell;
        for (auto const* above = parent_of(cell); above != nullptr; above = parent_of(*above)) {
            top = scope_->includes(*above) ? above : top;
        }
        return *top;
    }

    template <class Predicate>
    static cells those(cells among, Predicate matches) {
        std::erase_if(among, [&](isolate_cell const* each) { return !matches(*each); });
        return among;
    }

    static std::vector<isolate_id> ids_of(cells const& listed) {
        std::vector<isolate_id> ids(listed.size());
        std::ranges::transform(listed, ids.begin(), &isolate_cell::id);
        return ids;
    }

    cells choose(std::vector<cell_ref> const& all, bool is_settled, widening hurry,
                 std::size_t width) {
        cells unasked;
        bool only_links_are_left = true;
        for (cell_ref const& each : all) {
            only_links_are_left &= is_stopped_last(*each) || each->has_exited();
            if (is_unasked(*each)) {
                unasked.push_back(each.get());
            }
        }
        is_conditional_ = false;
        if (only_links_are_left || hurry == widening::links_too) {
            return unasked;
        }
        unasked = those(unasked, [](auto const& cell) { return !is_stopped_last(cell); });
        if (hurry == widening::last_call) {
            return unasked;
        }

        was_ever_restless_ = was_ever_restless_ || !is_settled;
        // One that has sent before may do so again from a timer, to an actor that has stopped.
        cells unused = those(unasked, [&](isolate_cell const& cell) {
            return (is_ordered(cell) || has_mark(cell, mark::has_ever_sent)) &&
                   !cell.is_referred_to() && !is_parent(cell) && !has_shown_ports(cell);
        });
        if (!unused.empty()) {
            is_conditional_ = true;
            return unused;
        }

        cells ordered = those(unasked, [this](auto const& cell) { return is_ordered(cell); });
        cells sources = those(
            unasked, [](auto const& cell) { return acts_by_itself(cell) && !has_on_stop(cell); });
        if (ordered.empty()) {
            return !is_settled ? cells() : sources.empty() ? unasked : sources;
        }
        if (ordered.size() + sources.size() == 1) {
            return ordered;
        }
        if (!references_) {
            search_references(all);
            return {};
        }

        auto const holders = references_->reaching(ids_of(ordered));
        auto const reached = references_->reached_from(ids_of(ordered));
        sources = those(sources, [&](isolate_cell const& cell) {
            return holders.contains(cell.id()) && !reached.contains(cell.id());
        });
        if (!sources.empty()) {
            return sources;
        }
        cells free = those(ordered, [&](auto const& cell) { return !reached.contains(cell.id()); });
        if (free.empty()) {
            free = ordered;  // They are in a cycle, or behind one.
        }
        sort_youngest_first(free, all);
        if (hurry == widening::none) {
            return youngest_peers(free, ordered);
        }
        free.resize(std::min(free.size(), wave_schedule::narrowed(width, ordered.size())));
        return free;
    }

    void sort_youngest_first(cells& sorted, std::vector<cell_ref> const& all) const {
        std::unordered_map<isolate_id, isolate_id> youngest_below;
        for (cell_ref const& each : all) {
            if (parent_of(*each) != nullptr) {
                isolate_id& youngest = youngest_below[stopped_with(*each).id()];
                youngest = std::max(youngest, each->id());
            }
        }
        std::ranges::sort(sorted, std::ranges::greater{}, [&](isolate_cell const* cell) {
            auto const found = youngest_below.find(cell->id());
            return found != youngest_below.end() ? found->second : cell->id();
        });
    }

    void search_references(std::vector<cell_ref> const& all) {
        references_ = std::make_shared<reference_map>();
        cells actors;
        for (cell_ref const& each : all) {
            if (references_->add(*each, stopped_with(*each).id())) {
                actors.push_back(each.get());
            }
        }
        for (isolate_cell* const each : actors) {
            each->post_control(*references_->make_search(stopped_with(*each).id()).release());
        }
    }

    /// Takes `free` with the youngest first.
    /// @pre `free` is not empty.
    cells youngest_peers(cells free, cells const& ordered) {
        BOOST_ASSERT(!free.empty());
        isolate_cell const& youngest = *free.front();
        std::type_info const& type = typeid(youngest);
        auto const is_peer = [&type](isolate_cell const& cell) { return typeid(cell) == type; };

        std::uint64_t handled = 0;
        for (isolate_cell const* const each : those(ordered, is_peer)) {
            handled += each->handled.get();
        }
        if (peer_type_ == nullptr || *peer_type_ != type || handled != handled_by_peers_) {
            peers_in_a_row_ = 0;
        }
        cells peers = those(std::move(free), is_peer);
        std::size_t const width = std::max(peers_in_a_row_, single_peers) - single_peers + 1;
        peers.resize(std::min(peers.size(), width));

        for (isolate_cell const* const each : peers) {
            handled -= each->handled.get();
        }
        peer_type_ = &type;
        peers_in_a_row_ += peers.size();
        handled_by_peers_ = handled;
        return peers;
    }

    shutdown_scope const* scope_;
    std::vector<cell_ref> wave_;
    bool is_conditional_ = false;
    bool was_ever_restless_ = false;
    std::shared_ptr<reference_map> references_;  // Null until the order needs it.

    std::type_info const* peer_type_ = nullptr;
    std::size_t peers_in_a_row_ = 0;
    std::uint64_t handled_by_peers_ = 0;  // Messages, by those that were left at the last wave.
};

}  // namespace isolates::detail
