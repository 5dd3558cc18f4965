#pragma once

#include <isolates/serialization/wire/detail/budget.hpp>
#include <isolates/serialization/wire/detail/head.hpp>
#include <isolates/serialization/wire/error.hpp>
#include <isolates/serialization/wire/limits.hpp>

#include <boost/config.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace isolates::detail::encoding {

struct record_head {
    std::uint64_t version;
    std::size_t count;
};

/// Takes heads and bytes from untrusted input, within the limits. Knows no C++ types.
class input : public budget {
public:
    input(std::span<std::byte const> from, wire::limits const& limits) noexcept
        : budget(limits),
          next_(from.data()),
          limit_(next_ + std::min(from.size(), limits.message_size)),
          end_(next_ + from.size()),
          reservable_(std::min(available(), SIZE_MAX / reserve_ratio) * reserve_ratio) {}

    std::span<std::byte const> rest() const noexcept { return {next_, end_}; }

    /// From here on, what would be skipped is an error, and so is a later class version.
    void be_strict() noexcept { is_strict_ = true; }

    /// Returns a count of bytes or of values, once it is sure that so many could follow.
    BOOST_FORCEINLINE std::size_t plausible(std::uint64_t count) const {
        if (count > available())
            fail_at_limit();
        return static_cast<std::size_t>(count);
    }

    BOOST_FORCEINLINE std::span<std::byte const> take(std::uint64_t length) {
        std::span<std::byte const> const taken(next_, plausible(length));
        next_ += taken.size();
        return taken;
    }

    BOOST_FORCEINLINE head take_head() {
        unsigned const first = take_number<std::uint8_t>();
        return {static_cast<kind>(first >> 4U), take_argument(first & 0xfU)};
    }

    kind peek_kind() const {
        plausible(1);
        return static_cast<kind>(*next_ >> 4U);
    }

    /// Takes a head that must be of the kind `wanted`, and returns its argument.
    BOOST_FORCEINLINE std::uint64_t expect(kind wanted) {
        head const found = take_head();
        if (found.what != wanted)
            refuse(found.what);
        return found.argument;
    }

    /// The same for an argument that must be 0 or 1.
    bool expect_flag(kind wanted) {
        std::uint64_t const flag = expect(wanted);
        if (flag > 1)
            fail(wire::error::malformed);
        return flag == 1;
    }

    BOOST_FORCEINLINE std::string_view take_text() {
        std::span<std::byte const> const text = take(expect(kind::text));
        return {reinterpret_cast<char const*>(text.data()), text.size()};
    }

    /// `known_version` is that of the reader's class.
    BOOST_FORCEINLINE record_head open_record(unsigned known_version = 0) {
        enter();
        head const found = take_head();
        if (found.what == kind::record) [[likely]]
            return {0, plausible(found.argument)};
        return open_versioned(found, known_version);
    }

    /// Skips the fields that the reader's type does not have.
    void close_record(std::size_t unread) {
        if (unread != 0)
            skip(unread);
        leave();
    }

    /// How many of `count` announced objects to make room for in advance. All such room together
    /// stays in proportion to the bytes that have really arrived.
    std::size_t reservable(std::size_t count, std::size_t size) noexcept {
        count = std::min(count, reservable_ / size);
        reservable_ -= count * size;
        return count;
    }

    [[noreturn]] BOOST_NOINLINE static void refuse(kind found) {
        fail(found > kind::choice ? wire::error::malformed : wire::error::wrong_kind);
    }

private:
    static constexpr std::size_t reserve_ratio = 16;

    std::size_t available() const noexcept { return static_cast<std::size_t>(limit_ - next_); }

    [[noreturn]] BOOST_NOINLINE void fail_at_limit() const {
        fail(limit_ == end_ ? wire::error::truncated : wire::error::too_large);
    }

    template <class Number>
    BOOST_FORCEINLINE Number take_number() {
        return load<Number>(take(sizeof(Number)).data());
    }

    /// Branches beat arithmetic here: once predicted, the next head need not wait for this one.
    BOOST_FORCEINLINE std::uint64_t take_argument(unsigned lower) {
        if (lower < first_wide)
            return lower;
        if (lower == first_wide)
            return take_number<std::uint8_t>();
        if (lower == first_wide + 1)
            return take_number<std::uint16_t>();
        if (lower == first_wide + 2)
            return take_number<std::uint32_t>();
        return take_number<std::uint64_t>();
    }

    BOOST_NOINLINE record_head open_versioned(head found, unsigned known_version) {
        if (found.what != kind::versioned)
            refuse(found.what);
        if (is_strict_ && found.argument > known_version)
            fail(wire::error::unknown_field);
        return {found.argument, plausible(expect(kind::record))};
    }

    /// Needs no stack, however deep the values are: it only counts those still to come.
    BOOST_NOINLINE void skip(std::size_t pending) {
        if (is_strict_)
            fail(wire::error::unknown_field);

        for (; pending != 0; --pending) {
            head const found = take_head();

            switch (found.what) {
            case kind::natural:
            case kind::negative:
            case kind::boolean:
            case kind::float32:
            case kind::float64:
                break;
            case kind::text:
            case kind::bytes:
            case kind::numbers:
                take(found.argument);
                break;
            case kind::list:
            case kind::record:
            case kind::option:
                pending += plausible(found.argument);
                break;
            case kind::versioned:
            case kind::choice:
                ++pending;
                break;
            default:
                fail(wire::error::malformed);
            }
            plausible(pending - 1);
        }
    }

    std::byte const* next_;
    std::byte const* limit_;  // Before end_ if the input is longer than a message may be.
    std::byte const* end_;
    std::size_t reservable_;
    bool is_strict_ = false;
};

}  // namespace isolates::detail::encoding
