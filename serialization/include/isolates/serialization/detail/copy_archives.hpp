#pragma once

// The pair of Boost archives that a deep copy passes through. They trust their input, which never
// leaves the call, and need no stream or locale.

#include <isolates/serialization/detail/recursion.hpp>
#include <isolates/serialization/sendable.hpp>

#include <boost/archive/detail/common_iarchive.hpp>
#include <boost/archive/detail/common_oarchive.hpp>
#include <boost/archive/detail/register_archive.hpp>
#include <boost/archive/impl/archive_serializer_map.ipp>
#include <boost/serialization/array_optimization.hpp>
#include <boost/serialization/array_wrapper.hpp>
#include <boost/serialization/string.hpp>

#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace isolates::detail::sending {

/// Sendable, but with no way to be serialized: ports, handles, times, plain structs. Such a member
/// is copied as it is. Containers are left to Boost, since its headers for them may come and go.
template <class T>
concept carried_whole = std::is_class_v<T> &&
                        (self_contained_value<T> || requires { is_sendable<T>::value; } ||
                         message_wrapper<T> || std::is_same_v<classification<T>, plain_struct> ||
                         is_instance_of<classification<T>, subclass_of> || third_party_type<T>) &&
                        sent_by_move<T> && (self_contained_value<T> || !has_serialize<T>);

/// What the first archive writes and the second reads.
struct recording {
    std::string bytes;
    std::vector<std::shared_ptr<void>> carried;
};

/// Lets Boost hand over arrays of numbers in one piece.
struct arrays_of_numbers {
    template <class T>
    struct apply : boost::mpl::bool_<std::is_arithmetic_v<T>> {};
};

class copy_oarchive : public boost::archive::detail::common_oarchive<copy_oarchive> {
public:
    using use_array_optimization = arrays_of_numbers;

    explicit copy_oarchive(recording& out)
        : common_oarchive(boost::archive::no_header), out_(out) {}

    /// Announces an object that the message holds by value. Its copy will be moved, so that no
    /// pointer from elsewhere could follow it.
    void begin_movable(void const* first, std::size_t size) {
        current_ = address(first);
        movable_.emplace(current_, size);
    }

    void end_movable() noexcept { current_ = 0; }

    template <class T>
    void save_override(T const& item) {
        if constexpr (std::is_enum_v<T>) {
            save(item);
        } else if constexpr (carried_whole<T>) {
            static_assert(std::is_copy_constructible_v<T>,
                          "isolates: serialize cannot copy a move-only handle; send it beside the "
                          "serialized object, in a plain struct");
            out_.carried.push_back(std::make_shared<T>(detail::to_send<T>(item)));
        } else {
            if constexpr (std::is_pointer_v<T>)
                check_target(item, current_);
            else if constexpr (shape::shared_pointer<T> && requires { item.get(); })
                check_target(item.get(), 0);

            auto const save_item = [&] { common_oarchive::save_override(item); };
            leads_deeper(item) ? stack.descend(save_item) : stack.call(save_item);
        }
    }

    /// Only for readers of text; Boost does not load it.
    void save_override(boost::archive::class_id_optional_type const&) {}

    void save_override(boost::archive::class_name_type const& name) {
        save(std::string(static_cast<char const*>(name)));
    }

    template <class T>
    void save(T const& primitive) {
        save_binary(std::addressof(primitive), sizeof(T));
    }

    template <class Char>
    void save(std::basic_string<Char> const& text) {
        save(text.size());
        save_binary(text.data(), text.size() * sizeof(Char));
    }

    template <class T>
    void save_array(boost::serialization::array_wrapper<T> const& array, unsigned) {
        save_binary(array.address(), array.count() * sizeof(T));
    }

    void save_binary(void const* first, std::size_t size) {
        out_.bytes.append(static_cast<char const*>(first), size);
    }

    recursion stack;

private:
    static std::uintptr_t address(void const* object) noexcept {
        return reinterpret_cast<std::uintptr_t>(object);
    }

    template <class T>
    static bool leads_deeper(T const& item) noexcept {
        if constexpr (std::is_pointer_v<T>)
            return item != nullptr;
        else
            return shape::container<T>;
    }

    /// An object may point to itself, since its move constructor can mend that.
    void check_target(void const* target, std::uintptr_t allowed) const {
        auto const after = movable_.upper_bound(address(target));
        if (after == movable_.begin())
            return;

        auto const [first, size] = *std::prev(after);
        if (address(target) < first + size && first != allowed) {
            throw std::invalid_argument(
                "isolates: a pointer in the message leads to an object that the message holds by "
                "value or owns outright, and so moves; reach it only through the pointers of "
                "classes with serialize");
        }
    }

    recording& out_;
    std::map<std::uintptr_t, std::size_t> movable_;
    std::uintptr_t current_ = 0;
};

class copy_iarchive : public boost::archive::detail::common_iarchive<copy_iarchive> {
public:
    using use_array_optimization = arrays_of_numbers;

    explicit copy_iarchive(recording& in) : common_iarchive(boost::archive::no_header), in_(in) {}

    template <class T>
    void load_override(T& item) {
        if constexpr (std::is_enum_v<T>) {
            load(item);
        } else if constexpr (carried_whole<std::remove_const_t<T>>) {
            require(next_carried_ < in_.carried.size());
            item = std::move(*static_cast<T*>(in_.carried[next_carried_++].get()));
        } else {
            stack.call([&] { common_iarchive::load_override(item); });
        }
    }

    void load_override(boost::archive::class_id_optional_type&) {}

    void load_override(boost::archive::class_name_type& name) {
        std::string text;
        load(text);
        require(text.size() < BOOST_SERIALIZATION_MAX_KEY_SIZE);
        std::memcpy(name.t, text.c_str(), text.size() + 1);
    }

    template <class T>
    void load(T& primitive) {  // NOLINT(bugprone-virtual-near-miss): Boost calls it by this name.
        load_binary(std::addressof(primitive), sizeof(T));
    }

    template <class Char>
    void load(std::basic_string<Char>& text) {
        std::size_t size = 0;
        load(size);
        require(size <= in_.bytes.size());
        text.resize(size);
        load_binary(text.data(), size * sizeof(Char));
    }

    template <class T>
    void load_array(boost::serialization::array_wrapper<T>& array, unsigned) {
        load_binary(array.address(), array.count() * sizeof(T));
    }

    void load_binary(void* first, std::size_t size) {
        require(size <= in_.bytes.size() - next_byte_);
        next_byte_ += in_.bytes.copy(static_cast<char*>(first), size, next_byte_);
    }

    recursion stack;

private:
    static void require(bool holds) {
        if (!holds)
            throw std::invalid_argument("isolates: serialize loads something that it did not save");
    }

    recording& in_;
    std::size_t next_byte_ = 0;
    std::size_t next_carried_ = 0;
};

}  // namespace isolates::detail::sending

BOOST_SERIALIZATION_REGISTER_ARCHIVE(isolates::detail::sending::copy_oarchive)
BOOST_SERIALIZATION_REGISTER_ARCHIVE(isolates::detail::sending::copy_iarchive)
BOOST_SERIALIZATION_USE_ARRAY_OPTIMIZATION(isolates::detail::sending::copy_oarchive)
BOOST_SERIALIZATION_USE_ARRAY_OPTIMIZATION(isolates::detail::sending::copy_iarchive)
