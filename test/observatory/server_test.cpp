#include "blockade.hpp"
#include "harness.hpp"
#include "scale.hpp"

#include <isolates/observatory.hpp>
#include <isolates/testing.hpp>
#include <isolates/transport.hpp>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/asio/write.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <future>
#include <map>
#include <optional>

using namespace harness;
namespace json = boost::json;
using asio::ip::tcp;

namespace {

struct total {
    using reply_type = int;
};

struct crash {
    std::string why;
};

struct worker {
    using messages = iso::messages<total, crash, block>;

    int operator()(total) const { return 0; }
    void operator()(crash told) const { throw std::runtime_error(told.why); }
    void operator()(block message) const { message.wait(); }
};

struct relay {
    using reply_type = int;
};

/// Its coroutine handler keeps the thread for a while after it has been suspended.
struct middleman {
    struct open {};

    using messages = iso::messages<total, relay>;
    using states = iso::states<open>;

    int operator()(total) const { return 0; }

    asio::awaitable<int> operator()(relay) const {
        int const answer = co_await behind.async_request(total{});
        auto const end = std::chrono::steady_clock::now() + 2ms;
        while (std::chrono::steady_clock::now() < end) {
        }
        co_return answer;
    }

    iso::actor_ref<worker> behind;
};

struct reply {
    int status = 0;
    std::string body;
    std::string head;
};

/// Speaks to an observatory on the loopback, with a connection for each request.
class client {
public:
    explicit client(iso::observatory const& asked) : token(asked.token()) {
        std::string const url = asked.url();
        REQUIRE(url.starts_with("http://127.0.0."));
        std::size_t const begin = url.find("127"), colon = url.rfind(':');
        address = asio::ip::make_address(url.substr(begin, colon - begin));
        port = static_cast<std::uint16_t>(std::stoi(url.substr(colon + 1)));
    }

    tcp::socket connect() {
        tcp::socket socket(context_);
        socket.connect({address, port});
        return socket;
    }

    reply send(std::string const& request) {
        tcp::socket socket = connect();
        asio::write(socket, asio::buffer(request));
        std::string text;
        error_code ended;
        asio::read(socket, asio::dynamic_buffer(text), ended);
        REQUIRE(text.starts_with("HTTP/1.1 "));
        std::size_t const body = text.find("\r\n\r\n") + 4;
        return {std::stoi(text.substr(9)), text.substr(body), text.substr(0, body)};
    }

    reply ask(std::string const& line, std::string const& headers) {
        return send(line + " HTTP/1.1\r\nConnection: close\r\n" + headers + "\r\n");
    }

    reply ask(std::string const& line) { return ask(line, "Host: localhost\r\n" + bearer()); }

    json::object get(std::string const& target) {
        reply const given = ask("GET " + target);
        REQUIRE(given.status == 200);
        return json::parse(given.body).as_object();
    }

    /// Asks on a connection that stays open, and returns the status.
    int ask_on(tcp::socket& socket) const {
        std::string text = "HEAD / HTTP/1.1\r\nHost: localhost\r\n" + bearer() + "\r\n";
        asio::write(socket, asio::buffer(text));
        text.clear();
        asio::read_until(socket, asio::dynamic_buffer(text), "\r\n\r\n");
        return std::stoi(text.substr(9));
    }

    std::string bearer() const { return "Authorization: Bearer " + token + "\r\n"; }

    std::string token;
    asio::ip::address address;
    std::uint16_t port = 0;

private:
    asio::io_context context_;
};

std::string order(char const* verb, iso::isolate const& target) {
    return std::string("POST /api/") + verb + "?id=" + std::to_string(target.id());
}

/// Once `target` has served the control that was sent to it so far.
std::uint64_t pauses_of(iso::runtime& rt, iso::isolate const& target) {
    rt.run(served, target);
    return rt.inspect({.id = target.id()}).isolates.at(0).pauses;
}

std::size_t count_of(std::string const& text, std::string const& part) {
    std::size_t count = 0;
    for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) {
        ++count;
    }
    return count;
}

