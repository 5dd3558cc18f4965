#pragma once

#include <isolates/serialization/wire/codec.hpp>
#include <isolates/serialization/wire/detail/choose_format.hpp>
#include <isolates/serialization/wire/detail/input.hpp>
#include <isolates/serialization/wire/limits.hpp>

#include <cstddef>
#include <span>
#include <tuple>

namespace isolates::wire {

/// Reads, in order, the values that a `writer` wrote. The bytes need not be trusted.
class reader : private detail::encoding::input {
public:
    /// The limits apply to all that this reader takes. `bytes` and `state` must outlive it.
    reader(std::span<std::byte const> bytes, limits const& bounds,
           context* state = nullptr) noexcept
        : input(bytes, bounds), context_(state) {}

    /// Reads the next value. Fields that were not written stay as they are. A `string_view` or a
    /// `span<byte const>` is left pointing into the input.
    ///
    /// Throws `boost::system::system_error`. `value` is then valid but partly read, and the reader
    /// must not be used again.
    template <class T>
    void read(T& value) {
        detail::encoding::read_value(*this, value);
    }

    /// As in `read(std::tie(a, b))`.
    template <class... Fields>
    void read(std::tuple<Fields&...>&& fields) {
        read(fields);
    }

    /// Makes later reads fail with `error::unknown_field` where they would leave something out: a
    /// field that the type does not have, at any depth, or a later version of a class.
    void be_strict() noexcept { input::be_strict(); }

    /// The bytes that have not been read.
    std::span<std::byte const> rest() const noexcept { return input::rest(); }

    context* get_context() const noexcept { return context_; }

private:
    friend detail::encoding::access;

    context* context_;
};

}  // namespace isolates::wire
