// The observatory's sockets: an accepting loop, and a coroutine for each connection.
#pragma once

#include <isolates/actors/async/task.hpp>
#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/services/with_timeout.hpp>
#include <isolates/serialization/shared.hpp>
#include <isolates/transport/config.hpp>
#include <isolates/transport/observatory/detail/connection_limit.hpp>
#include <isolates/transport/observatory/detail/site.hpp>
#include <isolates/transport/observatory/observatory.hpp>
#include <isolates/transport/streams/detail/system.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <cerrno>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <variant>

namespace isolates::detail::observing {

namespace http = boost::beast::http;

class server {
public:
    /// The server listens from here on, and accepts once `run` is called.
    server(boost::asio::io_context& context, runtime_state& observed,
           observatory_options const& options)
        : site_(observed, options),
          ask_site_([this](http_request const& asked) { return site_.respond(asked); }),
          acceptor_(listen_at(context, parse_endpoint(options.listen))),
          authority_(authority_of(acceptor_.local_endpoint())) {}

    server(server const&) = delete;
    server& operator=(server const&) = delete;

    std::string const& authority() const noexcept { return authority_; }
    std::string const& token() const noexcept { return site_.token(); }

    /// The service isolate's entry. The loop ends only with a kill.
    boost::asio::awaitable<void> run() {
        for (;;) {
            // One at a time, so that a caller's request is read before later callers displace it.
            auto const [failed] = co_await acceptor_.async_wait(tcp::acceptor::wait_read, no_throw);
            if (failed || !accept_caller()) {
                co_await async_sleep(std::chrono::milliseconds(100));  // Out of descriptors, say.
            }
        }
    }

private:
    using tcp = boost::asio::ip::tcp;
    using socket_ptr = connection_limit::socket_ptr;
    using request = http::request<http::string_body>;
    using response = http::response<http::string_body>;

    static constexpr std::chrono::seconds io_timeout{30};  // For each request, and each response.
    static constexpr std::size_t longest_body = 1024;
    static constexpr std::size_t most_read_ahead = 16'384;
    static constexpr boost::asio::as_tuple_t<boost::asio::deferred_t> no_throw{
        boost::asio::deferred};

    static tcp::endpoint parse_endpoint(std::string const& given) {
        host_and_port const place(boost::trim_copy(given));
        error_code failed;
        auto const address = boost::asio::ip::make_address(
            boost::beast::iequals(place.host, "localhost") ? "127.0.0.1" : place.host, failed);
        if (failed || !place.port) {
            throw_usage_error("observatory_options::listen",
                              "must be localhost or a numeric address, and a port, such as "
                              "127.0.0.1:9100");
        }
        return {address, *place.port};
    }

    /// Asio would open a socket that other programs inherit, as it would in an accept.
    static tcp::acceptor listen_at(boost::asio::io_context& context, tcp::endpoint const& place) {
        descriptor opened = open_socket(place.protocol().family());
        tcp::acceptor listening(context, place.protocol(), opened.get());
        opened.release();
        listening.set_option(tcp::acceptor::reuse_address(true));
        listening.bind(place);
        listening.listen();
        return listening;
    }

    /// Serves one caller, if one is waiting. Returns false if the system has refused.
    bool accept_caller() {
        descriptor caller(::accept4(acceptor_.native_handle(), nullptr, nullptr, socket_flags));
        if (!caller) {
            return errno == EAGAIN || errno == ECONNABORTED || errno == EINTR;
        }
        auto socket = std::make_shared<tcp::socket>(this_isolate::executor());
        error_code failed;
        // NOLINTNEXTLINE(bugprone-unused-return-value): only the deprecated form returns one.
        socket->assign(acceptor_.local_endpoint().protocol(), caller.get(), failed);
        if (failed) {
            return false;
        }
        caller.release();
        connections_.add(socket);
        launch([this, socket] { return serve(socket); });
        return true;
    }

    /// A socket of IPv6 sees an address of IPv4 in a mapped form, which no client would write.
    static boost::asio::ip::address unmapped(boost::asio::ip::address const& address) {
        if (address.is_v6() && address.to_v6().is_v4_mapped()) {
            return make_address_v4(boost::asio::ip::v4_mapped, address.to_v6());
        }
        return address;
    }

    /// One that listens on all addresses gives that of the loopback.
    static std::string authority_of(tcp::endpoint const& bound) {
        boost::asio::ip::address const address = unmapped(bound.address());
        std::string const host = !address.is_unspecified() ? address.to_string()
                                 : address.is_v6()         ? "::1"
                                                           : "127.0.0.1";
        return join_host_and_port(host, bound.port());
    }