/// This process's sockets whose own end is at `port`.
std::vector<int> sockets_at(std::uint16_t port) {
    std::vector<int> found;
    for (auto const& each : std::filesystem::directory_iterator("/proc/self/fd")) {
        int const number = std::stoi(each.path().filename());
        tcp::endpoint own;
        auto length = static_cast<socklen_t>(own.capacity());
        if (::getsockname(number, own.data(), &length) == 0 && own.data()->sa_family == AF_INET &&
            own.port() == port) {
            found.push_back(number);
        }
    }
    return found;
}

bool is_closed_by_peer(tcp::socket& socket) {
    char unsent = 0;
    error_code ended;
    socket.read_some(asio::buffer(&unsent, 1), ended);
    return ended.failed();
}

}  // namespace

TEST_CASE_FIXTURE(world, "a wrong token, host or origin is refused, and nothing changes") {
    auto const target = rt.spawn_actor<worker>();
    iso::observatory const observatory{rt, {.allow_control = true, .hosts = {"app.test"}}};
    client web(observatory);
    std::string const host = "Host: localhost:7\r\n";
    std::string wrong = "token=" + web.token;
    std::string const too_long = wrong + web.token;
    wrong.back() = 'x';

    for (std::string const& line :
         {std::string("GET /?"), std::string("GET /metrics?"), std::string("GET /trace?"),
          std::string("GET /api/state?"), order("kill", target.isolate()) + '&'}) {
        CAPTURE(line);
        CHECK(web.ask(line, host).status == 401);
        CHECK(web.ask(line + wrong, host).status == 401);
        CHECK(web.ask(line + too_long, host).status == 401);
        CHECK(web.ask(line, host + "Authorization: Bearer \r\n").status == 401);
        CHECK(web.ask(line, web.bearer()).status == 403);
        CHECK(web.ask(line, web.bearer() + "Host: localhost.other.test\r\n").status == 403);
        CHECK(web.ask(line, web.bearer() + host + "Origin: http://localhost:8\r\n").status == 403);
        CHECK(web.ask(line, web.bearer() + host + "Origin: null\r\n").status == 403);
    }
    CHECK(target.blocking_request(total{}) == 0);

    CHECK(web.ask("GET /?token=" + web.token, host).status == 200);
    CHECK(web.ask("GET /", web.bearer() + host + "Origin: http://localhost:7\r\n").status == 200);
    CHECK(web.ask("GET /", web.bearer() + "Host: App.test\r\n").status == 200);
    CHECK(web.ask("GET /", web.bearer() + "Host: [::1]:7\r\n").status == 200);
    CHECK(iso::observatory(rt).token() != web.token);
}

TEST_CASE_FIXTURE(world, "addresses, hosts and the token's scheme are taken in their usual forms") {
    iso::observatory const observatory{
        rt, {.listen = "localhost:0", .hosts = {"app.test:8080", "[fd00::1]", "fd00::2"}}};
    client web(observatory);

    for (std::string const host : {"app.test:8080", "app.test", "[fd00::1]:7", "[fd00::2]"}) {
        CHECK(web.ask("GET /", web.bearer() + "Host: " + host + "\r\n").status == 200);
    }
    std::string const scheme = "Host: localhost\r\nAuthorization: ";
    CHECK(web.ask("GET /", scheme + "bearer " + web.token + "\r\n").status == 200);
    CHECK(web.ask("GET /", scheme + "Digest " + web.token + "\r\n").status == 401);
}

TEST_CASE_FIXTURE(world, "a socket of IPv6 knows its own address of IPv4") {
    std::optional<iso::observatory> observatory;
    try {
        observatory.emplace(rt, iso::observatory_options{.listen = "[::ffff:127.0.0.2]:0"});
    } catch (boost::system::system_error const& failed) {
        MESSAGE("this system has no such sockets: " << std::string(failed.what()));
        return;
    }
    client web(*observatory);
    CHECK(web.ask("GET /", web.bearer() + "Host: 127.0.0.2\r\n").status == 200);
    CHECK(web.ask("GET /", web.bearer() + "Host: 127.0.0.3\r\n").status == 403);
}

