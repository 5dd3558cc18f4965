// Where streams begin. Two more sources are in generate.hpp and lines.hpp.
#pragma once

#include <isolates/actors/streams/detail/joined_sources.hpp>
#include <isolates/actors/streams/detail/range_source.hpp>
#include <isolates/actors/streams/detail/waiting_sources.hpp>
#include <isolates/actors/streams/stream.hpp>

#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

namespace isolates::streams {

namespace detail {

template <class T, class Source>
void add_input(inputs<T>& all, Source&& source) {
    static_assert(std::is_same_v<typename std::remove_cvref_t<Source>::value_type, T>,
                  "isolates: the streams of a merge or a concat must have one type of item; map "
                  "them to a common type, such as a std::variant");
    all.emplace_back(
        erased_stage<T>(std::in_place, detail::take_stage(std::forward<Source>(source))));
}

template <readable First, readable... Others>
auto inputs_of(First&& first, Others&&... others) {
    inputs<typename std::remove_cvref_t<First>::value_type> all;
    detail::add_input(all, std::forward<First>(first));
    (detail::add_input(all, std::forward<Others>(others)), ...);
    return all;
}

template <class T>
inputs<T> inputs_of(std::vector<stream<T>> sources) {
    inputs<T> all;
    for (stream<T>& each : sources) {
        detail::add_input(all, std::move(each));
    }
    return all;
}

}  // namespace detail

/// The items of a range, which may be endless.
///
/// The stream keeps the range: an rvalue is moved, and an lvalue copied. To read a container in
/// place, pass a view such as `std::views::all(container)`, and keep the container unchanged.
template <class Range>
auto from(Range&& range) {
    using kept = std::remove_cvref_t<Range>;
    static_assert(std::ranges::input_range<kept> && !std::is_array_v<kept>,
                  "isolates: from takes a container, a view, or a named receive_port");
    return pipeline(detail::range_source<kept>(std::forward<Range>(range)));
}

/// The messages of a port, as `async_receive` gives them. It ends once the port is closed and
/// empty.
///
/// A message is received only when an item is asked for, so the port's capacity holds its senders
/// back. The port must outlive the stream, and stay where it is.
template <class... Ms>
auto from(receive_port<Ms...>& port) {
    return pipeline(detail::port_source<Ms...>(port));
}

/// The numbers 0, 1, 2 and so on, as `std::uint64_t`: one for each `period` from the first
/// operation. Periods that a slow consumer has missed give one item.
inline auto periodic(duration period) {
    return pipeline(detail::periodic_source(period));
}

/// The items of several streams, or of a `std::vector<stream<T>>`, as they come. Those that have
/// items ready take turns. It ends when all have ended.
template <class... Sources>
auto merge(Sources&&... sources) {
    return pipeline(detail::merge_source(detail::inputs_of(std::forward<Sources>(sources)...)));
}

/// The same, but each stream starts when the one before it has ended.
template <class... Sources>
auto concat(Sources&&... sources) {
    return pipeline(detail::concat_source(detail::inputs_of(std::forward<Sources>(sources)...)));
}

}  // namespace isolates::streams
