#pragma once

// The types of Boost, nlohmann/json and Protocol Buffers that have no counterpart in the standard
// library. None of their headers is included.

#include <isolates/serialization/detail/library_types.hpp>
#include <isolates/serialization/detail/type_name.hpp>

namespace boost::uuids {
struct uuid;
}  // namespace boost::uuids

namespace boost::json {
class array;
class object;
class string;
class value;
}  // namespace boost::json

namespace isolates::detail::sending {

template <class T>
concept asio_address = sending::is_among(
    type_name<T>, "boost::asio::",
    {"address", "address_v4", "address_v6", "network_v4", "network_v6", "basic_endpoint"});

template <class T>
concept uuid = std::is_same_v<T, boost::uuids::uuid>;

/// Which memory resource one of these uses is known only at run time: see json_storage.hpp.
template <class T>
concept boost_json =
    one_of<T, boost::json::value, boost::json::object, boost::json::array, boost::json::string>;

template <class T>
concept nlohmann_json = sending::is_among(type_name<T>, "nlohmann::", {"basic_json"});

template <class T>
concept http_fields = sending::is_among(type_name<T>, "boost::beast::", {"basic_fields"});

template <class T>
concept http_header = sending::is_among(type_name<T>, "boost::beast::", {"header"});

template <class T>
concept http_message = sending::is_among(type_name<T>, "boost::beast::", {"message"});

/// What Beast's `dynamic_body` holds.
template <class T>
concept beast_buffer =
    sending::is_among(type_name<T>, "boost::beast::", {"basic_multi_buffer", "basic_flat_buffer"});

/// A generated class. Its copy and move constructors never leave the new message on an arena.
template <class T>
concept protobuf_message =
    requires {
        { T::default_instance() } -> one_of<T const&>;
    } &&
    sending::is_declared_in<typename decltype(sending::owner_of(&T::SerializeAsString))::type>(
        "google::protobuf::");

template <class T>
concept third_party_type =
    asio_address<T> || uuid<T> || boost_json<T> || nlohmann_json<T> || http_fields<T> ||
    http_header<T> || http_message<T> || beast_buffer<T> || protobuf_message<T> ||
    is_instance_of<T, boost::optional> || boost_array<T> || boost_container<T>;

/// The arguments of `basic_json` that may hold memory. `Rest` are the type of binary values and,
/// since version 3.11.3, a base class.
template <template <template <class, class, class...> class, template <class, class...> class,
                    class, class, class, class, class, template <class> class,
                    template <class, class> class, class...> class Json,
          template <class, class, class...> class Object, template <class, class...> class Array,
          class String, class Bool, class Signed, class Unsigned, class Real,
          template <class> class Allocator, template <class, class> class Serializer, class... Rest>
type_list<String, Rest...> json_arguments(Json<Object, Array, String, Bool, Signed, Unsigned, Real,
                                               Allocator, Serializer, Rest...> const*);

}  // namespace isolates::detail::sending
