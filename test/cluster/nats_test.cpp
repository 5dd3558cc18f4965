// Clusters on real NATS servers. This program is also the node process that some of them start.

#include "../transport/mock_resolver.hpp"
#include "../transport/proxy.hpp"
#include "nats_process.hpp"
#include "scale.hpp"
#include "site.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <future>
#include <map>
#include <optional>
#include <thread>
#include <vector>

namespace nats_test {

using namespace harness;

namespace {

std::string const certificates = CERTIFICATES "/";

iso::certificates certificates_of(std::string const& name) {
    return {certificates + name + ".crt", certificates + name + ".key",
            certificates + "authority.crt"};
}

std::string text_of(std::string const& path) {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
}

struct proxy_url {
    using reply_type = std::string;
};

struct cut {
    using reply_type = void;
};

struct overheard {
    using reply_type = std::string;
};

struct proxy_actor {
    using messages = iso::messages<proxy_url, cut, overheard>;

    explicit proxy_actor(std::string const& target) : inside(target) {}

    std::string operator()(proxy_url) const { return inside.url().substr(std::strlen("tls://")); }
    void operator()(cut) { inside.cut(); }
    std::string operator()(overheard) const { return inside.overheard(); }

    proxy inside;
};

/// Asks each client for TLS, as a NATS server does, and then says nothing more.
class stalling_server {
public:
    using messages = iso::messages<proxy_url, overheard>;

    std::string operator()(proxy_url) {
        iso::launch([this] { return serve(); });
        return "127.0.0.1:" + std::to_string(door_.local_endpoint().port());
    }

    /// Is answered when a client has begun its handshake.
    void operator()(iso::request<overheard> asked) {
        has_heard_ ? asked.reply("") : void(waiting_ = std::move(asked));
    }

private:
    using tcp = asio::ip::tcp;

    coroutine serve() {
        std::string const greeting = "INFO {\"tls_required\":true,\"max_payload\":4096}\r\n";
        for (char first = 0;;) {
            tcp::socket accepted = co_await door_.async_accept(asio::deferred);
            tcp::socket& client = clients_.emplace_back(std::move(accepted));
            co_await asio::async_write(client, asio::buffer(greeting), no_throw);
            co_await client.async_read_some(asio::buffer(&first, 1), no_throw);
            has_heard_ = true;
            if (waiting_) {
                std::exchange(waiting_, std::nullopt)->reply("");
            }
        }
    }

    tcp::acceptor door_{iso::this_isolate::executor(), {asio::ip::address_v4::loopback(), 0}};
    std::deque<tcp::socket> clients_;
    std::optional<iso::request<overheard>> waiting_;
    bool has_heard_ = false;
};

/// Three servers that form one NATS cluster.
struct three_servers {
    three_servers() {
        std::string routes;
        for (reserved_port const& each : route_ports) {
            routes += "\"nats://" + each.place() + "\",";
        }
        for (reserved_port const& each : route_ports) {
            servers.emplace_back("cluster { name: test, listen: " + each.place() + ", routes: [" +
                                 routes + "] }");
        }
    }

    std::array<reserved_port, 3> route_ports;
    std::deque<nats_process> servers;
};

/// The child process. It is a member until it is stopped.
coroutine serve(iso::send_port<doubling> parent, std::string url, std::string name) {
    iso::node node(iso::node_options{.name = name, .key = test_key, .heartbeat = 500ms});
    node.publish("greeter", iso::spawn_actor<greeter>(name));
    co_await node.async_join_cluster(url);
    co_await parent.async_request(doubling{::getpid()});

    iso::receive_port<int> orders;
    node.publish("orders for " + name, orders.sender());
    node.publish("process " + std::to_string(::getpid()), orders.sender());
    co_await orders.async_receive();
    co_await node.async_shutdown(5s);
}

struct last_number {
    using reply_type = long;
};

/// Answers the test with the next number that it is sent.
struct mailbox {
    using messages = iso::messages<doubling, last_number>;

    long operator()(doubling given) {
        number = given.number;
        look();
        return 0;
    }

    void operator()(iso::request<last_number> asked) {
        waiting = std::move(asked);
        look();
    }

    void look() {
        if (waiting && number != 0) {
            std::exchange(waiting, std::nullopt)->reply(std::exchange(number, 0));
        }
    }