TEST_CASE_FIXTURE(world, "links and listeners are shown as such, and take no control") {
    iso::observatory const observatory{rt, {.allow_control = true}};
    client web(observatory);
    iso::node_options const options{.name = "a", .key = "a key for tests, and for nothing else"};
    iso::node server{rt, options};
    iso::node caller{rt, {.name = "b", .key = options.key}};
    std::string const url = server.async_listen("tls://127.0.0.1:0", asio::use_future).get();
    iso::link const link = caller.async_connect(url, asio::use_future).get();

    iso::inspection const seen = rt.inspect({.patience = 1min});
    CHECK(std::ranges::count(seen.isolates, "listener", &iso::isolate_info::type) == 1);
    CHECK(std::ranges::count(seen.isolates, "link", &iso::isolate_info::type) == 2);
    for (iso::isolate_info const& each : seen.isolates) {
        CHECK(each.is_internal);
        CHECK(std::ranges::count(each.held_by, "pending Asio work") == 0);
        for (std::string const verb : {"pause", "resume", "kill"}) {
            CHECK(web.ask("POST /api/" + verb + "?id=" + std::to_string(each.id)).status == 403);
        }
    }
    CHECK(web.get("/api/state").at("isolates").at(0).at("is_internal") == true);
}

TEST_CASE_FIXTURE(world, "control is refused unless it is allowed") {
    auto const target = rt.spawn_actor<worker>();
    iso::observatory const observatory{rt};
    client web(observatory);

    for (char const* verb : {"pause", "resume", "kill"}) {
        CHECK(web.ask(order(verb, target.isolate())).status == 403);
    }
    CHECK(pauses_of(rt, target.isolate()) == 0);
    CHECK(target.blocking_request(total{}) == 0);
    CHECK(web.get("/api/state").at("allow_control") == false);
}

TEST_CASE_FIXTURE(world, "control pauses, resumes and kills, and leaves the program's pauses") {
    iso::isolate const target = rt.spawn(stay_alive);
    std::optional<iso::observatory> observatory;
    client web(observatory.emplace(rt, iso::observatory_options{.allow_control = true}));
    iso::capability const own = target.pause();

    CHECK(web.ask(order("pause", target)).status == 202);
    CHECK(web.ask(order("pause", target)).status == 202);
    CHECK(pauses_of(rt, target) == 2);
    CHECK(web.ask(order("resume", target)).status == 202);
    CHECK(pauses_of(rt, target) == 1);
    target.resume(own);

    SUBCASE("a kill ends the isolate") {
        CHECK(web.ask("GET /api/kill?id=" + std::to_string(target.id())).status == 405);
        CHECK(web.ask(order("kill", target)).status == 202);
        rt.join();
        CHECK(web.ask(order("kill", target)).status == 404);
    }
    SUBCASE("its pauses end with the observatory") {
        CHECK(web.ask(order("pause", target)).status == 202);
        observatory.reset();
        CHECK(pauses_of(rt, target) == 0);
    }
}

TEST_CASE_FIXTURE(world, "malformed requests are refused, and the server goes on") {
    iso::observatory const observatory{rt, {.allow_control = true}};
    client web(observatory);
    tcp::socket const silent = web.connect();

    for (char const* line :
         {"GET /api/state?sort=size", "GET /api/state?limit=1001", "GET /api/state?offset=-1",
          "GET /api/state?search=%4", "GET /api/state?search=%zz", "GET /trace?seconds=nan",
          "GET /trace?seconds=61", "POST /api/kill", "POST /api/kill?id=one"}) {
        CAPTURE(line);
        CHECK(web.ask(line).status == 400);
    }
    CHECK(web.send("no HTTP at all\r\n\r\n").status == 400);
    CHECK(web.ask("GET /elsewhere").status == 404);
    CHECK(web.ask("DELETE /").status == 405);
    CHECK(web.ask("GET /metrics").status == 200);
}

TEST_CASE_FIXTURE(world, "a program that the process starts inherits none of the sockets") {
    iso::observatory const observatory{rt};
    client web(observatory);
    tcp::socket open = web.connect();
    REQUIRE(web.ask_on(open) == 200);

    std::vector<int> const sockets = sockets_at(web.port);
    CHECK(sockets.size() == 2);
    for (int const each : sockets) {
        CHECK(::fcntl(each, F_GETFD) == FD_CLOEXEC);
    }
}

