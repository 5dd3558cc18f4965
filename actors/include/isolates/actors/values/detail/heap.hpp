#pragma once

// Owns a graph and reclaims its dead parts, cycles included, by copying the live ones to a new
// graph whenever it has doubled. The live parts are those that the root or a pin reaches.

#include <isolates/actors/core/detail/ref.hpp>
#include <isolates/actors/values/detail/copier.hpp>
#include <isolates/actors/values/detail/graph.hpp>
#include <isolates/scheduler/detail/block_cache.hpp>

#include <utility>
#include <vector>

namespace isolates::detail::values {

class heap;

/// Keeps a part alive, and follows it to each new graph. A pin is detached when its heap is moved
/// from, assigned to or destroyed, so that a cursor throws instead of reading freed memory.
///
/// The heap and the cursors share a pin by a count. A heap inside a container travels to another
/// isolate without being moved, so a cursor that is merely dropped must touch nothing else.
struct pin final : recycled {
    void add_ref() noexcept { refs.add(); }

    void release() noexcept {
        if (refs.drop())
            delete this;
    }

    bool has_cursors() const noexcept { return !refs.is(1); }

    slot part;
    heap* owner = nullptr;  // Null once detached.
    ref_count refs;
};

class heap {
public:
    heap() = default;
    heap(heap const& other) : parts(other.parts), root(other.root), limit_(other.limit_) {}

    heap(heap&& other) noexcept
        : parts(std::move(other.parts)),
          root(std::exchange(other.root, {})),
          limit_(std::exchange(other.limit_, least_limit)) {
        other.detach_pins();
    }

    ~heap() { detach_pins(); }

    heap& operator=(heap other) noexcept {
        detach_pins();
        parts = std::move(other.parts);
        root = other.root;
        limit_ = other.limit_;
        return *this;
    }

    ref<pin> make_pin(slot part) {
        if (pins_.size() >= prune_at_)
            drop_unused_pins();
        if (pins_.empty() || pins_.back()->has_cursors())
            pins_.push_back(adopt(new pin));
        pins_.back()->part = part;
        pins_.back()->owner = this;
        return pins_.back();
    }

    /// Returns `source.part` if that is in this heap, and otherwise a copy of it.
    slot share_or_copy(located source) {
        if (source.home == &parts)
            return source.part;
        return copier(*source.home, parts, copier::extent::part)(source.part);
    }

    /// Takes over the content of `other`, and returns its root. The smaller of the two is the one
    /// that is copied, so that wrapping a value again and again takes linear time.
    slot absorb(heap other) {
        if (other.parts.weight() <= std::max(parts.weight(), least_limit))
            return copier(other.parts, parts, copier::extent::whole)(other.root);

        move_live_parts_to(other.parts);
        limit_ = other.limit_;
        return other.root;
    }

    void collect() {
        graph fresh;
        move_live_parts_to(fresh);
        limit_ = least_limit + 2 * parts.weight();
    }

    void collect_if_due() {
        if (parts.weight() > limit_)
            collect();
    }

    graph parts;
    slot root;

private:
    static constexpr std::size_t least_limit = 1024;

    /// Copies the live parts to `target`, and moves that to `parts`. If this throws, the heap is
    /// unchanged.
    void move_live_parts_to(graph& target) {
        copier copy(parts, target, copier::extent::whole);
        slot const new_root = copy(root);
        std::vector<slot> pinned;
        drop_unused_pins();
        pinned.reserve(pins_.size());
        for (ref<pin> const& each : pins_)
            pinned.push_back(copy(each->part));

        auto next = pinned.begin();
        for (ref<pin> const& each : pins_)
            each->part = *next++;
        root = new_root;
        parts = std::move(target);
    }

    void drop_unused_pins() noexcept {
        std::erase_if(pins_, [](ref<pin> const& each) { return !each->has_cursors(); });
        prune_at_ = 2 * pins_.size() + 8;
    }

    void detach_pins() noexcept {
        for (ref<pin> const& each : pins_)
            each->owner = nullptr;
        pins_.clear();
    }

    std::size_t limit_ = least_limit;
    std::vector<ref<pin>> pins_;
    std::size_t prune_at_ = 8;
};

}  // namespace isolates::detail::values
