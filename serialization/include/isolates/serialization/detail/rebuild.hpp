#pragma once

// A deep copy walks the message twice, in the same order. `record` saves each part that has a
// `serialize` function, all in one archive, so that what they share stays shared. `rebuild` then
// makes a new message: it loads those parts, and moves or copies the rest from the original.

#include <isolates/serialization/detail/copy_archives.hpp>
#include <isolates/serialization/detail/copyable.hpp>
#include <isolates/serialization/detail/parts.hpp>
#include <isolates/serialization/detail/with_fields.hpp>

#include <boost/serialization/detail/stack_constructor.hpp>
#include <boost/serialization/serialization.hpp>
#include <boost/serialization/version.hpp>

#include <memory>
#include <tuple>
#include <utility>
#include <variant>

namespace isolates::detail::sending {

/// Calls `visit` with all the fields or elements of `whole`.
template <class T, class Visit>
decltype(auto) with_parts(T& whole, Visit visit) {
    if constexpr (tuple_like<std::remove_const_t<T>>)
        return std::apply(visit, whole);
    else
        return sending::with_fields(whole, visit);
}

/// Calls `visit` with each item of an array or a container.
template <class T, class Visit>
void for_each_item(recursion& stack, T& all, Visit visit) {
    auto const visit_all = [&] {
        for (auto&& item : all)
            visit(item);
    };
    fixed_array<std::remove_const_t<T>> ? visit_all() : stack.descend(visit_all);
}

/// Calls `visit` with what a `unique_ptr` points to, if anything.
template <class T, class Visit>
void for_content(recursion& stack, T& pointer, Visit visit) {
    if (pointer)
        stack.descend([&] { visit(*pointer); });
}

/// Tells the archive of each part that is moved although a pointer could lead to it. Otherwise the
/// pointer would quietly get a copy of its own.
template <class T>
void announce_moved_parts(copy_oarchive& archive, T const& part) {
    auto const announce_all = [&](auto const&... parts) {
        (sending::announce_moved_parts(archive, parts), ...);
    };

    if constexpr (!std::is_class_v<T> || self_contained_value<T> ||
                  (!sent_by_move<T> && (serialized<T> || serialized_pointer<T>))) {
        return;
    } else if constexpr (fixed_array<T> || plain_container<T>) {
        if constexpr (std::is_class_v<typename T::value_type>)
            sending::for_each_item(archive.stack, part, announce_all);
    } else if constexpr (is_instance_of<T, std::unique_ptr>) {
        if constexpr (requires { *part; })
            sending::for_content(archive.stack, part, announce_all);
    } else if constexpr (is_instance_of<T, std::variant> || optional_like<T>) {
        sending::visit_parts(part, announce_all);
    } else if constexpr (message_wrapper<T>) {
        announce_all(part.message());
    } else if constexpr (tuple_like<T> || (flat_struct<T> && !sent_by_move<T>)) {
        sending::with_parts(part, announce_all);
    } else {
        archive.begin_movable(std::addressof(part), sizeof(T));
        archive.end_movable();
    }
}

template <class T>
void record(copy_oarchive& archive, T const& original) {
    auto const record_all = [&](auto const&... parts) { (sending::record(archive, parts), ...); };

    if constexpr (sent_by_move<T>) {
        return;
    } else if constexpr (serialized<T>) {
        archive.begin_movable(std::addressof(original), sizeof(T));
        boost::serialization::save_construct_data_adl(archive, std::addressof(original),
                                                      boost::serialization::version<T>::value);
        archive << original;
        archive.end_movable();
    } else if constexpr (serialized_pointer<T>) {
        auto const* const pointer = original.get();
        archive << pointer;
    } else if constexpr (message_wrapper<T>) {
        record_all(original.message());
    } else if constexpr (fixed_array<T> || insertable_container<T>) {
        sending::for_each_item(archive.stack, original, record_all);
    } else if constexpr (flat_struct<T> || tuple_like<T>) {
        sending::with_parts(original, record_all);
    } else if constexpr (is_instance_of<T, std::variant> || optional_like<T>) {
        sending::visit_parts(original, record_all);
    } else {
        sending::for_content(archive.stack, original, record_all);
    }
}

/// A container without items that orders or hashes as `original` does.
template <class T>
T empty_like(T const& original) {
    if constexpr (requires { original.key_comp(); }) {
        static_assert(sent_by_move<typename T::key_compare>,
                      "isolates: a comparator is not deep-copied; make it a plain struct");
        return T(original.key_comp());
    } else if constexpr (requires { original.hash_function(); }) {
        static_assert(sent_by_move<typename T::hasher> && sent_by_move<typename T::key_equal>,
                      "isolates: a hash or comparator is not deep-copied; make it a plain struct");
        return T(original.bucket_count(), original.hash_function(), original.key_eq());
    } else {
        T empty;
        if constexpr (requires { empty.reserve(0); })
            empty.reserve(original.size());
        return empty;
    }
}

/// `MayMove` says whether the original is the sender's to give away.
template <bool MayMove, class Original>
std::remove_const_t<Original> rebuild(copy_iarchive& archive, Original& original);

template <bool MayMove, std::size_t Index = 0, class Variant>
std::remove_const_t<Variant> rebuild_variant(copy_iarchive& archive, Variant& original) {
    if constexpr (Index + 1 < std::variant_size_v<Variant>) {
        if (original.index() != Index)
            return sending::rebuild_variant<MayMove, Index + 1>(archive, original);
    }
    return std::remove_const_t<Variant>(
        std::in_place_index<Index>, sending::rebuild<MayMove>(archive, std::get<Index>(original)));
}

template <bool MayMove, class Original>
std::remove_const_t<Original> rebuild(copy_iarchive& archive, Original& original) {
    using type = std::remove_const_t<Original>;
    using source = std::conditional_t<MayMove, Original&&, Original const&>;

    if constexpr (sent_by_move<type> && holds_boost_json<type>) {
        return detail::to_send<type>(static_cast<source>(original));
    } else if constexpr (sent_by_move<type>) {
        return static_cast<source>(original);
    } else if constexpr (serialized<type>) {
        boost::serialization::detail::stack_construct<copy_iarchive, type> made(
            archive, boost::serialization::version<type>::value);
        archive >> made.reference();
        return std::move(made.reference());
    } else if constexpr (serialized_pointer<type>) {
        std::remove_const_t<typename type::element_type>* pointer = nullptr;
        archive >> pointer;
        return type(pointer);
    } else if constexpr (message_wrapper<type>) {
        auto message = sending::rebuild<MayMove>(archive, original.message());
        type made(static_cast<source>(original));
        made.message() = std::move(message);
        return made;
    } else if constexpr (assignable_array<type>) {
        type made;
        for (std::size_t index = 0; index != made.size(); ++index)
            made[index] = sending::rebuild<MayMove>(archive, original[index]);
        return made;
    } else if constexpr (flat_struct<type> || tuple_like<type>) {
        // Braces evaluate from left to right.
        return sending::with_parts(original, [&](auto&... parts) {
            return type{sending::rebuild<MayMove>(archive, parts)...};
        });
    } else if constexpr (insertable_container<type>) {
        type made = sending::empty_like(original);
        sending::for_each_item(archive.stack, original, [&](auto& item) {
            made.insert(made.end(), sending::rebuild<MayMove>(archive, item));
        });
        return made;
    } else if constexpr (is_instance_of<type, std::variant>) {
        return sending::rebuild_variant<MayMove>(archive, original);
    } else if constexpr (optional_like<type>) {
        type made;
        if (original)
            made.emplace(sending::rebuild<MayMove>(archive, *original));
        return made;
    } else {
        type made;
        sending::for_content(archive.stack, original, [&](auto& content) {
            made = std::make_unique<typename type::element_type>(
                sending::rebuild<MayMove>(archive, content));
        });
        return made;
    }
}

}  // namespace isolates::detail::sending
