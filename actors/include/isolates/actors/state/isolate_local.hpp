#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

namespace isolates {

namespace detail {

/// One isolate's value of one variable.
class local_value : public resource, public recycled {
public:
    virtual ~local_value() = default;

    void interrupt() noexcept override {}
    ISOLATES_COMPILED void on_state_destroyed() noexcept override;

    std::uint64_t variable = 0;
};

using local_factory = local_value* (*)(void const* variable);

/// The current isolate's value of the variable numbered `id`. The first time, `make(variable)`
/// allocates it.
ISOLATES_COMPILED local_value& local_value_of(std::uint64_t id, void const* variable,
                                              local_factory make);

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
        auto const make = [](void const* self) -> detail::local_value* {
            return new copy(static_cast<isolate_local const*>(self)->make_);
        };
        return static_cast<copy&>(detail::local_value_of(id_, this, make)).value;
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

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/state/detail/isolate_local.ipp>
#endif
