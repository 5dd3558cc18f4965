// Two sockets that are connected to each other, on any system.
#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>

namespace sockets {

#if defined(_WIN32)

using stream = boost::asio::ip::tcp::socket;

inline void connect_pair(stream& ours, stream& theirs) {
    namespace ip = boost::asio::ip;
    ip::tcp::acceptor acceptor(theirs.get_executor(), {ip::address_v4::loopback(), 0});
    ours.connect(acceptor.local_endpoint());
    acceptor.accept(theirs);
}

#else

using stream = boost::asio::local::stream_protocol::socket;
using boost::asio::local::connect_pair;

#endif

}  // namespace sockets
