#pragma once

// What a `serialize` function sees: models of Boost's Saving Archive and Loading Archive, each for
// the fields of one object. They need nothing of the compiled library.

#include <isolates/serialization/wire/detail/format.hpp>
#include <isolates/serialization/wire/detail/formats/items.hpp>

#include <boost/core/nvp.hpp>
#include <boost/mpl/bool.hpp>
#include <boost/serialization/library_version_type.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>

namespace boost::serialization {

template <class T>
class array_wrapper;

struct binary_object;
class collection_size_type;
class item_version_type;

}  // namespace boost::serialization

namespace isolates::detail::encoding {

/// The members that do nothing here, since no pointer is ever followed.
class archive_base {
public:
    /// Boost's functions choose their layout by this version, so changing it changes the format.
    static boost::serialization::library_version_type get_library_version() {
        return boost::serialization::library_version_type(19U);
    }

    template <class T>
    void register_type(T const* = nullptr) noexcept {}

    void reset_object_address(void const*, void const*) noexcept {}
    void delete_created_pointers() noexcept {}

protected:
    template <class T>
    static constexpr bool check_field() {
        static_assert(can_encode<T>(),
                      "isolates: a serialize function names a field that the wire format can't "
                      "carry, such as a pointer or a view; hold the value, an optional or a "
                      "unique_ptr, or specialize wire::codec");
        return can_encode<T>();
    }
};

class output_archive : public archive_base {
public:
    using is_saving = boost::mpl::true_;
    using is_loading = boost::mpl::false_;

    explicit output_archive(output& out) noexcept : out_(out) {}

    template <class T>
    output_archive& operator<<(T const& field) {
        namespace serialization = boost::serialization;

        if constexpr (is_instance_of<T, serialization::nvp>)
            *this << field.const_value();
        else if constexpr (is_instance_of<T, serialization::array_wrapper>)
            save_items(field.address(), field.count());
        else if constexpr (std::is_same_v<T, serialization::binary_object>)
            save_binary(field.m_t, field.m_size);
        else if constexpr (one_of<T, serialization::collection_size_type,
                                  serialization::item_version_type>)
            *this << static_cast<std::size_t>(field);
        else if constexpr (check_field<T>())
            encoding::write_value(next_field(), field);
        return *this;
    }

    template <class T>
    output_archive& operator&(T const& field) {
        return *this << field;
    }

    void save_binary(void const* first, std::size_t length) {
        next_field().put_run(kind::bytes, first, length);
    }

    std::size_t written() const noexcept { return written_; }

private:
    output& next_field() noexcept {
        ++written_;
        return out_;
    }

    template <class Item>
    void save_items(Item const* first, std::size_t count) {
        if constexpr (check_field<Item>())
            encoding::write_items<Item>(next_field(), first, count);
    }

    output& out_;
    std::size_t written_ = 0;
};

class input_archive : public archive_base {
public:
    using is_saving = boost::mpl::false_;
    using is_loading = boost::mpl::true_;

    /// `object` is the memory of the object being read, of which `fields` were written.
    input_archive(input& in, std::span<std::byte const> object, std::size_t fields) noexcept
        : in_(in), object_(object), unread_(fields) {}

    /// Leaves a member as it is if the writer's class did not have it.
    template <class Field>
    input_archive& operator>>(Field&& field) {
        namespace serialization = boost::serialization;
        using type = std::remove_cvref_t<Field>;

        if constexpr (is_instance_of<type, serialization::nvp>) {
            *this >> field.value();
        } else if constexpr (is_instance_of<type, serialization::array_wrapper>) {
            load_items(field.address(), field.count());
        } else if constexpr (std::is_same_v<type, serialization::binary_object>) {
            load_binary(const_cast<void*>(field.m_t), field.m_size);
        } else if constexpr (std::is_same_v<type, serialization::collection_size_type>) {
            field = type(in_.plausible(load_number<std::size_t>()));
        } else if constexpr (std::is_same_v<type, serialization::item_version_type>) {
            field = type(load_number<unsigned>());
        } else if constexpr (check_field<type>()) {
            if (has_next_field(std::addressof(field), sizeof(type)))
                encoding::read_value(in_, field);
        }
        return *this;
    }

    template <class Field>
    input_archive& operator&(Field&& field) {
        return *this >> field;
    }

    void load_binary(void* first, std::size_t length) {
        if (has_next_field(first, 1))
            encoding::read_items(in_, static_cast<std::byte*>(first), length);
    }

    std::size_t unread() const noexcept { return unread_; }

private:
    bool has_next_field(void* field, std::size_t size) {
        if (unread_ == 0) {
            excuse_missing(field, size);
            return false;
        }
        --unread_;
        return true;
    }

    /// Only a member can be trusted to have an initializer; a local variable often has none. The
    /// count and the charge end a function that loops as often as the input says.
#if __has_cpp_attribute(gnu::noipa)
    [[gnu::noipa]]  // Otherwise GCC warns that such a local may be left uninitialized.
#endif
    void
    excuse_missing(void* field, std::size_t size) {
        std::less<void const*> const is_before;
        bool const is_member =
            !is_before(field, object_.data()) && is_before(field, object_.data() + object_.size());

        if (!is_member || ++missing_ > max_missing)
            fail(wire::error::malformed);
        in_.charge(1, size);
    }

    template <class Number>
    Number load_number() {
        Number loaded = 0;
        *this >> loaded;
        return loaded;
    }

    template <class Item>
    void load_items(Item* first, std::size_t count) {
        if constexpr (check_field<Item>()) {
            if (has_next_field(first, sizeof(Item)))
                encoding::read_items(in_, first, count);
        }
    }

    static constexpr std::size_t max_missing = 100;

    input& in_;
    std::span<std::byte const> object_;
    std::size_t unread_;
    std::size_t missing_ = 0;
};

}  // namespace isolates::detail::encoding
