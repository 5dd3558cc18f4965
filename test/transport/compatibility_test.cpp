// Promise: what 1.0.0 has stored opens, and its nodes talk to ours in both directions.
//
// release_1_0_0.hpp has what that release wrote for the code below, so change neither the samples
// nor the conversation. The skipped case at the end prints such a recording for the headers that it
// is compiled with.

#include "release_1_0_0.hpp"
#include "support.hpp"

#include <isolates/transport/wire.hpp>

#include <boost/algorithm/hex.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>

#include <poll.h>

#include <iostream>
#include <map>
#include <queue>
#include <sstream>
#include <unordered_map>

namespace compatibility_test {

using namespace harness;

namespace wire = iso::wire;
using unix_socket = asio::local::stream_protocol::socket;

// Recordings

/// Hexadecimal digits, where "78*500" stands for a run of one byte.
std::string to_text(std::string const& bytes) {
    std::string text;
    for (std::size_t at = 0, run = 0; at < bytes.size(); at += run) {
        run = std::min(bytes.find_first_not_of(bytes[at], at), bytes.size()) - at;
        run = run > 100 ? run : 1;
        std::string const digits = boost::algorithm::hex_lower(bytes.substr(at, 1));
        text += run == 1 ? digits : ' ' + digits + '*' + std::to_string(run) + ' ';
    }
    return text;
}

/// A label, which ends in a colon, and the bytes up to the next.
struct entry {
    std::string label;
    std::string bytes;
};

std::vector<entry> parse(char const* recording) {
    std::vector<entry> entries;
    std::istringstream words(recording);
    for (std::string word; words >> word;) {
        if (word.ends_with(':')) {
            entries.push_back({word.substr(0, word.size() - 1), {}});
        } else if (word.size() > 2 && word[2] == '*') {
            entries.back().bytes.append(std::stoul(word.substr(3)),
                                        boost::algorithm::unhex(word.substr(0, 2)).front());
        } else {
            entries.back().bytes += boost::algorithm::unhex(word);
        }
    }
    return entries;
}

// Stored messages. Those of unit/wire_test.cpp are 1.0.0's too.

struct leftovers {
    static constexpr std::string_view wire_name = "test.leftovers";

    std::unordered_map<std::string, float> table{};
    std::priority_queue<int> heap{};
    std::u32string wide{};
    std::unique_ptr<numbered> boxed{};
    std::chrono::weekday day{};
    error_code failure{};
    iso::send_port<long> no_port{};
    iso::isolate no_handle{};
};

template <class Visit>
void for_each_sample(Visit visit) {
    iso::value team = iso::value::map_of(
        {{"name", "core"}, {"scores", iso::value::list_of(-1, 2.5, true, nullptr)}});
    team.set("again", team["scores"]);
    team.set("self", team.root());
    visit("value", team);

    leftovers rest{.table = {{"pi", 3.25F}},
                   .wide = U"\U0001F600",
                   .boxed = std::make_unique<numbered>(numbered{300, "tea"}),
                   .day = std::chrono::Friday,
                   .failure = wire::error::too_deep};
    rest.heap.push(1);
    rest.heap.push(2);
    visit("leftovers", rest);

    visit("bool", true);
    visit("int16", std::int16_t{-300});
    visit("double", 0.1);
    visit("string", std::string("text"));
    visit("bytes", std::vector<std::byte>{std::byte{1}, std::byte{255}});
    visit("transferable_bytes", iso::transferable_bytes(std::string("moved")));
    visit("exit_notice", iso::exit_notice{7, iso::exit_reason::error, "thrown"});
    visit("error_notice", iso::error_notice{7, "thrown"});
}

template <class Message>
std::string encoded(Message const& message) {
    std::vector<std::byte> const bytes = wire::encode(message);
    return {reinterpret_cast<char const*>(bytes.data()), bytes.size()};
}

// The conversation

struct visit {
    static constexpr std::string_view wire_name = "test.visit";
    using reply_type = void;

    iso::send_port<doubling, iso::control_port> caller{};
};

struct echo {
    static constexpr std::string_view wire_name = "test.echo";
    using reply_type = iso::send_port<doubling>;

