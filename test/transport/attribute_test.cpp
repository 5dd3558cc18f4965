// What a message takes across a link besides its content: a request's id and its urgency.

#include "frames.hpp"
#include "support.hpp"

#include <isolates/testing.hpp>
#include <isolates/transport/testing/network.hpp>

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>

#include <unistd.h>

#include <string>
#include <tuple>

namespace attribute_test {

using namespace harness;
using namespace iso::testing;

using iso::error;
using unix_socket = asio::local::stream_protocol::socket;

struct identify {
    static constexpr std::string_view wire_name = "test.identify";
    using reply_type = std::string;
};

struct bundle {
    static constexpr std::string_view wire_name = "test.bundle";

    iso::request<identify> first;
    iso::request<identify> second;
};

struct hand_out {
    static constexpr std::string_view wire_name = "test.hand_out";
    using reply_type = iso::request<identify>;
};

struct clerk {
    using messages = iso::messages<identify, doubling, numbered>;

    void operator()(iso::request<identify> asked) const {
        asked.reply(std::string(asked.id().view()));
    }

    long operator()(doubling asked) const {
        log.add("d" + std::to_string(asked.number));
        return 2 * asked.number;
    }

    void operator()(numbered const& next) const { log.add(std::to_string(next.number)); }

    journal log;
};

/// A node that listens under its name.
struct host : iso::node {
    host(simulation& given, std::string const& name)
        : iso::node(given, {.name = name, .key = test_key}), sim(given) {
        async_listen("tls://" + name + ":1", sim.use_pending()).get();
    }

    iso::link call(host const& other) {
        return async_connect("tls://" + other.name() + ":1", sim.use_pending()).get();
    }

    simulation& sim;
};

/// The client reaches the server's clerk directly, and through a relay.
struct three_nodes {
    using clerk_port = iso::send_port<identify, doubling, numbered>;

    three_nodes() {
        server.publish("clerk", actor);
        relay.publish("clerk", find_clerk(from_relay));
    }

    clerk_port find_clerk(iso::link const& through) {
        return through.async_lookup<identify, doubling, numbered>("clerk", sim.use_pending()).get();
    }

    simulation sim;
    network net{sim};
    journal log;
    iso::actor_ref<clerk> actor = sim.spawn_actor<clerk>({.capacity = 3}, log);
    host server{sim, "server"};
    host relay{sim, "relay"};
    host client{sim, "client"};
    iso::link from_relay = relay.call(server);
    iso::link to_server = client.call(server);
    iso::link to_relay = client.call(relay);
};

TEST_CASE_FIXTURE(three_nodes, "a request's id crosses links, and no other request gets it") {
    for (clerk_port const& port : {find_clerk(to_server), find_clerk(to_relay)}) {
        std::string const longest(iso::request_id::max_size, '\xff');
        for (std::string const id : {"", "a", "a", "", "", "b", longest.c_str()}) {
            CHECK(port.blocking_request(identify{}, {.id = id}) == id);
        }
        CHECK(port.async_request(doubling{1}, {.id = "a"}, sim.use_pending()).error() ==
              error::id_refused);
    }
    CHECK(log.text() == "");

    auto const wrong = to_server.named_port<tally>("clerk");
    CHECK(wrong.async_request(tally{}, {.id = "a"}, sim.use_pending()).error() ==
          error::unknown_message);
}

TEST_CASE_FIXTURE(three_nodes, "requests inside a message keep their ids, and a reply takes none") {
    probe<identify, hand_out> near{sim};
    probe<bundle> far{sim};
    client.publish("near", near.sender());
    server.publish("far", far.sender());
    auto const make_request = [&](iso::request_id const& id) {
        near.sender().async_request(identify{}, {.id = id}, [](error_code, std::string const&) {});
        return near.expect<identify>();
    };

    to_server.named_port<bundle>("far").send(bundle{make_request({}), make_request("second")});
    auto const arrived = far.expect<bundle>();
    CHECK(arrived.first.id().empty());
    CHECK(arrived.second.id() == "second");

    auto handed = server.call(client).named_port<hand_out>("near").async_request(hand_out{},
                                                                                 sim.use_pending());
    auto asked = near.expect<hand_out>();
    asked.reply(make_request("lost"));
    CHECK(handed.error() == error::not_serializable);
}

/// A node, and a peer whose frames the test writes by hand.
struct mock_peer {
    mock_peer() {
        node.publish("clerk", rt.spawn_actor<clerk>(log));
        node.async_listen("unix://" + path, asio::use_future).get();
        socket.connect(path);
        write(frames::hello());
    }

    void write(std::string const& bytes) { asio::write(socket, asio::buffer(bytes)); }

    /// The kind and the body of the next reply or failure; zero at the end of the stream.
    std::pair<int, std::string> next_answer() {
        for (;;) {
            std::array<std::uint8_t, 4> header{};
            error_code end;
            if (asio::read(socket, asio::buffer(header), end) != header.size()) {
                return {};
            }
            std::string body(header[1] + 256U * header[2], '\0');
            asio::read(socket, asio::buffer(body));
            if (header[0] == 35 || header[0] == 36) {
                return {header[0], body};
            }
        }
    }

    /// Sends a `doubling` of 21.
    void ask(int call, std::string const& attributes) {
        std::string const payload = frames::values(std::tuple(1, doubling{21}));
        write(frames::frame(33, frames::little_endian(payload.size(), 4) + payload +
                                    frames::values(1, 3, call, frames::id{}, std::string("clerk"),
                                                   doubling::wire_name) +
                                    attributes));
    }

    std::string const path = std::filesystem::temp_directory_path() /
                             ("isolates-attributes-" + std::to_string(::getpid()));
    journal log;
    asio::io_context context;
    unix_socket socket{context};
    iso::runtime rt{{.threads = 2,
                     .on_diagnostic = [](iso::diagnostic const&) {},
                     .on_dead_letter = [](iso::dead_letter const&) {}}};
    iso::node node{rt, {.name = "server"}};

    ~mock_peer() { socket.close(); }
};

TEST_CASE_FIXTURE(mock_peer, "an unknown attribute is skipped, unless it is required") {
    std::tuple const fields(std::string("any"), std::vector{1, 2});
    ask(1, frames::values(1'000, fields, 1'002, std::tuple()));
    CHECK(next_answer().first == 35);

    ask(2, frames::values(1'001, fields));
    CHECK(next_answer() == std::pair(36, frames::values(2, error_code(error::unknown_message))));
    CHECK(log.text() == "d21");
}

TEST_CASE_FIXTURE(mock_peer, "a malformed id ends the connection") {
    SUBCASE("too long") {
        ask(1, frames::values(3, std::tuple(1, std::string(129, 'x'))));
    }
    SUBCASE("of no caller") {
        ask(1, frames::values(3, std::tuple(2, std::string("x"))));
    }
    SUBCASE("cut off") {
        ask(1, frames::values(3));
    }
    while (next_answer().first != 0) {
    }
    CHECK(log.text() == "");
}

}  // namespace attribute_test