    boost::asio::awaitable<void> serve(socket_ptr connection) {
        tcp::socket& socket = *connection;
        boost::beast::flat_buffer input;
        for (bool goes_on = true; goes_on;) {
            http::request_parser<http::string_body> parser;
            parser.body_limit(longest_body);
            auto const read = co_await http::async_read(socket, input, parser,
                                                        with_timeout(io_timeout, no_throw));
            bool const is_whole = !std::get<error_code>(read);
            if (!is_whole && !parser.got_some()) {
                co_return;
            }

            http_response given{status::bad_request};
            if (is_whole) {
                given = co_await respond(parser.get(), connection, input);
            }
            goes_on = given.code < status::bad_request && parser.keep_alive();
            response output = response_of(std::move(given), goes_on);
            if (parser.get().method() == http::verb::head) {
                output.body().clear();  // Its length has been set.
            }
            auto const written =
                co_await http::async_write(socket, output, with_timeout(io_timeout, no_throw));
            goes_on = goes_on && !std::get<error_code>(written);
        }
    }

    boost::asio::awaitable<http_response> respond(request const& given, socket_ptr socket,
                                                  boost::beast::flat_buffer& input) {
        http_response refused;
        try {
            http_request const asked = request_of(given, *socket);
            site_.admit(asked);
            connections_.note_request(socket);

            http_answer answer = ask_site_(asked);
            auto const* const delayed = std::get_if<delayed_response>(&answer);
            if (delayed == nullptr) {
                co_return std::get<http_response>(std::move(answer));
            }

            bool const has_stayed = co_await listen_for(delayed->delay, *socket, input);
            if (!has_stayed) {
                throw http_error(status::bad_request,
                                 "the connection must stay open until the trace ends");
            }
            co_return delayed->finish();
        } catch (http_error const& why) {
            refused.code = why.code;
            refused.body = std::string(why.what()) + '\n';
        }
        co_return refused;
    }

    /// Only a read shows that a client has left. Requests that come meanwhile are kept in `input`.
    static boost::asio::awaitable<bool> listen_for(duration length, tcp::socket& socket,
                                                   boost::beast::flat_buffer& input) {
        auto const [ending, count] = co_await boost::asio::async_read(
            socket, input.prepare(most_read_ahead), with_timeout(length, no_throw));
        input.commit(count);
        co_return ending == error::timed_out;
    }

    static http_request request_of(request const& given, tcp::socket const& socket) {
        auto const origin = given.find(http::field::origin);
        error_code ignored;  // The client has hung up, and won't read the answer.
        return {
            .method = std::string(given.method_string()),
            .target = request_target(std::string(given.target())),
            .host = std::string(given[http::field::host]),
            .origin =
                origin != given.end() ? std::optional(std::string(origin->value())) : std::nullopt,
            .authorization = std::string(given[http::field::authorization]),
            .local_address = unmapped(socket.local_endpoint(ignored).address()).to_string(),
        };
    }

    static response response_of(http_response given, bool keeps_alive) {
        response output(given.code, 11, std::move(given.body));
        output.set(http::field::content_type, given.type);
        output.set(http::field::cache_control, "no-store");
        output.set("X-Content-Type-Options", "nosniff");
        output.set("Referrer-Policy", "same-origin");  // The address has the token in it.
        if (given.code == status::unauthorized) {
            output.set(http::field::www_authenticate, "Bearer");
        }
        for (auto const& [name, value] : given.headers) {
            output.set(name, value);
        }
        output.keep_alive(keeps_alive);
        output.prepare_payload();
        return output;
    }

    site site_;

    // Without optimization, GCC emits even an unused coroutine and all that it calls. A direct call
    // would make every program that includes this file compile the site, and need Boost.JSON.
    std::function<http_answer(http_request const&)> const ask_site_;

    tcp::acceptor acceptor_;
    std::string const authority_;
    connection_limit connections_;
};

}  // namespace isolates::detail::observing

namespace isolates {

ISOLATES_TRANSPORT_COMPILED observatory::observatory(detail::runtime_state& observed,
                                                     observatory_options options)
    : home_({.threads = 1, .max_threads = 1}),
      server_(std::make_shared<detail::observing::server>(
          detail::access::inside(home_)->schedules->context(), observed, std::move(options))) {
    detail::current_scope const outside(nullptr);  // The service inherits nothing from the caller.
    service_ = home_.spawn(
        {.name = "observatory", .errors_are_fatal = false},
        [](shared<detail::observing::server> serving) { return serving->run(); }, share(server_));
}

ISOLATES_TRANSPORT_COMPILED std::string observatory::url(std::string const& path) const {
    return "http://" + server_->authority() + path + "?token=" + token();
}

ISOLATES_TRANSPORT_COMPILED std::string const& observatory::token() const noexcept {
    return server_->token();
}

}  // namespace isolates