    long number = 0;
    std::optional<iso::request<last_number>> waiting;
};

struct node_process {
    node_process(site& parent, nats_process const& server, std::string const& name) {
        auto const ready = parent.rt.spawn_actor<mailbox>();
        parent.rt.run(
            [](iso::send_port<doubling> port, std::string url, std::string own) -> coroutine {
                iso::process_options const options{.entry = "serve"};
                co_await iso::async_spawn_process(options, port, url, own);
            },
            iso::send_port<doubling>(ready), server.url(), name);
        id = static_cast<pid_t>(ready.blocking_request(last_number{}));
        parent.await("process " + std::to_string(id));  // A predecessor may still have its name.
    }

    pid_t id = 0;
};

}  // namespace

TEST_CASE("nodes meet through NATS, which sees no message") {
    nats_process const server("max_payload: 4096");
    iso::runtime middle{logging_to({})};
    auto const tap = middle.spawn_actor<proxy_actor>(server.url());
    site a(named("a \"*\" >"), {tap.blocking_request(proxy_url{})});
    site b(named("b"), {server.url()});
    a.await("b");

    auto const [failure, port] =
        outcome_of<iso::send_port<numbered, tally>>(a.cluster.async_lookup<numbered, tally>("b"));
    REQUIRE_FALSE(failure);
    port.send(numbered{1, "a secret for b"});
    CHECK(port.blocking_request(tally{}).count == 1);

    std::string const heard = tap.blocking_request(overheard{});
    CHECK(heard.find("PUB isolates.default.all") != std::string::npos);
    CHECK(heard.find("a secret for b") == std::string::npos);
    CHECK(heard.find("test.numbered") == std::string::npos);
    CHECK(heard.find(test_key) == std::string::npos);

    SUBCASE("a message and a list of names are split at the server's limit") {
        port.send(numbered{2, std::string(3'000'000, 'x')});
        CHECK(port.blocking_request(tally{}).count == 2);

        for (int i = 100; i < 200; ++i) {
            b.node.publish(std::string(200, '*') + std::to_string(i), b.counter);
        }
        a.await(std::string(200, '*') + "199");
        CHECK(a.cluster.members().back().published.size() == 101);
    }
    SUBCASE("a node that shuts down has left, and is not lost") {
        b.rt.shutdown(30s);
        a.await("b", 0);
        CHECK(a.watch.blocking_request(departures{}) == std::pair(0L, 1L));
    }
    CHECK(a.log.text() == "");
}

TEST_CASE("cuts and restarts of the broker cause no duplicate, reordering or silent gap") {
    long const messages = faults::scaled(500'000, 25);
    long const cuts = faults::scaled(100);
    long const restarts = faults::scaled(5, 2);

    nats_process server;
    iso::runtime middle{logging_to({})};
    auto const tap = middle.spawn_actor<proxy_actor>(server.url());
    site a(named("a"), {tap.blocking_request(proxy_url{})});
    site b(named("b"), {server.url()});
    a.await("b");

    auto const port = a.cluster.named_port<numbered>("b");
    for (long i = 1; i <= messages; ++i) {
        while (port.try_send(numbered{i})) {
            a.reach("b");
        }
        bool const is_restart_due = i % (messages / restarts) == messages / cuts / 4;
        bool const is_cut_due = i % (messages / cuts) == messages / cuts / 2;
        if (is_restart_due) {
            server.kill();
            server.start();
        } else if (is_cut_due) {
            tap.blocking_request(cut{});
        }
        if (is_restart_due || is_cut_due) {
            port.send(numbered{++i});  // Into a connection that may not be known to be lost yet.
            a.reach("b");
        }
    }

    record const seen = a.reach("b");
    CHECK(seen.faults == 0);
    CHECK(seen.last == messages);
    CHECK(seen.disconnections >= cuts);
    MESSAGE(seen.count << " of " << messages << " arrived, with " << seen.disconnections
                       << " disconnections");
}

TEST_CASE("nodes fail over when one of three servers is lost") {
    three_servers three;
    nats_process& first = three.servers[0];
    site b(named("b", 3s), {three.servers[1].url() + ", " + three.servers[2].url()});
    site c(named("c", 3s), {three.servers[2].url()});

    // It knows the other two only from the first.
    site a(named("a", 3s), {first.url()});
    a.reach("b");
    a.reach("c");
    SUBCASE("killed") {
        first.kill();
    }
    SUBCASE("frozen") {
        first.freeze();
    }

    a.reach("b");
    a.reach("c");
    b.reach("a");
    CHECK(a.reports("the connection to the NATS server was lost"));
}

TEST_CASE("a lost connection leaves no descriptor behind") {
    nats_process const server;
    iso::runtime middle{logging_to({})};
    auto const tap = middle.spawn_actor<proxy_actor>(server.url());
    site a(named("a"), {tap.blocking_request(proxy_url{})});
    site const b(named("b"), {server.url()});
    a.reach("b");

    // The proxy has two for each connection, and closes them in its own time.
    constexpr long cuts = 8;
    auto const before = open_descriptors();
    for (long i = 0; i < cuts; ++i) {
        tap.blocking_request(cut{});
        a.reach("b");
    }
    CHECK(open_descriptors() - before < cuts / 2);
}

TEST_CASE("an account's limit on a message is kept, although it comes after the greeting") {
    nats_process const server(R"(accounts { shop {
        users: [{ user: ann, password: p }], limits { max_payload: 4096 }
    } })");
    site a(named("a"), {"ann:p@" + server.place()});
    site const b(named("b"), {"ann:p@" + server.place()});
    a.await("b");

