#pragma once

#include <isolates/actors/streams/detail/line_source.hpp>
#include <isolates/actors/streams/stream.hpp>

#include <cstddef>
#include <utility>

namespace isolates::streams {

/// The lines of an Asio AsyncReadStream, such as a socket, as `std::string`s without their LF or
/// CRLF. The last line needs neither. It reads 8 KiB at a time, and only when a line is asked for.
///
/// A line of more than `max_length` bytes gives a `system_error` with `asio::error::message_size`,
/// after which `on_error` can go on with the next line. A failed read gives its error, and drops
/// the unfinished line. An lvalue `input` must outlive the stream, and an rvalue is kept by it.
template <class AsyncReadStream>
auto lines(AsyncReadStream&& input, std::size_t max_length) {
    return pipeline(
        detail::line_source<AsyncReadStream>(std::forward<AsyncReadStream>(input), max_length));
}

}  // namespace isolates::streams
