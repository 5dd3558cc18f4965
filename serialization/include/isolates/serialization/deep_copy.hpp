// Lets messages be deep-copied by their Boost `serialize` functions. Needs isolates::serialization.
//
// Include it wherever such a message is sent, and before each BOOST_CLASS_EXPORT of its classes.
#pragma once

#include <isolates/serialization/detail/copy_archives.hpp>
#include <isolates/serialization/detail/rebuild.hpp>
#include <isolates/serialization/sendable.hpp>

#include <type_traits>
#include <utility>

namespace isolates {

/// What a receiver would get if `message` were sent: a deep copy if it needs one, else the message
/// itself, moved or copied.
///
/// Throws what a `serialize` function throws, `std::length_error` beyond 1,000 nested levels,
/// `boost::archive::archive_exception` for a derived class that is not exported, and
/// `std::invalid_argument` if a pointer leads to an object that the message holds by value, other
/// than a raw pointer from within that object.
template <class Message>
[[nodiscard]] std::remove_cvref_t<Message> deep_copy(Message&& message) {
    namespace sending = detail::sending;
    detail::require_sendable<std::remove_cvref_t<Message>>();

    sending::recording recorded;
    sending::copy_oarchive out(recorded);
    sending::announce_moved_parts(out, message);
    sending::record(out, message);

    sending::copy_iarchive in(recorded);
    return sending::rebuild<!std::is_lvalue_reference_v<Message>>(in, message);
}

template <class T>
struct detail::deep_copier {
    template <class Argument>
    static T copy(Argument&& argument) {
        if constexpr (std::is_same_v<std::remove_cvref_t<Argument>, T>)
            return isolates::deep_copy(std::forward<Argument>(argument));
        else
            return isolates::deep_copy(T(std::forward<Argument>(argument)));
    }
};

}  // namespace isolates
