#pragma once

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/control/isolate.hpp>
#include <isolates/actors/spawn/detail/spawn_setup.hpp>
#include <isolates/actors/spawn/spawn_options.hpp>

#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates {

namespace detail {

template <class Entry, class... Args>
constexpr auto require_callable_entry() {
    static_assert(
        std::is_invocable_v<Entry&, sent_as<Args>...>,
        "isolates: the entry can't be called with these arguments; they arrive as rvalues, "
        "so take them by value or by const reference");
}

// As in dispatch.hpp.
#ifdef BOOST_GCC
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

template <class Coroutine, class Entry, class Arguments, std::size_t... Indices>
Coroutine await_entry(Entry& entry, Arguments& sent, std::index_sequence<Indices...>) {
    co_return co_await entry(std::move(std::get<Indices>(sent))...);
}

#ifdef BOOST_GCC
#pragma GCC diagnostic pop
#endif

/// A coroutine is called from a frame of ours, where the temporaries that its reference parameters
/// are converted into live as long as it does.
template <class Entry, class... Args>
auto call_entry(Entry& entry, std::tuple<Args...>& sent) {
    if constexpr (sizeof...(Args) != 0 && returns_awaitable<Entry, Args...>) {
        using coroutine_type = std::invoke_result_t<Entry&, Args...>;
        return await_entry<coroutine_type>(entry, sent, std::index_sequence_for<Args...>{});
    } else {
        return std::apply(entry, std::move(sent));
    }
}

/// The first event of an isolate. A coroutine keeps `call`, and with it the arguments.
template <class Call>
event_ptr make_entry(Call call) {
    return make_entry_event([call = std::move(call)]() mutable { call_once(call); });
}

template <class Entry, class... Args>
constexpr auto require_spawnable() {
    static_assert(std::is_empty_v<Entry> || std::is_function_v<std::remove_pointer_t<Entry>>,
                  "isolates: an entry's captures would be shared with the new isolate; use a "
                  "function or a lambda without captures, and pass the values as arguments");
    (require_sendable<sent_as<Args>>(), ...);
    require_callable_entry<Entry, Args...>();
    using result = std::invoke_result_t<Entry&, sent_as<Args>...>;
    static_assert(std::is_void_v<result> || std::is_same_v<result, boost::asio::awaitable<void>>,
                  "isolates: nobody would get this entry's result; make it return void or "
                  "asio::awaitable<void>, and send the result to a port");
}

template <class Options, class Entry, class... Args>
auto spawn_in(runtime_state& runtime, Options options, Entry entry, Args&&... args) {
    require_spawnable<Entry, Args...>();
    auto sent = send_arguments(std::forward<Args>(args)...);
    event_ptr first =
        make_entry([entry, sent = std::move(sent)]() mutable { return call_entry(entry, sent); });
    spawn_setup setup(runtime, std::move(options));
    isolate_cell& cell = *new isolate_cell(setup.basics);
    auto handle = access::make<isolate>(cell);
    setup.start(cell, std::move(first));
    return handle;
}

}  // namespace detail

/// Starts an isolate in the current one's runtime, and returns at once.
///
/// `entry` is a function or a lambda without captures that returns `void` or
/// `asio::awaitable<void>`. Each argument is sent, during this call. The new isolate lives until
/// nothing keeps it alive, whatever becomes of its spawner.
template <class Entry, class... Args>
isolate spawn(spawn_options options, Entry entry, Args&&... args) {
    return detail::spawn_in(detail::require_isolate("spawn").runtime(), std::move(options), entry,
                            std::forward<Args>(args)...);
}

template <class Entry, class... Args>
    requires(!detail::starts_with_options<Entry>)
isolate spawn(Entry entry, Args&&... args) {
    return detail::spawn_in(detail::require_isolate("spawn").runtime(), detail::no_options{}, entry,
                            std::forward<Args>(args)...);
}

}  // namespace isolates