TEST_CASE_FIXTURE(world, "idle connections make way, and displace none that has the token") {
    iso::observatory const observatory{rt};
    client web(observatory);
    tcp::socket scraper = web.connect();
    REQUIRE(web.ask_on(scraper) == 200);
    std::vector<tcp::socket> idle;

    SUBCASE("without the token") {
        for (int i = 0; i < 100; ++i) {
            asio::write(idle.emplace_back(web.connect()),
                        asio::buffer("GET /", i % 2 == 0 ? 0 : 5));
        }
    }
    SUBCASE("with the token") {
        for (int i = 0; i < 100; ++i) {
            REQUIRE(web.ask_on(idle.emplace_back(web.connect())) == 200);
            REQUIRE(web.ask_on(scraper) == 200);
        }
    }
    CHECK(web.ask("GET /metrics").status == 200);
    CHECK(web.ask_on(scraper) == 200);
    CHECK(is_closed_by_peer(idle.at(0)));
    CHECK(is_closed_by_peer(idle.at(1)));
    CHECK(sockets_at(web.port).size() <= 66);
}

TEST_CASE_FIXTURE(world, "HEAD gets the headers of GET, and never a body") {
    iso::observatory const observatory{rt, {.allow_control = true}};
    client web(observatory);
    CHECK(web.ask("HEAD /").head == web.ask("GET /").head);

    for (auto const& [target, status] : {std::pair("/", 200),
                                         {"/metrics", 200},
                                         {"/api/state", 200},
                                         {"/api/state?sort=x", 400},
                                         {"/elsewhere", 404},
                                         {"/trace", 405},
                                         {"/api/kill?id=1", 405}}) {
        reply const given = web.ask(std::string("HEAD ") + target);
        CHECK(given.status == status);
        CHECK(given.body == "");
    }
    CHECK(web.ask("HEAD /", "Host: localhost\r\n").body == "");
}

TEST_CASE_FIXTURE(world, "an answer names the isolates that it mentions and does not list") {
    iso::observatory const observatory{rt};
    client web(observatory);
    auto const slow = rt.spawn_actor<worker>({.name = "slow"});
    iso::capability const pause = slow.isolate().pause();
    iso::isolate const caller = rt.spawn(
        [](iso::actor_ref<worker> asked) -> coroutine { co_await asked.async_request(total{}); },
        slow);

    std::string const target = "/api/state?limit=0&detail=" + std::to_string(caller.id());
    while (web.get(target).at("detail").at(0).at("waits_for").as_array().empty()) {
    }
    CHECK(web.get(target).at("names").at(std::to_string(slow.isolate().id())) == "slow");
    CHECK(web.get("/api/state").at("names").as_object().empty());
    slow.isolate().resume(pause);
}

TEST_CASE_FIXTURE(world, "a detail has an actor's state, and its counts and times by message") {
    iso::observatory const observatory{rt};
    client web(observatory);
    auto const watched = rt.spawn_actor<middleman>({}, rt.spawn_actor<worker>());
    std::string const target = "/api/state?detail=" + std::to_string(watched.isolate().id());

    watched.blocking_request(total{});  // Nobody is looking yet.
    CHECK(web.get("/api/state").at("profile").is_null());
    CHECK(web.get(target).at("detail").at(0).at("actor_state") == "middleman::open");

    // The requests pile up behind a suspended handler. A trace meanwhile makes no difference.
    iso::trace_recorder recorder(rt);
    std::vector<std::future<int>> answers;
    for (int i = 0; i < 5; ++i) {
        answers.push_back(watched.async_request(relay{}, asio::use_future));
        answers.push_back(watched.async_request(total{}, asio::use_future));
        answers.push_back(watched.async_request(total{}, asio::use_future));
    }
    answers.back().wait();
    rt.run(served, watched.isolate());
    CHECK(std::ranges::any_of(recorder.stop().events, &iso::recorded_event::has_ended));

    json::object const state = web.get(target);
    std::map<std::string, json::value> by_type;
    for (json::value const& each : state.at("profile").at("by_type").as_array()) {
        by_type[each.at("type").as_string().c_str()] = each;
    }
    CHECK(by_type.at("total").at("handled") == 10);
    CHECK(by_type.at("relay").at("handled") == 5);
    CHECK(by_type.at("relay").at("busy").as_double() >= 0.010);
    CHECK(by_type.at("relay").at("longest").as_double() >= 0.002);
}

