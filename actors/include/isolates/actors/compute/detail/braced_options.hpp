// What `{.on_progress = f}` makes when it is written in a call. GCC 12 would destroy a
// `map_options` twice there, so on that compiler it is a type with nothing to destroy.
#pragma once

#include <isolates/actors/async/moved.hpp>
#include <isolates/actors/compute/options.hpp>

#include <cstddef>
#include <new>
#include <type_traits>

namespace isolates::detail {

class trivial_progress_handler {
public:
    trivial_progress_handler() = default;

    template <class Handler>
        requires std::is_invocable_v<Handler&, std::size_t, std::size_t>
    trivial_progress_handler(Handler handler) : to_options_(&options_of<Handler>) {
        static_assert(std::is_trivially_copy_constructible_v<Handler> &&
                          std::is_trivially_destructible_v<Handler> &&
                          sizeof(Handler) <= sizeof storage_ && alignof(Handler) <= alignment,
                      "isolates: GCC 12 destroys braced options twice inside co_await; let "
                      "on_progress capture a few references only, or pass a named "
                      "iso::map_options, or use GCC 13 or Clang");
        ::new (static_cast<void*>(storage_)) Handler(handler);
    }

    map_options to_options() const { return to_options_ ? to_options_(storage_) : map_options{}; }

private:
    static constexpr std::size_t alignment = alignof(void*);

    template <class Handler>
    static map_options options_of(void const* storage) {
        return {*std::launder(static_cast<Handler const*>(storage))};
    }

    alignas(alignment) unsigned char storage_[16 * sizeof(void*)]{};
    map_options (*to_options_)(void const*) = nullptr;
};

struct trivial_map_options {
    explicit operator map_options() const { return on_progress.to_options(); }

    trivial_progress_handler on_progress{};
};

using braced_map_options = std::conditional_t<breaks_temporaries<boost::asio::awaitable<void>>,
                                              trivial_map_options, map_options>;

}  // namespace isolates::detail
