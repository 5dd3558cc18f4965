#pragma once

#include <isolates/actors/context/context_values.hpp>
#include <isolates/actors/context/detail/context_entry.hpp>
#include <isolates/serialization/detail/inspect.hpp>
#include <isolates/serialization/detail/json_storage.hpp>

#include <string_view>
#include <type_traits>
#include <utility>

namespace isolates {

/// Names a value that follows cause and effect, such as the id of a request.
///
/// Whatever is sent, requested, timed, stashed or launched while the key has a value carries that
/// value. The handler runs with it, and so passes it on in turn. A spawn's values cover the entry,
/// or the actor's constructor and `on_start`, but not a restart. A coroutine resumes with its own
/// values, and never with those of the reply or the message that it has awaited.
///
/// Make a key an `inline` global or a static, which any number of isolates may use.
///
/// Isolates share the value as they share an `immutable`, so `T` must own all that it holds. Any
/// thread may destroy it. Setting one key may copy the values of others.
template <class T>
class context_key : detail::context_key_base {
    static_assert(std::is_copy_constructible_v<T>,
                  "isolates: a context value must be copyable; wrap it in iso::immutable");

public:
    /// A key whose values stay in this process.
    constexpr context_key() noexcept = default;

    /// A key whose values also cross links, to the keys of the same name. A process that has no
    /// such key passes them on. `wire_name` is a string literal of 1 to 255 bytes.
    ///
    /// Unless `T` is `std::string` or an integer, include `<isolates/serialization/wire.hpp>`.
    template <std::size_t Size>
    constexpr explicit context_key(char const (&wire_name)[Size]) noexcept  // NOLINT(*-c-arrays)
        : context_key_base{wire_name, &detail::context_codec_of<T>} {
        static_assert(Size > 1 && Size <= 256,
                      "isolates: the name of a context_key must have 1 to 255 bytes");
    }

    context_key(context_key const&) = delete;
    context_key& operator=(context_key const&) = delete;

    /// Gives the key `value` until the result is destroyed. Other keys keep theirs.
    [[nodiscard]] scoped_context scoped(T value) const {
        detail::sending::report_refusal<T, detail::sending::usage::read_only>();
        detail::sending::use_default_storage(value);
        using entry = detail::local_context_entry<T>;
        return detail::access::make<scoped_context>(detail::adopt<detail::context_base>(
            new entry(*this, std::move(value), entry::without(entry::current(), *this))));
    }

    /// The current value, or null. It is valid until the handler or the guard that has it ends.
    ///
    /// A value from another process that can't be read as a `T` is null too, and is reported as a
    /// diagnostic.
    T const* get() const noexcept {
        using entry = detail::context_entry;
        entry* const found = entry::find(entry::current(), *this);
        return found != nullptr ? static_cast<T const*>(found->value_for(*this)) : nullptr;
    }

private:
    // A member that may change, so that no linker gives two keys one address.
    [[maybe_unused]] mutable char identity_ = 0;
};

}  // namespace isolates
