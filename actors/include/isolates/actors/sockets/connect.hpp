#pragma once

#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/actors/sockets/detail/real_connect.hpp>
#include <isolates/actors/sockets/socket.hpp>

#include <memory>
#include <string>
#include <utility>

namespace isolates {

namespace detail {

struct start_connect {
    void operator()(completion_ptr waiting) const {
        if (runtime->is_simulated()) {
            simulated_tcp::of(*runtime)->start_connect(host, port, std::move(waiting));
        } else {
            std::make_shared<real_connect>(runtime->schedules->context().get_executor(),
                                           open_reply(*runtime, std::move(waiting)))
                ->start(host, port);
        }
    }

    ref<runtime_state> runtime;
    std::string host;
    boost::asio::ip::port_type port;
};

template <class Token>
auto async_connect_in(runtime_state& runtime, std::string host, boost::asio::ip::port_type port,
                      Token&& token) {
    return async_operation<result_of_envelope<sockets::socket>>(
        start_connect{ref<runtime_state>(&runtime), std::move(host), port},
        std::forward<Token>(token));
}

}  // namespace detail

namespace sockets {

/// Connects to `host`, which is a name or a numeric address, and completes with
/// `void(error_code, socket)`.
///
/// It tries each address of a name, and fails as the last one did: with `connection_refused` if
/// nobody listens there. An unknown name is `host_not_found`. A machine that does not answer takes
/// about two minutes to give `asio::error::timed_out`, so use `with_timeout`. A cancellation
/// completes at once, even during the look-up.
template <class Token = boost::asio::deferred_t>
auto async_connect(std::string host, boost::asio::ip::port_type port, Token&& token = {}) {
    return detail::async_connect_in(detail::require_isolate("sockets::async_connect").runtime(),
                                    std::move(host), port, std::forward<Token>(token));
}

template <class Token = boost::asio::deferred_t>
auto async_connect(runtime& rt, std::string host, boost::asio::ip::port_type port,
                   Token&& token = {}) {
    return detail::async_connect_in(*detail::access::inside(rt), std::move(host), port,
                                    std::forward<Token>(token));
}

template <class Token = boost::asio::deferred_t>
auto async_connect(endpoint const& to, Token&& token = {}) {
    return sockets::async_connect(to.address().to_string(), to.port(), std::forward<Token>(token));
}

template <class Token = boost::asio::deferred_t>
auto async_connect(runtime& rt, endpoint const& to, Token&& token = {}) {
    return sockets::async_connect(rt, to.address().to_string(), to.port(),
                                  std::forward<Token>(token));
}

}  // namespace sockets

}  // namespace isolates
