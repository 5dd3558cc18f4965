#pragma once

#include <isolates/serialization/wire/buffer.hpp>
#include <isolates/serialization/wire/detail/budget.hpp>
#include <isolates/serialization/wire/detail/head.hpp>
#include <isolates/serialization/wire/error.hpp>
#include <isolates/serialization/wire/limits.hpp>

#include <boost/config.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace isolates::detail::encoding {

/// Appends heads and bytes to a buffer, within the limits. Knows no C++ types.
class output : public budget {
public:
    output(wire::buffer& to, wire::limits const& limits) noexcept
        : budget(limits),
          to_(&to),
          max_size_(to.size() + std::min(limits.message_size, SIZE_MAX - to.size())) {}

    BOOST_FORCEINLINE void put_head(kind what, std::uint64_t argument) {
        std::size_t const start = to_->size();
        std::size_t const end = start + store_head(to_->extend(max_head_size), what, argument);
        to_->truncate(end);
        if (end > max_size_)
            fail(wire::error::too_large);
    }

    /// Returns `count` new bytes for the caller to fill.
    std::byte* extend(std::size_t count) {
        if (to_->size() + count > max_size_)
            fail(wire::error::too_large);
        return to_->extend(count);
    }

    /// Writes a head with the length of some bytes, and then those.
    void put_run(kind what, void const* first, std::size_t length) {
        put_head(what, length);
        if (length != 0)
            std::memcpy(extend(length), first, length);
    }

    /// Starts a record whose count is not known yet. The result is for `close_record`.
    std::size_t open_record() {
        enter();
        put_head(kind::record, 0);
        return to_->size();
    }

    void close_record(std::size_t first_field, std::size_t count) {
        if (count < first_wide)
            to_->data()[first_field - 1] |= static_cast<std::byte>(count);
        else
            widen_record_head(first_field, count);
        leave();
    }

private:
    BOOST_NOINLINE void widen_record_head(std::size_t first_field, std::size_t count) {
        std::byte wide[max_head_size];
        std::size_t const added = store_head(wide, kind::record, count) - 1;
        std::size_t const length = to_->size() - first_field;
        extend(added);

        std::byte* const fields = to_->data() + first_field;
        std::memmove(fields + added, fields, length);
        std::memcpy(fields - 1, wide, 1 + added);
    }

    wire::buffer* to_;
    std::size_t max_size_;
};

}  // namespace isolates::detail::encoding