TEST_CASE_FIXTURE(world, "a search ignores case in any script, and takes an id with a #") {
    std::vector<iso::actor_ref<worker>> named;
    for (char const* name : {"Überweisung", "ΟΔΟΣ", "Платёж", "Łódź", "İzmir", "\xff\xc3"}) {
        named.push_back(rt.spawn_actor<worker>({.name = name}));
    }
    auto const found = [&](std::string const& search) {
        iso::inspection const seen = rt.inspect({.search = search});
        return seen.matching == 1 ? seen.isolates.at(0).name : std::to_string(seen.matching);
    };

    CHECK(found("über") == "Überweisung");
    CHECK(found("ÜBERWEISUNG") == "Überweisung");
    CHECK(found("οδος") == "ΟΔΟΣ");
    CHECK(found("пЛАТЁЖ") == "Платёж");
    CHECK(found("łÓDŹ") == "Łódź");
    CHECK(found("izmir") == "İzmir");
    CHECK(found("\xff") == "\xff\xc3");
    CHECK(found("öber") == "0");
    CHECK(found('#' + std::to_string(named.at(2).isolate().id())) == "Платёж");
    CHECK(found("#") == "0");
}

TEST_CASE_FIXTURE(world, "an observatory refuses bad options, a port in use and a simulation") {
    for (char const* listen : {"", "127.0.0.1", "app.test:0", "127.0.0.1:65536"}) {
        CHECK_THROWS_AS(iso::observatory(rt, {.listen = listen}), iso::usage_error);
    }
    for (char const* host : {"", ":80", "http://app.test", "*.test", "a.test,b.test"}) {
        CHECK_THROWS_AS(iso::observatory(rt, {.hosts = {host}}), iso::usage_error);
    }
    CHECK_THROWS_AS(iso::observatory(rt, {.token = "short"}), iso::usage_error);
    CHECK_THROWS_AS(iso::observatory(rt, {.token = "long enough, but with spaces"}),
                    iso::usage_error);
    CHECK_THROWS_AS(iso::observatory(), iso::usage_error);

    iso::observatory const first{rt,
                                 {.listen = " LocalHost:0\n", .token = "a-token-that-lasts\r\n"}};
    std::string const taken = "127.0.0.1:" + std::to_string(client(first).port);
    CHECK(first.url("/metrics") == "http://" + taken + "/metrics?token=a-token-that-lasts");
    CHECK_THROWS_AS(iso::observatory(rt, {.listen = taken}), boost::system::system_error);

    iso::testing::simulation sim;
    CHECK_THROWS_AS(iso::observatory{sim}, iso::usage_error);
}

TEST_CASE("an observatory answers while every worker is stuck, and shows who is") {
    iso::runtime rt{{.threads = 1, .max_threads = 1}};
    iso::observatory const observatory{rt, {.stuck_after = 10ms}};
    client web(observatory);
    auto const culprit = rt.spawn_actor<worker>({.name = "culprit"});
    blockade const blocked(culprit);

    json::array stuck;
    while (stuck.empty()) {
        stuck = web.get("/api/state").at("stuck").as_array();
    }
    CHECK(stuck.at(0).at("name") == "culprit");
    CHECK(count_of(web.ask("GET /metrics").body, "isolates_live{state=\"stuck\"} 1\n") == 1);
    CHECK(web.ask("GET /").status == 200);
}

TEST_CASE("an observatory keeps no runtime from ending, and may outlive it") {
    std::optional<iso::observatory> observatory;
    iso::run([&] { observatory.emplace(); });

    client web(*observatory);
    CHECK(web.get("/api/state").at("totals").at("spawned") == 1);
    CHECK(web.get("/trace?seconds=0").at("traceEvents").is_array());

    // It is destroyed inside an isolate, with a request under way.
    tcp::socket tracing = web.connect();
    asio::write(tracing, asio::buffer("GET /trace?seconds=60 HTTP/1.1\r\nHost: localhost\r\n" +
                                      web.bearer() + "\r\n"));
    tcp::socket const silent = web.connect();
    CHECK(web.ask("GET /metrics").status == 200);
    iso::run([&] { observatory.reset(); });

    char unsent = 0;
    CHECK_THROWS(tracing.read_some(asio::buffer(&unsent, 1)));
}

