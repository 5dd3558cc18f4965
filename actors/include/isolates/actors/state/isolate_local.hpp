#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <algorithm>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace isolates {

namespace detail {

/// One isolate's value of one variable.
class local_value : public resource, public recycled {
public:
    virtual ~local_value() = default;

    void interrupt() noexcept override {}
    inline void on_state_destroyed() noexcept override;

    std::uint64_t variable = 0;
};

/// An isolate's values, sorted by variable. A null value is being built.
class local_values final : public keyed_feature<"locals"> {
public:
    /// Returns the value of `variable`, which `make()` allocates the first time.
    template <class Make>
    local_value& get(isolate_cell& cell, std::uint64_t variable, Make make) {
        auto const found = place_of(variable);
        if (found == values_.end() || found->first != variable) {
            values_.emplace(found, variable, nullptr);
            return build(cell, variable, make);
        }
        if (found->second == nullptr) {
            throw_usage_error("an isolate_local", "was used by its own initializer");
        }
        return *found->second;
    }

    void forget(std::uint64_t variable) noexcept { values_.erase(place_of(variable)); }

private:
    using table = std::vector<std::pair<std::uint64_t, local_value*>>;

    table::iterator place_of(std::uint64_t variable) noexcept {
        return std::partition_point(values_.begin(), values_.end(),
                                    [&](auto const& each) { return each.first < variable; });
    }

    template <class Make>
    local_value& build(isolate_cell& cell, std::uint64_t variable, Make& make) {
        try {
            async_state& own = cell.make_async_state();
            local_value& value = *make();
            value.variable = variable;
            place_of(variable)->second = &value;
            own.resources.push_front(value);  // The last built is the first destroyed.
            return value;
        } catch (...) {
            forget(variable);
            throw;
        }
    }

    table values_;
};

/// It is forgotten last, or a destructor that uses its own variable would build copies for ever.
inline void local_value::on_state_destroyed() noexcept {
    std::uint64_t const evicted = variable;
    delete this;
    current_cell->features().find<local_values>()->forget(evicted);
}

}  // namespace detail

/// A variable of which each isolate has its own copy. Use it where `thread_local` would be wrong,
/// since isolates change threads. Make it a global or a static.
///
/// An isolate builds its copy on first use. It destroys its copies in reverse order, after its
/// coroutines and its actor and before its exit notice. A destructor that uses a copy that is gone
/// builds it again, so two must not use each other. Use outside an isolate throws `usage_error`.
template <class T>
class isolate_local {
public:
    /// Each copy is value-initialized.
    isolate_local() : make_([] { return T(); }) {}

    /// Each copy is `init()`, which isolates may call concurrently, or else is made from `init`.
    template <class Init>
    explicit isolate_local(Init init)
        : make_([init = std::move(init)]() -> T {
              if constexpr (std::is_invocable_r_v<T, Init const&>) {
                  return init();
              } else {
                  return T(init);
              }
          }) {}

    isolate_local(isolate_local const&) = delete;
    isolate_local& operator=(isolate_local const&) = delete;

    T& operator*() const {
        detail::isolate_cell& cell = detail::require_isolate("isolate_local");
        auto& values = cell.features().find_or_make<detail::local_values>();
        return static_cast<copy&>(values.get(cell, id_, [this] { return new copy(make_); })).value;
    }

    T* operator->() const { return std::addressof(**this); }

private:
    struct copy final : detail::local_value {
        explicit copy(std::function<T()> const& make) : value(make()) {}

        T value;
    };

    std::function<T()> make_;
    std::uint64_t id_ = detail::next_serial();
};

}  // namespace isolates