    a.cluster.named_port<numbered>("b").send(numbered{1, std::string(100'000, 'x')});
    record const seen = a.reach("b");
    CHECK(seen.count == 1);
    CHECK(seen.disconnections == 0);
}

TEST_CASE("a server that stalls in the TLS handshake is passed over, and holds up no shutdown") {
    iso::certificates const own = certificates_of("alice");
    iso::runtime middle{logging_to({})};
    auto const stalling = middle.spawn_actor<stalling_server>();
    std::string const place = stalling.blocking_request(proxy_url{});
    iso::cluster_options where{.servers = place, .tls = {.authority = own.authority}};
    site a(named("a"));

    SUBCASE("alone") {
        CHECK(a.join(where) == iso::cluster_error::no_server);
    }
    SUBCASE("before a good one") {
        nats_process server("tls { cert_file: '" + own.certificate + "', key_file: '" +
                            own.private_key + "' }");
        server.kill();
        where.servers += ',' + server.place();
        where.waits_for_server = true;
        auto joined = a.node.async_join_cluster(where, asio::use_future);
        stalling.blocking_request(overheard{});
        server.start();
        CHECK(names_in(joined.get()) == "a");
    }
    SUBCASE("at a shutdown") {
        where.waits_for_server = true;
        a.node.async_join_cluster(where, asio::detached);
        stalling.blocking_request(overheard{});
        CHECK_FALSE(std::get<0>(outcome_of(a.node.async_shutdown(30s))));
    }
}

TEST_CASE("a server whose name is slow to look up holds up no other, and no shutdown") {
    nats_process server;
    std::string const port = server.place().substr(server.place().find(':'));
    slow_name slow;

    SUBCASE("another server") {
        site const a(named("a"), {slow.name + port + ", localhost" + port});
        site const b(named("b"), {server.url()});
        a.reach("b");
        server.kill();
        server.start();
        a.reach("b");
    }
    SUBCASE("a shutdown") {
        site a(named("a"));
        a.node.async_join_cluster(slow.name + port, asio::detached);
        slow.await_lookup();
        CHECK_FALSE(std::get<0>(outcome_of(a.node.async_shutdown(30s))));
    }
    SUBCASE("but it is waited for if it is the only one") {
        site a(named("a"));
        auto joined = a.node.async_join_cluster(slow.name + port, asio::use_future);
        slow.await_lookup();
        slow.answer();
        CHECK(names_in(joined.get()) == "a");
    }
}

TEST_CASE("under load, members leave and come back, and no request fails") {
    nats_process const server;
    auto const serving = [&](std::string const& name) {
        auto made = std::make_unique<site>(named(name));
        made->node.publish("greeter", made->rt.spawn_actor<greeter>(name));
        REQUIRE_FALSE(made->join({server.url()}));
        return made;
    };
    std::array servers{serving("a"), serving("b")};
    site const client(named("client"), {server.url()});
    client.await("greeter", 2);

    std::atomic<long> answers = 0;
    journal const failures;
    auto const ask = [&](std::stop_token const& stop, bool is_by_key) {
        for (long i = 0; !stop.stop_requested(); ++i) {
            auto const port =
                is_by_key ? client.cluster.named_port<who_is_there>("greeter", std::to_string(i))
                          : client.cluster.named_port<who_is_there>("greeter");
            error_code const failure =
                std::get<0>(outcome_of<std::string>(port.async_request(who_is_there{})));
            failure ? failures.add(failure.message()) : void(++answers);
        }
    };
    {
        std::array const load{std::jthread(ask, false), std::jthread(ask, false),
                              std::jthread(ask, true)};
        for (long round = 0; round < faults::scaled(200, 25); ++round) {
            std::unique_ptr<site>& next = servers.at(static_cast<std::size_t>(round % 2));
            std::string const name = next->node.name();
            if (round % 4 >= 2) {
                next->node.unpublish("greeter");
            }
            CHECK_FALSE(std::get<0>(outcome_of(next->node.async_shutdown(60s))));
            client.await("greeter", 1);
            next = serving(name);
            client.await("greeter", 2);
        }
    }
    CHECK(answers > 0);
    CHECK(failures.text() == "");
    CHECK(client.log.text() == "");
}

TEST_CASE("a node whose workers are all blocked stays a member") {
    nats_process const server;
    site a(named("a", 2s), {server.url()});
    site b(named("b", 2s), {server.url()});
    a.await("b");
    a.reach("b");

    std::promise<void> release;
    b.rt.spawn([](iso::shared<std::future<void>> const& gate) { gate->wait(); },
               iso::share(std::make_shared<std::future<void>>(release.get_future())));
    await_providers const until_lost{"b", 0};
    auto const [failure] = outcome_of(a.watch.async_request(until_lost, 3s));
    release.set_value();

    CHECK(failure == iso::error::timed_out);
    CHECK(a.reach("b").disconnections == 0);
}

TEST_CASE("members prove themselves by certificates") {
    nats_process const server;
    auto const certified = [](std::string const& name) {
        return iso::node_options{
            .name = name, .certificates = certificates_of(name), .patience = 20s};
    };
    site alice(certified("alice"), {server.url()});
    site const mallory(certified("mallory"), {server.url()});
    site const bob(certified("bob"), {server.url()});

    CHECK(alice.reach("bob").disconnections == 0);
    CHECK(names_in(alice.cluster) == "alice bob");
    CHECK(alice.reports("ignores a node that calls itself \"mallory\""));
}

TEST_CASE("credentials for the server are taken as NATS users write them") {
    site a(named("a"));

    SUBCASE("a user and a password") {
        nats_process const server(R"(authorization { user: ann, password: 'p@ss, "word"' })");
        CHECK(a.join({server.url()}) == iso::cluster_error::not_authorized);
        CHECK(a.join({"nats://ann:wrong@" + server.place()}) == iso::cluster_error::not_authorized);
        CHECK(a.log.text().find("wrong") == std::string::npos);
        CHECK_FALSE(a.join({"nats://ann:p@ss%2C%20%22word%22@" + server.place()}));
        CHECK_FALSE(
            a.join({.servers = server.url(), .user = "ann", .password = "p@ss, \"word\"\n"}));
    }
    SUBCASE("a token, and a server that is down") {
        nats_process const server("authorization { token: s3cret }");
        reserved_port const nobody;
        CHECK(a.join({nobody.place()}) == iso::cluster_error::no_server);
        CHECK_FALSE(a.join({nobody.place() + ",s3cret@" + server.place()}));
        CHECK_FALSE(a.join({.servers = server.url(), .token = "s3cret"}));
    }
    SUBCASE("an NKey") {
        std::string const key = "UBZ5KBVZYF3KB7UNSBQJOWYTFXXLXBVQEKR2ZO7DXB7EMPLBPS2TZGC2";
        nats_process const server("authorization { users: [{ nkey: " + key + " }] }");
        iso::cluster_options options{
            .servers = server.url(), .nkey = key, .nkey_seed_file = "none"};
        CHECK(a.join(options) == iso::cluster_error::bad_file);
        options.nkey_seed_file = SOURCE_FOLDER "/test_user.nk";
        CHECK_FALSE(a.join(options));
    }
    SUBCASE("a .creds file") {
        nats_process const server(text_of(SOURCE_FOLDER "/test_operator.conf"));
        std::string const good = text_of(SOURCE_FOLDER "/test_user.creds");
        std::string const file =
            std::filesystem::temp_directory_path() / ("isolates-" + server.place() + ".creds");
        auto const join_with = [&](std::string const& text) {
            std::ofstream(file) << text;
            return a.join({.servers = server.url(), .credentials_file = file});
        };
        std::size_t const seed = good.find("\nSU") + 1;
        std::string const without_seed = good.substr(0, seed);

        CHECK(a.join({server.url()}) == iso::cluster_error::not_authorized);
        CHECK(join_with(without_seed + text_of(SOURCE_FOLDER "/test_user.nk")) ==
              iso::cluster_error::not_authorized);
        CHECK(join_with(without_seed) == iso::cluster_error::bad_file);
        CHECK(join_with(without_seed + "SU" + std::string(56, 'A')) ==
              iso::cluster_error::bad_file);
        CHECK(join_with(good.substr(seed)) == iso::cluster_error::bad_file);
        CHECK(a.reports("has no valid JWT"));
        CHECK_FALSE(join_with(good));
        CHECK_FALSE(join_with(boost::replace_all_copy(good, "\n", "\r\n")));
        std::filesystem::remove(file);
    }
    SUBCASE("a signature that begins with a zero, as one in 256 does") {
        nats_process const server(text_of(SOURCE_FOLDER "/test_operator.conf"));
        auto const join_often = [&server](std::string const& name) {
            iso::cluster_options const where{.servers = server.url(),
                                             .name = name,
                                             .credentials_file = SOURCE_FOLDER "/test_user.creds"};
            for (long left = faults::scaled(100, 20); left > 0; --left) {
                CHECK_FALSE(site(named("b")).join(where));
            }
        };
        // A join mostly waits, so at full counts twenty go on at once.
        std::vector<std::jthread> joiners(static_cast<std::size_t>(faults::scaled(20, 20)));
        for (std::size_t i = 0; i < joiners.size(); ++i) {
            joiners[i] = std::jthread(join_often, "cluster" + std::to_string(i));
        }
    }
    SUBCASE("a secret in place of its file is not repeated") {
        reserved_port const nobody;
        std::string const seed = text_of(SOURCE_FOLDER "/test_user.nk").substr(0, 58);
        std::string const key = text_of(certificates + "bob.key");
        for (iso::cluster_options where :
             {iso::cluster_options{.credentials_file = text_of(SOURCE_FOLDER "/test_user.creds")},
              iso::cluster_options{.nkey = "U", .nkey_seed_file = seed},
              iso::cluster_options{.tls = {certificates + "bob.crt", key}}}) {
            where.servers = nobody.place();
            CHECK(a.join(where) == iso::cluster_error::bad_file);
        }
        iso::cluster_options const mixed_up{
            .servers = nobody.place(), .nkey = seed, .nkey_seed_file = "seed"};
        CHECK_THROWS_AS(std::ignore = a.join(mixed_up), iso::usage_error);
        CHECK(a.reports("must be its path"));
        for (std::string const& secret : {seed, key.substr(40, 20), std::string("eyJ")}) {
            CHECK(a.log.text().find(secret) == std::string::npos);
        }
    }
    SUBCASE("permissions") {
        nats_process const server(R"(authorization { users: [
            { user: ann, password: p, permissions: { publish: "isolates.shop.*", subscribe: "isolates.shop.*" } }
        ] })");
        std::string const url = "ann:p@" + server.place();
        CHECK(a.join({url}) == iso::cluster_error::not_permitted);
        CHECK_FALSE(a.join({.servers = url, .name = "shop"}));
    }
}

TEST_CASE("TLS to the server is verified, and never given up") {
    iso::certificates const own = certificates_of("alice");
    nats_process const plain;
    nats_process const server("tls { cert_file: '" + own.certificate + "', key_file: '" +
                              own.private_key + "', ca_file: '" + own.authority +
                              "', verify: true }");
    nats_process const misnamed("tls { cert_file: '" + certificates + "bob.crt', key_file: '" +
                                certificates + "bob.key' }");
    iso::certificates const client = certificates_of("bob");

    site a(named("a"));
    CHECK(a.join({"tls://" + plain.place()}) == iso::cluster_error::tls_failed);
    CHECK(a.join({server.url()}) == iso::cluster_error::tls_failed);
    CHECK(a.join({.servers = misnamed.url(), .tls = client}) == iso::cluster_error::tls_failed);
    CHECK(a.join({.servers = server.url(), .tls = {.authority = own.authority}}));
    CHECK(a.join({.servers = server.url(), .tls = {.authority = own.private_key}}) ==
          iso::cluster_error::bad_file);
    REQUIRE_FALSE(a.join({.servers = "tls://" + server.place(), .tls = client}));

    site const b(named("b"), {.servers = server.url(), .tls = client});
    a.await("b");
    a.cluster.named_port<numbered>("b").send(numbered{1, std::string(5'000'000, 'x')});
    CHECK(a.reach("b").count == 1);
}

TEST_CASE("a frozen node is lost, its requests fail, and it comes back" *
          doctest::test_suite("processes")) {
    nats_process const server;
    site a(named("a", 2s), {server.url()});
    node_process const frozen(a, server, "frozen");
    auto const port = a.cluster.named_port<who_is_there>("greeter");
    CHECK(a.insist(port, who_is_there{}) == "frozen");

    freeze_child(frozen.id);
    CHECK(std::get<0>(outcome_of<std::string>(port.async_request(who_is_there{}))) ==
          iso::error::disconnected);
    a.await("greeter", 0);
    CHECK(a.watch.blocking_request(departures{}) == std::pair(1L, 0L));

    ::kill(frozen.id, SIGCONT);
    a.await("greeter");
    CHECK(a.insist(port, who_is_there{}) == "frozen");
}

TEST_CASE("under a rolling restart of 20 nodes, every request gets its reply or an error" *
          doctest::test_suite("processes")) {
    constexpr long size = 20;
    nats_process const server;
    site client(named("client", 5s), {server.url()});
    auto const name_of_node = [](long number) { return "node " + std::to_string(number); };
    std::vector<node_process> nodes;
    nodes.reserve(static_cast<std::size_t>(size));
    for (long i = 0; i < size; ++i) {
        nodes.emplace_back(client, server, name_of_node(i));
    }

    std::map<std::string, long> outcomes;
    std::jthread load([&](std::stop_token const& stop) {
        for (long i = 0; !stop.stop_requested(); ++i) {
            auto const port =
                i % 2 == 0 ? client.cluster.named_port<who_is_there>("greeter")
                           : client.cluster.named_port<who_is_there>("greeter", std::to_string(i));
            auto const [failure, name] =
                outcome_of<std::string>(port.async_request(who_is_there{}));
            ++outcomes[failure ? failure.message() : name.substr(0, 4)];
        }
    });

    // Half of them leave, and the others are killed.
    for (long i = 0; i < size; ++i) {
        std::string const orders = "orders for " + name_of_node(i);
        if (i % 2 == 0) {
            client.cluster.named_port<int>(orders).send(0);
            client.await(orders, 0);
        } else {
            ::kill(nodes[static_cast<std::size_t>(i)].id, SIGKILL);
        }
        node_process const again(client, server, name_of_node(i));
    }
    client.await("greeter", size);
    load.request_stop();
    load.join();

    CHECK(outcomes["node"] > size);
    CHECK_FALSE(outcomes.contains(error_code(iso::error::timed_out).message()));
    for (auto const& [what, count] : outcomes) {
        MESSAGE(count << " times: " << what);
    }

    // The turns begin anew if news of the last restart is still coming in.
    std::map<std::string, long> served;
    for (long i = 0; i < 3 * size; ++i) {
        ++served[client.insist(client.cluster.named_port<who_is_there>("greeter"), who_is_there{})];
    }
    CHECK(served.size() == size);
}

}  // namespace nats_test

int main(int argc, char** argv) {
    using namespace nats_test;

    iso::runtime_options quiet{.threads = 1, .on_diagnostic = [](iso::diagnostic const&) {}};
    if (auto const status = iso::run_if_child(argc, argv, {{"serve", serve}}, std::move(quiet))) {
        return *status;
    }
    return doctest::Context(argc, argv).run();
}