    iso::send_port<doubling> port{};
};

struct desk {
    using messages = iso::messages<numbered, tally, visit, echo>;

    void operator()(numbered const& next) {
        seen.last = next.number;
        seen.count += static_cast<long>(next.padding.size());
    }

    record operator()(tally) const { return seen; }

    coroutine operator()(visit asked) {
        seen.faults = co_await asked.caller.async_request(doubling{21});
        asked.caller.send(iso::this_isolate::handle().control_port());
    }

    iso::send_port<doubling> operator()(echo asked) const { return asked.port; }

    record seen;
};

iso::node_options options_of(std::string name) {
    return {.name = std::move(name), .heartbeat = 10s, .patience = 60s};
}

/// Each step waits for the last, so that the frames have one order.
coroutine converse(std::string url) {
    iso::node client(options_of("client"));
    iso::link const link = co_await client.async_connect(url);
    auto const port = co_await link.async_lookup<numbered, tally, visit, echo>("desk");

    port.send(numbered{1, "one"});
    port.send(numbered{2, std::string(70'000, 'x')});

    iso::receive_port<doubling, iso::control_port> inbox;
    visit const visiting{inbox.sender()};
    auto const answer = [&]() -> asio::awaitable<iso::control_port> {
        auto asked = std::get<0>(co_await inbox.async_receive());
        asked.reply(2 * asked.message().number);
        co_return std::get<1>(co_await inbox.async_receive());
    };
    iso::isolate const far(
        co_await (port.async_request(visiting, asio::use_awaitable) && answer()));

    iso::receive_port<int> pongs;
    far.ping(pongs.sender(), 1);
    co_await pongs.async_receive();

    echo const own{inbox.sender()};
    iso::send_port<doubling> const returned = co_await port.async_request(own);
    CHECK(returned == own.port);

    record const seen = co_await link.named_port<tally>("desk").async_request(tally{}, 60s);
    CHECK((seen.last == 2 && seen.count == 70'003 && seen.faults == 42));

    auto const nobody = link.named_port<tally>("nobody");
    auto const [failure, none] = co_await nobody.async_request(tally{}, no_throw);
    CHECK(failure == iso::error::unknown_name);

    co_await client.async_shutdown(60s);
}

/// Empty at the end of the stream.
std::string read_frame(unix_socket& from) {
    std::string frame(4, '\0');
    error_code end;
    if (asio::read(from, asio::buffer(frame), end) != frame.size()) {
        return {};
    }
    auto const byte = [&](std::size_t at) { return std::size_t{std::uint8_t(frame[at])}; };
    frame.resize(4 + (byte(1) | byte(2) << 8U | byte(3) << 16U));
    asio::read(from, asio::buffer(frame) + 4);
    return frame;
}

/// Heartbeats, credit, releases and closings come when a timer or a destructor says so.
bool has_no_fixed_place(std::string const& frame) {
    return !frame.empty() &&
           std::string_view("\x03\x04\x05\x25\x26").find(frame.front()) != std::string_view::npos;
}

/// Plays one end of a recording, and checks that the other end says just what 1.0.0 did.
class player {
public:
    void play(std::string_view own_part, unix_socket& peer) {
        for (entry const& next : parse(release_1_0_0::conversation)) {
            if (next.label == own_part) {
                asio::write(peer, asio::buffer(with_live_ids(next.bytes)));
            } else if (!has_no_fixed_place(next.bytes)) {
                expect(next.bytes, peer);
            }
        }
        peer.shutdown(unix_socket::shutdown_send);
        expect({}, peer);
    }

private:
    static constexpr std::string_view id_head = "\x6c\x10";
    static constexpr std::size_t id_size = id_head.size() + 16;

    template <class Visit>
    static void for_each_id(std::string const& frame, Visit visit) {
        for (auto at = frame.find(id_head); at != std::string::npos;
             at = frame.find(id_head, at + id_size)) {
            visit(at, frame.substr(at, id_size));
        }
    }

    std::string with_live_ids(std::string const& recorded) {
        std::string frame = recorded;
        // One that is not known yet is the player's own.
        for_each_id(recorded, [&](std::size_t at, std::string const& id) {
            frame.replace(at, id_size, live_ids_.try_emplace(id, id).first->second);
        });
        return frame;
    }

    void expect(std::string const& recorded, unix_socket& peer) {
        std::string live = read_frame(peer);
        while (has_no_fixed_place(live)) {
            live = read_frame(peer);
        }
        if (live.size() == recorded.size()) {
            for_each_id(recorded, [&](std::size_t at, std::string const& id) {
                live_ids_.try_emplace(id, live.substr(at, id_size));
            });
        }
        REQUIRE(to_text(live) == to_text(with_live_ids(recorded)));
    }

    std::map<std::string, std::string> live_ids_;  // By the recorded ones.
};

struct stage {
    stage() { std::filesystem::create_directories(folder); }

    ~stage() { std::filesystem::remove_all(folder); }

    unix_socket call_server() {
        server.emplace(rt, options_of("server"));
        server->publish("desk", rt.spawn_actor<desk>({.name = "desk", .capacity = 100}));
        server->async_listen("unix://" + folder + "/server", asio::use_future).get();
        unix_socket made(context);
        made.connect(folder + "/server");
        return made;
    }

    unix_socket await_client() {
        asio::local::stream_protocol::acceptor listening(context, folder + "/client");
        client = rt.spawn(converse, "unix://" + folder + "/client");
        return listening.accept();
    }

    std::string const folder = std::filesystem::temp_directory_path() /
                               ("isolates-recording-" + std::to_string(::getpid()));
    asio::io_context context;
    iso::runtime rt{{.threads = 2, .on_dead_letter = [](iso::dead_letter const&) {}}};
    std::optional<iso::node> server;
    iso::isolate client;
};

TEST_CASE("what 1.0.0 has stored opens whole, and is stored the same way") {
    std::vector<entry> const stored = parse(release_1_0_0::stored);
    auto next = stored.begin();
    for_each_sample([&]<class Message>(std::string const& label, Message const& sample) {
        CAPTURE(label);
        REQUIRE(next->label == label);
        std::string const& bytes = next++->bytes;

        Message const opened = wire::decode<Message>(std::as_bytes(std::span(bytes))).value();
        CHECK(to_text(encoded(opened)) == to_text(encoded(sample)));

        // The library appends fields to its notices, as any program may.
        if (!label.ends_with("_notice")) {
            CHECK(to_text(encoded(sample)) == to_text(bytes));
        }
    });
}

TEST_CASE_FIXTURE(stage, "a node answers a caller of 1.0.0 as that release did") {
    unix_socket to_server = call_server();
    player().play("client", to_server);
}

TEST_CASE_FIXTURE(stage, "a node calls one of 1.0.0 as that release did") {
    unix_socket to_client = await_client();
    player().play("server", to_client);
    to_client.close();
    CHECK(client.blocking_join().reason == iso::exit_reason::normal);
}

TEST_CASE_FIXTURE(stage, "make a recording" * doctest::skip()) {
    for_each_sample([](char const* label, auto const& sample) {
        std::cout << label << ": " << to_text(encoded(sample)) << '\n';
    });

    unix_socket ends[] = {await_client(), call_server()};
    pollfd inputs[] = {{ends[0].native_handle(), POLLIN, 0}, {ends[1].native_handle(), POLLIN, 0}};
    while (::poll(inputs, 2, -1) > 0) {
        std::size_t const from = inputs[0].revents != 0 ? 0 : 1;
        std::string const frame = read_frame(ends[from]);
        if (frame.empty()) {
            ends[1 - from].shutdown(unix_socket::shutdown_send);
            inputs[from].fd = -1;
            if (inputs[1 - from].fd == -1) {
                break;
            }
        } else {
            std::cout << (from == 0 ? "client: " : "server: ") << to_text(frame) << '\n';
            asio::write(ends[1 - from], asio::buffer(frame));
        }
    }
}

}  // namespace compatibility_test
