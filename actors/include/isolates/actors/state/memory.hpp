#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/state/detail/memory_limit.hpp>

#include <cstddef>
#include <memory_resource>
#include <new>

namespace isolates {

/// What an isolate's heap throws past its limit.
class ISOLATES_VISIBLE memory_limit_exceeded : public std::bad_alloc {
public:
    char const* what() const noexcept override {
        return "isolates: the isolate's heap would exceed its memory_limit";
    }
};

namespace detail {

class heap final : public std::pmr::memory_resource, public keyed_feature<"heap"> {
public:
    static heap& of(isolate_cell& cell) { return cell.features().find_or_make<heap>(cell); }

    explicit heap(isolate_cell& cell)
        : cell_(cell), limit_(memory_limit::of(cell)), pool_(std::pmr::new_delete_resource()) {}

    std::size_t used() const noexcept { return used_.get(); }

    void on_abandoned() noexcept override {
        pool_.release();
        used_.set(0);
    }

private:
    void* do_allocate(std::size_t size, std::size_t alignment) override {
        if (!cell_.is_current()) {
            throw_usage_error("this_isolate::memory()", "was allocated from outside its isolate");
        }
        if (size > limit_ - used()) {
            throw memory_limit_exceeded();
        }
        void* const memory = pool_.allocate(size, alignment);
        used_.add(size);
        return memory;
    }

    /// What is freed elsewhere would race with the isolate, so it is left until the exit.
    void do_deallocate(void* memory, std::size_t size, std::size_t alignment) override {
        if (cell_.is_current() && used() >= size) {
            pool_.deallocate(memory, size, alignment);
            used_.set(used() - size);
        }
    }

    bool do_is_equal(memory_resource const& other) const noexcept override {
        return this == &other;
    }

    isolate_cell& cell_;
    std::size_t const limit_;
    gauge used_;
    std::pmr::unsynchronized_pool_resource pool_;
};

}  // namespace detail

namespace this_isolate {

/// The current isolate's own heap, for `std::pmr` containers, which can't be sent.
///
/// It takes no lock. An allocation that would take `memory_used()` past the isolate's
/// `.memory_limit` throws `memory_limit_exceeded`, a `std::bad_alloc`. All of it is freed at the
/// exit, as soon as no Asio handler of the isolate is left that could refer to it.
inline std::pmr::memory_resource* memory() {
    return &detail::heap::of(detail::require_isolate("this_isolate::memory"));
}

/// The bytes that are allocated from `memory()` now, as they were asked for.
inline std::size_t memory_used() {
    auto& features = detail::require_isolate("this_isolate::memory_used").features();
    auto const* const heap = features.find<detail::heap>();
    return heap != nullptr ? heap->used() : 0;
}

}  // namespace this_isolate

}  // namespace isolates
