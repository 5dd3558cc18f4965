#pragma once

// Owns a graph and reclaims its dead parts, cycles included, by copying the live ones to a new
// graph whenever it has doubled. The live parts are those that the root or a pin reaches.

#include <isolates/actors/values/detail/copier.hpp>
#include <isolates/actors/values/detail/graph.hpp>

#include <boost/intrusive/list.hpp>

#include <utility>
#include <vector>

namespace isolates::detail::values {

class heap;

/// Keeps a part alive, and follows it to each new graph. It is cut loose, and so can't reach a
/// receiver's memory, when its heap is moved from, assigned to or destroyed.
class pin : public boost::intrusive::list_base_hook<
                boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
public:
    pin() = default;
    pin(heap& home, slot pinned) noexcept : part(pinned), owner_(&home) { attach(); }
    pin(pin const& other) noexcept
        : list_base_hook(other), part(other.part), owner_(other.owner()) {
        attach();
    }

    pin& operator=(pin const& other) noexcept {
        if (this != &other) {
            unlink();
            part = other.part;
            owner_ = other.owner();
            attach();
        }
        return *this;
    }

    /// Null once it is loose.
    heap* owner() const noexcept { return is_linked() ? owner_ : nullptr; }

    slot part;

private:
    void attach() noexcept;

    heap* owner_ = nullptr;
};

class heap {
public:
    heap() = default;
    heap(heap const& other) : parts(other.parts), root(other.root), limit_(other.limit_) {}

    heap(heap&& other) noexcept
        : parts(std::move(other.parts)),
          root(std::exchange(other.root, {})),
          limit_(std::exchange(other.limit_, least_limit)) {
        other.pins_.clear();
    }

    heap& operator=(heap other) noexcept {
        pins_.clear();
        parts = std::move(other.parts);
        root = other.root;
        limit_ = other.limit_;
        return *this;
    }

    /// The same part if it is ours, else a copy.
    slot share_or_copy(located source) {
        if (source.home == &parts)
            return source.part;
        return copier(*source.home, parts, copier::extent::part)(source.part);
    }

    /// Takes over the content of `other`, and returns its root. The lighter of the two is the one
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
    friend pin;

    static constexpr std::size_t least_limit = 1024;

    /// Makes `target` our graph. If it throws, nothing of ours has changed.
    void move_live_parts_to(graph& target) {
        copier copy(parts, target, copier::extent::whole);
        slot const new_root = copy(root);
        std::vector<slot> pinned;
        for (pin const& each : pins_)
            pinned.push_back(copy(each.part));

        auto next = pinned.begin();
        for (pin& each : pins_)
            each.part = *next++;
        root = new_root;
        parts = std::move(target);
    }

    std::size_t limit_ = least_limit;
    boost::intrusive::list<pin, boost::intrusive::constant_time_size<false>> pins_;
};

inline void pin::attach() noexcept {
    if (owner_ != nullptr)
        owner_->pins_.push_back(*this);
}

}  // namespace isolates::detail::values
