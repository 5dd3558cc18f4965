// All that the event loop knows of context values. No values are a null pointer, so a program that
// sets none only ever copies and tests one.
#pragma once

#include <isolates/actors/core/detail/ref.hpp>
#include <isolates/scheduler/config.hpp>
#include <isolates/scheduler/time_slice.hpp>

#include <cstdint>
#include <utility>

namespace isolates::detail {

class zone_base;
class context_base;

/// What a handler is to run in: a zone, context values, or both. An executor has room for only one
/// pointer, so the three have a common base.
class surroundings {
public:
    virtual zone_base* zone() noexcept { return nullptr; }
    virtual context_base* context() noexcept { return nullptr; }

    void add_ref() noexcept { refs_.add(); }

    void release(std::uint32_t count = 1) noexcept {
        if (refs_.drop(count)) {
            on_unreferenced();
        }
    }

protected:
    surroundings() = default;
    ~surroundings() = default;

    /// Called on any thread.
    virtual void on_unreferenced() noexcept = 0;

private:
    ref_count refs_;
};

/// References to one set of values that a worker is done with, and keeps until the end of its
/// slice. The next messages mostly have the same values, and so need no atomic operation.
struct spare_context_refs {
    context_base* values = nullptr;
    std::uint32_t count = 0;  ///< At least one while `values` is set, so that they stay.
};

ISOLATES_VISIBLE inline constinit thread_local spare_context_refs spare_context;

/// A set of context values, which never changes and which any thread may read.
class context_base : public surroundings {
public:
    context_base* context() noexcept final { return this; }

    // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): either pair counts rightly.
    ISOLATES_OUT_OF_LINE void add_ref() noexcept {
        if (spare_context.values == this && spare_context.count > 1) {
            --spare_context.count;
        } else {
            surroundings::add_ref();
        }
    }

    ISOLATES_OUT_OF_LINE void release() noexcept {
        if (spare_context.values == this) {
            ++spare_context.count;
        } else {
            surroundings::release();
        }
    }
    // NOLINTEND(bugprone-derived-method-shadowing-base-method)

protected:
    ~context_base() = default;
};

using context_ref = ref<context_base>;

/// The values of the code that this thread is running. It counts as a reference: a guard may be
/// destroyed in another event than the one that made it, and then hands its own over.
ISOLATES_VISIBLE inline constinit thread_local context_base* current_context = nullptr;

/// Makes `values` the current ones, and returns those that were.
inline context_ref exchange_context(context_ref values) noexcept {
    return adopt(std::exchange(current_context, values.detach()));
}

inline void release_spare_context() noexcept {
    if (auto const [values, count] = std::exchange(spare_context, {}); values != nullptr) {
        values->surroundings::release(count);
    }
}

/// Clears the current values at the end of an event.
/// @pre There are some.
ISOLATES_OUT_OF_LINE void retire_context(time_slice& slice) noexcept {
    BOOST_ASSERT(current_context != nullptr);
    context_base* const retired = std::exchange(current_context, nullptr);
    if (spare_context.values != retired && slice.defer(release_spare_context)) {
        release_spare_context();
        spare_context = {retired, 1};
    } else {
        retired->release();
    }
}

/// Makes `values` the current ones. Its end also undoes the guards that a coroutine which has
/// suspended meanwhile still has.
class context_scope {
public:
    explicit context_scope(context_ref values) noexcept
        : outer_(std::exchange(current_context, values.detach())) {}

    context_scope(context_scope const&) = delete;
    context_scope& operator=(context_scope const&) = delete;

    ~context_scope() { exchange_context(adopt(outer_)); }

private:
    context_base* outer_;
};

}  // namespace isolates::detail
