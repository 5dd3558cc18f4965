// How a stream reaches a consumer in another isolate or process. Its stages stay at its *home*.
//
// All of the protocol is requests from `make_request`, and their replies. So it needs no port and
// no wire name, it is not mail, and each side learns at once if the other dies, if the link is cut,
// or if a message with the stream in it is lost.
//
// 1. A `stream` holds two requests from its home: a `lease` and a `ticket`. The lease is never
//    answered. When it is dropped or lost, the home destroys the stages.
// 2. The consumer starts the stream by answering the ticket with `pulls_in_flight` requests.
// 3. The home answers each `pull` with a `batch`, as soon as it has anything. That holds a new
//    ticket, unless it is the last.
// 4. When the consumer has used a batch up, it answers that ticket with one more pull.
//
// Meanwhile the home fills one more batch, so it leads by `(pulls_in_flight + 1) * batch_size`
// items.
#pragma once

#include <isolates/actors/compute/remote_error.hpp>
#include <isolates/actors/ports/request.hpp>
#include <isolates/actors/streams/detail/stage.hpp>
#include <isolates/serialization/is_sendable.hpp>
#include <isolates/serialization/wire/codec.hpp>

#include <exception>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

namespace isolates::streams::detail {

/// One batch can be written, one carried and one read at the same time.
inline constexpr std::size_t pulls_in_flight = 3;

/// A batch is full with this many bytes, so that large items stay below a link's message size.
inline constexpr std::size_t batch_bytes = std::size_t{512} << 10U;

struct lease {
    using reply_type = void;
};

template <class T>
struct batch;

template <class T>
struct pull {
    using reply_type = batch<T>;
};

template <class T>
struct ticket {
    using reply_type = std::vector<request<pull<T>>>;
};

/// Within a process, the exception itself crosses, as that of a computation does.
struct failure {
    std::exception_ptr thrown;
};

template <class T>
struct batch {
    std::vector<T> items{};
    std::optional<failure> error{};  ///< It follows the items.
    std::optional<request<ticket<T>>> next{};
};

/// What a consumer needs to read a stream.
template <class T>
struct offer {
    request<lease> held;
    request<ticket<T>> first;
};

/// A `system_error` from another process, with the text that it had there.
class remote_system_error : public boost::system::system_error {
public:
    remote_system_error(error_code const& code, std::string const& text)
        : system_error(code), text_(text) {}

    char const* what() const noexcept override { return text_.what(); }

private:
    std::runtime_error text_;  // It can be copied without throwing.
};

}  // namespace isolates::streams::detail

template <>
struct isolates::is_sendable<isolates::streams::detail::failure> : std::true_type {};

/// An error code, which is zero for other exceptions, and a text.
template <>
struct isolates::wire::codec<isolates::streams::detail::failure> {
    static void write(auto& out, streams::detail::failure const& error) {
        boost::system::error_code code;
        std::string text = "an exception that is no std::exception";
        try {
            std::rethrow_exception(error.thrown);
        } catch (boost::system::system_error const& thrown) {
            code = thrown.code();
            text = thrown.what();
        } catch (std::exception const& thrown) {
            text = thrown.what();
        } catch (...) {  // It has no text of its own.
        }
        out.write(std::tie(code, text));
    }

    static void read(auto& in, streams::detail::failure& error) {
        boost::system::error_code code;
        std::string text;
        in.read(std::tie(code, text));
        error.thrown =
            code ? std::make_exception_ptr(streams::detail::remote_system_error(code, text))
                 : std::make_exception_ptr(remote_error(exit_reason::error, text));
    }
};
