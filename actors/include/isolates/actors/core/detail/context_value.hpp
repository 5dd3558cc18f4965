// All that the event loop knows of context values. No values are a null pointer, so a program that
// sets none only ever copies and tests one.
#pragma once

#include <isolates/actors/core/detail/ref.hpp>
#include <isolates/scheduler/config.hpp>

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

    void release() noexcept {
        if (refs_.drop()) {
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

/// A set of context values, which never changes and which any thread may read.
class context_base : public surroundings {
public:
    context_base* context() noexcept final { return this; }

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
