#pragma once

namespace isolates::detail::sending {

/// Why a type may not be sent.
enum class refusal {
    none,
    forbidden,
    json_storage,
    isolate_bound,
    pointer,
    c_string,
    reference,
    view,
    shared_pointer,
    stateful_callable,
    io_object,
    polymorphic_pointee,
    custom_deleter,
    custom_allocator,
    writable_pointee,
    incomplete,
    unmovable_field,
    uncountable_fields,
    immovable_copy,
    not_rebuildable,
    private_state,  // Stays last: a search through all refusals ends here.
};

/// Instantiating this fails with the one sentence that explains `Why`.
template <class Offender, refusal Why>
struct refuse {
    static_assert(Why != refusal::forbidden,
                  "isolates: this type is forbidden in messages by its specialization of "
                  "is_sendable; send another type");

    static_assert(
        Why != refusal::json_storage,
        "isolates: a Boost.JSON value may use the sender's memory resource, and cannot be "
        "reached inside an adaptor or a struct with a base, a C array or over 16 fields; "
        "use a smaller plain struct or std::vector, or give the struct a serialize "
        "function");

    static_assert(Why != refusal::isolate_bound,
                  "isolates: a receive port, timer, subscription or task belongs to its isolate; "
                  "send a port's sender() instead");

    static_assert(Why != refusal::pointer,
                  "isolates: a pointer would alias the sender's memory; send the value, give its "
                  "holder a serialize function for a deep copy, or use immutable<T> for read-only "
                  "data or shared<T> for a thread-safe object");

    static_assert(Why != refusal::c_string,
                  "isolates: a string literal or char pointer does not own its text; use "
                  "std::string");

    static_assert(Why != refusal::reference,
                  "isolates: a reference would alias the sender's memory; send the value, or use "
                  "immutable<T> for read-only data or shared<T> for a thread-safe object");

    static_assert(Why != refusal::view,
                  "isolates: a view or iterator points into the sender's memory; send the value "
                  "in a std::string or std::vector, or use immutable<T> to avoid the copy");

    static_assert(Why != refusal::shared_pointer,
                  "isolates: a shared_ptr or weak_ptr would share an object between isolates; use "
                  "make_immutable<T>(...) for read-only data or share(pointer) for a thread-safe "
                  "object, or give its holder a serialize function for a deep copy");

    static_assert(Why != refusal::stateful_callable,
                  "isolates: a capturing lambda or std::function may refer to the sender's "
                  "memory; use a function without captures and send the values as arguments");

    static_assert(Why != refusal::io_object,
                  "isolates: a socket or other I/O object would keep running on the sender's "
                  "executor; send transfer(std::move(socket)) instead");

    static_assert(Why != refusal::polymorphic_pointee,
                  "isolates: a unique_ptr to a polymorphic type hides what the derived class "
                  "holds; give the classes serialize functions, send a std::variant of the values, "
                  "or specialize is_sendable for the unique_ptr");

    static_assert(Why != refusal::custom_deleter,
                  "isolates: a unique_ptr with a custom deleter may not own its object; send the "
                  "value, or specialize is_sendable for the unique_ptr");

    static_assert(Why != refusal::custom_allocator,
                  "isolates: a container with a pmr or custom allocator keeps using the sender's "
                  "memory; send the value in a container with std::allocator");

    static_assert(Why != refusal::writable_pointee,
                  "isolates: a unique_ptr inside immutable<T> would let every reader change its "
                  "object; hold the value or a unique_ptr<const U>");

    static_assert(Why != refusal::incomplete,
                  "isolates: an incomplete type cannot be checked; include its definition before "
                  "sending it");

    static_assert(Why != refusal::unmovable_field,
                  "isolates: a struct that can be neither assigned nor copied may hide an rvalue "
                  "reference; make its members non-const values, or specialize is_sendable");

    static_assert(Why != refusal::uncountable_fields,
                  "isolates: this struct has over 1024 fields and C array elements, or a field "
                  "that cannot be inspected, such as an optional reference; hold values, use "
                  "std::array, or specialize is_sendable");

    static_assert(Why != refusal::immovable_copy,
                  "isolates: a deep copy must be moved to its receiver, and this type cannot be; "
                  "give it a move constructor, or send it in a unique_ptr");

    static_assert(Why != refusal::not_rebuildable,
                  "isolates: a part that needs a deep copy is inside a struct with a base or a C "
                  "array, or a container that cannot be rebuilt; give the enclosing struct a "
                  "serialize function, or use std::vector");

    static_assert(
        Why != refusal::private_state,
        "isolates: a union or a class with constructors or private state cannot be "
        "checked; send a plain struct, give it a serialize function (a public one if it "
        "is final), specialize is_sendable if it owns all it holds (is_plain_container for "
        "another library's container), or use shared<T> if it is thread-safe");
};

}  // namespace isolates::detail::sending
