#pragma once

#include <isolates/serialization/wire/buffer.hpp>
#include <isolates/serialization/wire/codec.hpp>
#include <isolates/serialization/wire/detail/choose_format.hpp>
#include <isolates/serialization/wire/detail/output.hpp>
#include <isolates/serialization/wire/limits.hpp>

namespace isolates::wire {

/// Appends values to a buffer, with no version or name before them.
class writer : private detail::encoding::output {
public:
    /// The limits apply to all that this writer adds. `out` and `state` must outlive it.
    writer(buffer& out, limits const& bounds, context* state = nullptr) noexcept
        : output(out, bounds), context_(state) {}

    /// Writes an `encodable` value, a `string_view`, a `span<byte const>`, or a tuple of references
    /// to such.
    ///
    /// Throws `boost::system::system_error`. The buffer then ends in a part of the value, and the
    /// writer must not be used again.
    template <class T>
    void write(T const& value) {
        detail::encoding::write_value<T>(*this, value);
    }

    context* get_context() const noexcept { return context_; }

private:
    friend detail::encoding::access;

    context* context_;
};

}  // namespace isolates::wire
