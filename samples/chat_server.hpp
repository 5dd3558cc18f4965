// The server of chat_server.cpp, which a test also runs in a simulation.
//
// Towards the room, senders wait their turn. Away from it, nobody waits: a connection's mailbox is
// its client's backlog, and a full one ends the connection.
#pragma once

#include <isolates/actors.hpp>
#include <isolates/sockets.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <algorithm>
#include <iostream>
#include <string>
#include <string_view>
#include <unordered_map>

namespace chat {

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;

inline constexpr std::size_t line_limit = 512;  // In bytes, with the line's ending.
inline constexpr std::size_t backlog_limit = 512;
inline constexpr auto write_limit = 3s;
inline constexpr auto no_throw = asio::as_tuple(asio::use_awaitable);

// Text

/// The size of the UTF-8 character that `text` begins with; zero if it is malformed or a control.
inline std::size_t printable_size(std::string_view text) {
    unsigned const lead = static_cast<unsigned char>(text[0]);
    if (lead < 0xC2 || lead > 0xF4) {
        return lead >= 0x20 && lead < 0x7F ? 1 : 0;
    }

    std::size_t const size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    unsigned code = lead & (0x7FU >> size);
    for (std::size_t i = 1; i < size; ++i) {
        if (i == text.size() || (text[i] & 0xC0) != 0x80) {
            return 0;
        }
        code = code << 6 | (static_cast<unsigned char>(text[i]) & 0x3FU);
    }

    auto const in = [code](unsigned first, unsigned last) { return first <= code && code <= last; };
    unsigned const lowest = size == 2 ? 0xA0 : size == 3 ? 0x800 : 0x10000;
    bool const changes_layout = in(0x2028, 0x202E) || in(0x2066, 0x2069);
    return in(lowest, 0x10FFFF) && !in(0xD800, 0xDFFF) && !changes_layout ? size : 0;
}

/// Takes the line's ending off, and replaces whatever a terminal might obey.
inline std::string plain_text(std::string_view raw) {
    raw.remove_suffix(raw.ends_with("\r\n") ? 2 : 1);

    std::string text;
    while (!raw.empty()) {
        std::size_t const size = printable_size(raw);
        text += size != 0 ? raw.substr(0, size) : "?";
        raw.remove_prefix(std::max<std::size_t>(size, 1));
    }
    return text;
}

// The server

struct line {
    iso::immutable<std::string> text;  // One copy for all its readers.
};

struct said {
    std::string text;
};

struct arrived {
    iso::sockets::socket socket;
};

struct departed {
    iso::send_port<line> port;
    std::string name;
};

class connection {
public:
    using messages = iso::messages<line>;

    connection(iso::sockets::socket socket, std::string name, iso::send_port<said> room)
        : socket_(std::move(socket)), name_(std::move(name)), room_(std::move(room)) {}

    void on_start() {
        reading_ = iso::launch([this] { return read_lines(); });
    }

    // Further lines wait in the mailbox while this is suspended.
    asio::awaitable<void> operator()(line next) {
        auto const [failed, size] = co_await asio::async_write(
            socket_, asio::buffer(*next.text), iso::with_timeout(write_limit, no_throw));
        if (failed) {
            iso::this_isolate::exit();
        }
    }

    asio::awaitable<void> on_stop() {
        reading_.cancel();
        co_await reading_.async_join(no_throw);
    }

private:
    /// Hangs up when the client does, when a line is too long, or when the room has closed.
    asio::awaitable<void> read_lines() {
        std::string input;
        for (;;) {
            auto const [ended, size] = co_await asio::async_read_until(
                socket_, asio::dynamic_buffer(input, line_limit), '\n', no_throw);
            if (ended) {
                break;
            }

            said message{name_ + ": " + plain_text(std::string_view(input).substr(0, size))};
            input.erase(0, size);
            auto const [closed] = co_await room_.async_send(iso::moved(message), no_throw);
            if (closed) {
                break;
            }
        }
        iso::this_isolate::handle().stop();
    }

    iso::sockets::socket socket_;
    std::string name_;
    iso::send_port<said> room_;
    iso::task reading_;
};

class chat_room {
public:
    using messages = iso::messages<arrived, said, departed>;
    using coroutine = asio::awaitable<void>;

    coroutine operator()(arrived guest) {
        std::string const name = "guest" + std::to_string(++arrivals_);
        iso::send_port<said> const room = iso::self(this);
        auto const member = iso::spawn_actor<connection>({.name = name, .capacity = backlog_limit},
                                                         std::move(guest.socket), name, room);

        member.add_close_listener(iso::self(this), departed{member, name});
        members_.add(member);
        isolates_.emplace(member, member.isolate());
        return announce_in_turn("* " + name + " has joined");
    }

    coroutine operator()(said message) { return announce_in_turn(std::move(message.text)); }

    coroutine operator()(departed const& guest) {
        isolates_.erase(guest.port);
        return announce_in_turn("* " + guest.name + " has left");
    }

    void on_stop() { announce("* the server is closing"); }

private:
    // The pause keeps the room to a pace that readers can follow, however many clients flood it.
    coroutine announce_in_turn(std::string text) {
        announce(text);
        co_await iso::async_sleep(1ms);
    }

    void announce(std::string const& text) {
        line const next{iso::make_immutable<std::string>(text + "\r\n")};
        for (auto const& full : members_.send(next)) {
            members_.remove(full);
            isolates_.at(full).kill();
        }
    }

    iso::broadcast<line> members_;
    std::unordered_map<iso::send_port<line>, iso::isolate> isolates_;
    std::size_t arrivals_ = 0;
};

inline asio::awaitable<void> accept_guests(iso::sockets::acceptor acceptor,
                                           iso::send_port<arrived> room) {
    for (;;) {
        auto [failed, socket] = co_await acceptor.async_accept(no_throw);
        if (failed) {
            // Most likely there is no descriptor to spare until a connection closes.
            std::cerr << "accept: " << failed.message() << '\n';
            co_await iso::async_sleep(100ms);
            continue;
        }

        // Left alone, the kernel would keep megabytes for a client that does not read.
        socket.set_option(asio::socket_base::send_buffer_size(32 * 1024), failed);
        socket.set_option(asio::ip::tcp::no_delay(true), failed);

        arrived guest{std::move(socket)};
        co_await room.async_send(iso::moved(guest));
    }
}

/// Serves the clients of `acceptor` until `stop`.
class server {
public:
    explicit server(iso::sockets::acceptor acceptor)
        : listener_(iso::spawn({.name = "listener"}, accept_guests, std::move(acceptor),
                               iso::send_port<arrived>(room_))) {}

    /// From the source down. The connections then write what they have, and end by themselves.
    asio::awaitable<void> stop() const {
        listener_.kill();
        co_await listener_.async_join();
        room_.stop();
        co_await room_.isolate().async_join();
    }

private:
    iso::actor_ref<chat_room> room_ = iso::spawn_actor<chat_room>({.name = "room", .capacity = 16});
    iso::isolate listener_;
};

// A client

struct client {
    asio::awaitable<void> say(std::string text) {
        co_await asio::async_write(socket, asio::buffer(text), asio::use_awaitable);
    }

    asio::awaitable<std::string> hear() {
        std::size_t const size = co_await asio::async_read_until(
            socket, asio::dynamic_buffer(input), "\r\n", iso::with_timeout(20s));
        std::string text = input.substr(0, size - 2);
        input.erase(0, size);
        co_return text;
    }

    iso::sockets::socket socket;
    std::string input;
};

}  // namespace chat
