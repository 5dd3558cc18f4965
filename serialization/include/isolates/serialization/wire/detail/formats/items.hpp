#pragma once

// The items of any container or array. Numbers are packed side by side; all else makes a list.

#include <isolates/serialization/wire/codec.hpp>
#include <isolates/serialization/wire/detail/format.hpp>
#include <isolates/serialization/wire/detail/formats/numbers.hpp>

#include <boost/assert.hpp>

#include <bit>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <span>

namespace isolates::detail::encoding {

template <class T>
concept has_codec = requires(wire::reader& from, T& value) { wire::codec<T>::read(from, value); };

template <class T>
concept packed = number<T> && !has_codec<T>;

/// The upper half is 0 for unsigned, 1 for signed and 2 for floating point; the lower is the size.
template <class Plain>
inline constexpr unsigned packing_of =
    (std::is_floating_point_v<Plain> ? 0x20U : (std::is_signed_v<Plain> ? 0x10U : 0U)) |
    unsigned{sizeof(Plain)};

/// Packed like this, numbers are written as the kind `bytes`, without a byte for their type.
inline constexpr unsigned byte_packing = packing_of<std::uint8_t>;

/// The memory of a `T` is its encoding.
template <class T>
concept verbatim =
    packed<T> && !enum_of_bool<T> && (sizeof(T) == 1 || std::endian::native == std::endian::little);

template <class Item, class Iterator>
void write_packed(output& out, Iterator first, std::size_t count) {
    using plain = plain_number<Item>;
    std::size_t const length = count * sizeof(Item);

    if constexpr (packing_of<plain> == byte_packing) {
        out.put_head(kind::bytes, length);
    } else {
        out.put_head(kind::numbers, 1 + length);
        *out.extend(1) = std::byte{packing_of<plain>};
    }

    std::byte* const to = out.extend(length);
    if constexpr (verbatim<Item> && std::contiguous_iterator<Iterator>) {
        if (count != 0)
            std::memcpy(to, std::to_address(first), length);
    } else {
        for (std::size_t at = 0; at != length; at += sizeof(Item), ++first)
            store(to + at, std::bit_cast<plain>(*first));
    }
}

template <class Item, class Iterator>
void write_items(output& out, Iterator first, std::size_t count) {
    if constexpr (packed<Item>) {
        encoding::write_packed<Item>(out, first, count);
    } else {
        out.enter();
        out.put_head(kind::list, count);
        for (; count != 0; --count, ++first)
            encoding::write_value<Item>(out, *first);
        out.leave();
    }
}

/// Reads packed numbers of whichever type they were written as.
class packed_numbers {
public:
    explicit packed_numbers(input& in) {
        head const found = in.take_head();
        if (found.what != kind::bytes && found.what != kind::numbers)
            input::refuse(found.what);

        rest_ = in.take(found.argument);
        if (found.what == kind::numbers)
            take_packing();
    }

    std::size_t size() const noexcept { return rest_.size() / width(); }

    /// Whether `bytes()` is an array of `Item`, apart from its alignment.
    template <class Item>
    bool are_verbatim() const noexcept {
        return verbatim<Item> && packing_ == packing_of<plain_number<Item>>;
    }

    std::span<std::byte const> bytes() const noexcept { return rest_; }

    /// @pre `size() != 0`
    template <class Item>
    void next(Item& item) {
        BOOST_ASSERT(!rest_.empty());
        item = number_from<Item>(peek());
        rest_ = rest_.subspan(width());
    }

    void finish() noexcept {}

private:
    std::size_t width() const noexcept { return packing_ & 0xfU; }

    void take_packing() {
        if (rest_.empty())
            fail(wire::error::malformed);
        packing_ = static_cast<unsigned>(rest_.front());
        rest_ = rest_.subspan(1);

        bool const is_integer = packing_ < 0x20 && std::has_single_bit(width());
        bool const is_real = packing_ == packing_of<float> || packing_ == packing_of<double>;
        if (!(is_integer || is_real) || rest_.size() % width() != 0)
            fail(wire::error::malformed);
    }

    head peek() const noexcept {
        return peek_among<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::int8_t,
                          std::int16_t, std::int32_t, std::int64_t, float, double>();
    }

    template <class Plain, class... Others>
    head peek_among() const noexcept {
        if constexpr (sizeof...(Others) != 0) {
            if (packing_ != packing_of<Plain>)
                return peek_among<Others...>();
        }
        return head_of_number(load<Plain>(rest_.data()));
    }

    std::span<std::byte const> rest_;
    unsigned packing_ = byte_packing;
};

/// Reads the values of a list.
class listed_values {
public:
    explicit listed_values(input& in) : in_(in), size_(in.plausible(in.expect(kind::list))) {
        in_.enter();
    }

    std::size_t size() const noexcept { return size_; }

    template <class Item>
    void next(Item& item) {
        encoding::read_value(in_, item);
    }

    void finish() noexcept { in_.leave(); }

private:
    input& in_;
    std::size_t size_;
};

/// Ask for `size()` first, call `next` that many times, and then `finish`.
template <class Item>
using item_reader = std::conditional_t<packed<Item>, packed_numbers, listed_values>;

/// Reads all the items into the `items.size()` objects that start at `first`.
template <class Item>
void fill(item_reader<Item>& items, Item* first) {
    std::size_t const count = items.size();

    if constexpr (packed<Item>) {
        if (count != 0 && items.template are_verbatim<Item>()) {
            std::memcpy(first, items.bytes().data(), count * sizeof(Item));
            return;
        }
    }
    for (std::size_t index = 0; index != count; ++index)
        items.next(first[index]);
    items.finish();
}

/// Reads exactly `count` items.
template <class Item>
void read_items(input& in, Item* first, std::size_t count) {
    item_reader<Item> items(in);
    if (items.size() != count)
        fail(wire::error::out_of_range);
    encoding::fill(items, first);
}

}  // namespace isolates::detail::encoding
