// One client's HTTP, on Beast. It knows nothing of isolates or threads.
#pragma once

#include "settings.hpp"
#include "table.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

namespace kv {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

inline constexpr auto no_throw = asio::as_tuple(asio::use_awaitable);

/// A command for a shard, or the answer to a request that is none.
using inquiry = std::variant<command, answer>;

inline answer overloaded() {
    return {status::service_unavailable, "overloaded; try again\n"};
}

inline std::optional<std::string> percent_decode(std::string_view text) {
    std::string decoded;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] != '%') {
            decoded += text[i];
        } else if (auto const byte = parse_number(text.substr(i + 1, 2), 16);
                   byte && i + 2 < text.size()) {
            decoded += static_cast<char>(*byte);
            i += 2;
        } else {
            return std::nullopt;
        }
    }
    return decoded;
}

inline inquiry interpret(http::request<http::string_body>& request) {
    constexpr std::string_view prefix = "/keys/";
    constexpr std::string_view ttl = "?ttl_ms=";

    std::string_view const target(request.target().data(), request.target().size());
    std::string_view const path = target.substr(0, target.find('?'));
    std::string_view const query = target.substr(path.size());
    if (!path.starts_with(prefix)) {
        return answer{status::not_found, "the path must be /keys/KEY\n"};
    }

    auto key = percent_decode(path.substr(prefix.size()));
    if (!key || key->empty()) {
        return answer{status::bad_request, "the key is empty or has a bad %-escape\n"};
    }

    command order{.key = std::move(*key)};
    if (request.method() == http::verb::put) {
        order.what = action::put;
        order.value = std::move(request.body());
    } else if (request.method() == http::verb::delete_) {
        order.what = action::erase;
    } else if (request.method() != http::verb::get) {
        return answer{status::method_not_allowed, "use GET, PUT or DELETE\n"};
    }

    if (!query.empty()) {
        auto const ms = query.starts_with(ttl) ? parse_number(query.substr(ttl.size())) : 0;
        if (order.what != action::put || ms.value_or(0) == 0) {
            return answer{status::bad_request, "only PUT takes a query: ttl_ms=1 or more\n"};
        }
        order.lifetime = std::chrono::milliseconds(*ms);
    }
    return order;
}

/// Call `read` and `write` in turn while `is_open`, and then `close`. A `Socket`'s `write_some`
/// must not block.
template <class Socket>
class http_client {
public:
    http_client(Socket socket, std::size_t body_limit)
        : socket_(std::move(socket)), body_limit_(body_limit) {
        static_cast<void>(socket_.set_option(tcp::no_delay(true), ignored_));
    }

    bool is_open() { return keep_alive_ && (!draining_ || has_input()); }

    /// Gives nothing if the client has gone, or was interrupted between two requests.
    asio::awaitable<std::optional<inquiry>> read() {
        auto& parser = parser_.emplace();
        parser.body_limit(body_limit_);

        auto [failed, size] = co_await http::async_read_header(socket_, input_, parser, no_throw);
        if (!failed && !parser.is_done()) {
            if (boost::beast::iequals(parser.get()[http::field::expect], "100-continue")) {
                constexpr std::string_view go_on = "HTTP/1.1 100 Continue\r\n\r\n";
                co_await asio::async_write(socket_, asio::buffer(go_on), no_throw);
            }
            std::tie(failed, size) = co_await http::async_read(socket_, input_, parser, no_throw);
        }

        keep_alive_ = !failed && parser.keep_alive();
        wants_body_ = parser.get().method() != http::verb::head;
        version_ = parser.get().version();

        std::optional<inquiry> asked;
        if (!failed) {
            asked = interpret(parser.get());
        } else if (parser.got_some()) {
            asked = explain(failed);
        }
        parser_.reset();
        co_return asked;
    }

    asio::awaitable<void> write(answer given) {
        keep_alive_ = is_open();

        http::response<http::string_body> response(given.code, version_, std::move(given.body));
        response.keep_alive(keep_alive_);
        if (given.code != status::no_content) {
            response.content_length(response.body().size());
        }
        if (given.code == status::method_not_allowed) {
            response.set(http::field::allow, "GET, PUT, DELETE");
        } else if (given.code == status::service_unavailable) {
            response.set(http::field::retry_after, "1");
        }
        if (!wants_body_) {
            response.body().clear();
        }

        // Most responses fit in the socket's buffer, and need no wait.
        http::response_serializer<http::string_body> rest(response);
        error_code failed;
        http::write(socket_, rest, failed);
        if (failed == asio::error::would_block) {
            std::tie(failed, std::ignore) = co_await http::async_write(socket_, rest, no_throw);
        }
        keep_alive_ = keep_alive_ && !failed;
    }

    /// Answers without reading, as the last word.
    asio::awaitable<void> turn_away() {
        keep_alive_ = false;
        return write(overloaded());
    }

    /// Waits for the client to hang up. Closing over unread input would reset the connection, and
    /// could take the last response with it.
    asio::awaitable<void> close() {
        error_code ended;
        static_cast<void>(socket_.shutdown(Socket::shutdown_send, ended));
        input_.clear();
        while (!ended) {
            auto const [failed, size] =
                co_await socket_.async_read_some(input_.prepare(4096), no_throw);
            ended = failed;
        }
    }

    /// Fails the read or write that is waiting.
    void interrupt() { static_cast<void>(socket_.cancel(ignored_)); }

    /// From now on it stays open only for requests that have begun to arrive.
    void drain() {
        draining_ = true;
        if (parser_ && !parser_->got_some() && !has_input()) {
            interrupt();
        }
    }

private:
    static answer explain(error_code failure) {
        if (failure == http::error::body_limit) {
            return {status::payload_too_large, "the value is too large\n"};
        }
        if (failure == http::error::header_limit) {
            return {status::request_header_fields_too_large, "the key or header is too large\n"};
        }
        if (failure == asio::error::operation_aborted) {
            return {status::request_timeout, "the request took too long to arrive\n"};
        }
        return {status::bad_request, failure.message() + '\n'};
    }

    bool has_input() { return input_.size() > 0 || socket_.available(ignored_) > 0; }

    Socket socket_;
    std::size_t body_limit_;
    boost::beast::flat_buffer input_{64 * std::size_t{1024}};
    std::optional<http::request_parser<http::string_body>> parser_;  // While reading.
    error_code ignored_;  // A broken socket fails the next read too.
    unsigned version_ = 11;
    bool wants_body_ = true;
    bool keep_alive_ = true;
    bool draining_ = false;
};

}  // namespace kv