TEST_CASE("users' text stays text, and answers stay bounded") {
    std::string const name = "<b>\"x\"\\\n\xff" + std::string(300, 'y');
    std::string const shown = R"(<b>"x"\\x0a\xffyyy)";

    iso::runtime rt{{.on_diagnostic = [](iso::diagnostic const&) {}}};
    iso::observatory const observatory{rt};
    client web(observatory);
    iso::group const all{{.name = name}};
    iso::trace_recorder recorder(rt, {.limit = 100});

    rt.spawn_actor<worker>({.name = name}).send(crash{name});
    rt.join();
    std::vector<iso::actor_ref<worker>> crowd(static_cast<std::size_t>(faults::scaled(100'000)));
    std::ranges::generate(crowd,
                          [&] { return rt.spawn_actor<worker>({.name = name, .group = all}); });

    json::object const state = web.get("/api/state?search=%3CB%3E%22x");
    CHECK(state.at("matching") == crowd.size());
    CHECK(state.at("isolates").at(0).at("name").as_string().starts_with(shown));
    CHECK(state.at("isolates").at(0).at("group").as_string().starts_with(shown));
    CHECK(state.at("errors").at(0).at("what").as_string().starts_with(shown));
    CHECK(serialize(state).size() < 50'000);

    std::string const metrics = iso::to_prometheus(rt);
    CHECK(count_of(metrics, R"(name="<b>\"x\"\\\\x0a\\xffyyy)") >= 20 * 8);
    CHECK(count_of(metrics, "\nisolates_") <= 660);
    CHECK(count_of(metrics, "\n") == count_of(metrics, "\nisolates_") + count_of(metrics, "# "));

    for (int i = 0; i < 100; ++i) {
        crowd.front().blocking_request(total{});
    }
    json::value const trace = json::parse(iso::to_perfetto(recorder.stop()));
    CHECK(trace.at("traceEvents").at(2).at("args").at("name").as_string().starts_with(shown));
    CHECK(trace.at("otherData").at("truncated") == true);
}

TEST_CASE("a simulation's trace has an arrow from inside each sender's slice to the receipt") {
    iso::testing::simulation sim{{.seed = 77'777}};
    iso::trace_recorder recorder(sim);
    sim.run([]() -> coroutine {
        auto const asked = iso::spawn_actor<worker>();
        co_await asked.async_request(total{});
    });
    json::value const trace = json::parse(iso::to_perfetto(recorder.stop()));
    json::array const& events = trace.at("traceEvents").as_array();

    auto const slice_at = [&](json::value const& point) {
        auto const around = std::ranges::find_if(events, [&](json::value const& each) {
            return each.at("ph") == "X" && each.at("tid") == point.at("tid") &&
                   each.at("ts").as_double() <= point.at("ts").as_double() &&
                   point.at("ts").as_double() <
                       each.at("ts").as_double() + each.at("dur").as_double();
        });
        REQUIRE(around != events.end());
        return serialize(point.at("id")) + ':' + around->at("name").as_string().c_str();
    };
    journal arrows;
    for (json::value const& each : events) {
        if (each.at("ph") == "s" || each.at("ph") == "f") {
            arrows.add(slice_at(each));
        }
    }
    CHECK(arrows.text() == "1:start 1:total 2:total 2:reply int");
}

TEST_CASE_FIXTURE(world, "a trace ends when its client has left") {
    iso::observatory const observatory{rt};
    client web(observatory);
    std::string const request =
        "GET /trace?seconds=60 HTTP/1.1\r\nHost: localhost\r\n" + web.bearer() + "\r\n";

    // The short one may get in first, and the long one is then refused.
    std::optional<tcp::socket> tracing;
    do {
        asio::write(tracing.emplace(web.connect()), asio::buffer(request));
    } while (web.ask("GET /trace?seconds=0").status != 409);

    tracing.reset();
    auto const deadline = std::chrono::steady_clock::now() + 30s;
    while (web.ask("GET /trace?seconds=0").status != 200) {
        REQUIRE(std::chrono::steady_clock::now() < deadline);
    }
}

TEST_CASE_FIXTURE(world, "a trace is refused while another is being recorded") {
    iso::observatory const observatory{rt};
    client web(observatory);
    iso::trace_recorder recorder(rt);
    CHECK(web.ask("GET /trace?seconds=0").status == 409);
    static_cast<void>(recorder.stop());
    CHECK(web.ask("GET /trace?seconds=0").status == 200);
}
