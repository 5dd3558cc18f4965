#include <isolates/serialization/immutable.hpp>
#include <isolates/serialization/sendable.hpp>

#include <any>
#include <exception>
#include <functional>
#include <memory_resource>
#include <string>
#include <string_view>
#include <vector>

#ifdef CASE_socket
#include <boost/asio/ip/tcp.hpp>
#endif

#ifdef CASE_hidden_json
#include <boost/json/value.hpp>

#include <queue>
#endif

namespace iso = isolates;

template <class T>
struct message {
    int id;
    T content;
};

struct bound {};
struct forbidden {};

template <>
inline constexpr bool iso::detail::is_isolate_bound<bound> = true;

template <>
struct iso::is_sendable<forbidden> : std::false_type {};

template <class T>
void send() {
    iso::detail::require_sendable<T>();
}

int main() {
    send<message<std::string>>();

#if defined(CASE_pointer)
    // error: a pointer would alias the sender's memory
    send<int*>();
#elif defined(CASE_nested_pointer)
    // error: a pointer would alias the sender's memory
    send<message<std::vector<message<std::optional<double*>>>>>();
#elif defined(CASE_string_literal)
    // error: use std::string
    send<decltype("text")>();
#elif defined(CASE_char_pointer)
    // error: use std::string
    send<message<char const*>>();
#elif defined(CASE_reference_member)
    // error: a reference would alias the sender's memory
    send<message<message<std::string const&>>>();
#elif defined(CASE_reference_wrapper)
    // error: a reference would alias the sender's memory
    send<std::reference_wrapper<int>>();
#elif defined(CASE_rvalue_reference_member)
    // error: may hide an rvalue reference
    send<message<int&&>>();
#elif defined(CASE_view)
    // error: a view or iterator points into the sender's memory
    send<message<std::string_view>>();
#elif defined(CASE_shared_ptr)
    // error: use make_immutable<T>(...) for read-only data or share(pointer)
    send<message<std::shared_ptr<int>>>();
#elif defined(CASE_capturing_lambda)
    // error: a capturing lambda or std::function
    auto lambda = [count = 1] { return count; };
    send<decltype(lambda)>();
#elif defined(CASE_socket)
    // error: send transfer(std::move(socket)) instead
    send<message<boost::asio::ip::tcp::socket>>();
#elif defined(CASE_isolate_bound)
    // error: belongs to its isolate; send a port's sender() instead
    send<message<bound>>();
#elif defined(CASE_polymorphic_unique_ptr)
    // error: a unique_ptr to a polymorphic type
    send<std::unique_ptr<std::exception>>();
#elif defined(CASE_custom_deleter)
    // error: a unique_ptr with a custom deleter
    send<std::unique_ptr<int, void (*)(int*)>>();
#elif defined(CASE_pmr_container)
    // error: a container with a pmr or custom allocator
    send<message<std::pmr::vector<int>>>();
#elif defined(CASE_private_state)
    // error: specialize is_sendable if it owns all it holds
    send<message<std::any>>();
#elif defined(CASE_forbidden)
    // error: forbidden in messages by its specialization of is_sendable
    send<message<forbidden>>();
#elif defined(CASE_incomplete)
    // error: an incomplete type cannot be checked
    send<std::vector<struct never_defined>>();
#elif defined(CASE_too_many_fields)
    // error: over 1024 fields and C array elements
    send<message<char[2000]>>();
#elif defined(CASE_hidden_json)
    // error: a Boost.JSON value may use the sender's memory resource
    send<message<std::queue<boost::json::value>>>();
#elif defined(CASE_immutable_view)
    // error: a view or iterator points into the sender's memory
    auto text = iso::make_immutable<std::string_view>("text");
#elif defined(CASE_immutable_writable_pointee)
    // error: hold the value or a unique_ptr<const U>
    auto data = iso::make_immutable<message<std::unique_ptr<int>>>();
#endif
}
