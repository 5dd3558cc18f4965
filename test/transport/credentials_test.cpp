// Keys and certificates as operators handle them: pasted, renewed, changed, and expired.

#include "support.hpp"
#include "test_authority.hpp"

#include <isolates/transport/streams/detail/tls_stream.hpp>
#include <isolates/transport/testing/detail/simulated_stream.hpp>

#include <boost/algorithm/string/erase.hpp>
#include <boost/asio/use_future.hpp>

#include <array>
#include <filesystem>
#include <fstream>
#include <iterator>

namespace credentials_test {

using namespace harness;
using iso::transport_error;

namespace {

struct credentials_world {
    ~credentials_world() { CHECK(rt.shutdown().killed.empty()); }

    iso::node start(iso::node_options options) {
        options.patience = 60s;
        return iso::node(rt, options);
    }

    static std::string listen(iso::node& server) {
        return server.async_listen("tls://127.0.0.1:0", asio::use_future).get();
    }

    /// If it succeeds, a request must work too.
    static error_code call(iso::node& client, std::string const& url) {
        try {
            iso::link const link = client.async_connect(url, asio::use_future).get();
            link.async_lookup<long>("nothing", asio::use_future).get();
        } catch (boost::system::system_error const& failed) {
            return failed.code() != iso::error::unknown_name ? failed.code() : error_code();
        }
        return iso::error::name_taken;
    }

    error_code call(iso::node_options const& caller, iso::node_options const& called) {
        iso::node server = start(called);
        iso::node client = start(caller);
        return call(client, listen(server));
    }

    std::string refusal(iso::node_options const& options) {
        try {
            start(options);
        } catch (std::exception const& refused) {
            return refused.what();
        }
        return {};
    }

    journal diagnostics;
    iso::runtime rt{iso::runtime_options{
        .threads = 2, .grace = 60s, .on_diagnostic = [this](iso::diagnostic const& said) {
            diagnostics.add(said.text);
        }}};
    test_authority authority;
};

bool has(std::string const& text, std::string const& part) {
    return text.find(part) != std::string::npos;
}

}  // namespace

TEST_CASE_FIXTURE(credentials_world, "an error names a missing file, but repeats no secret") {
    iso::certificates const good = authority.issue("a");
    std::ifstream file(good.private_key);
    std::string const key{std::istreambuf_iterator<char>(file), {}};
    std::string const body = key.substr(key.find('\n') + 1, 64);

    for (auto const option : {&iso::certificates::certificate, &iso::certificates::private_key,
                              &iso::certificates::authority}) {
        iso::certificates files = good;
        for (std::string const& secret : {key, boost::erase_all_copy(key, "\n"), body}) {
            files.*option = secret;
            std::string const said = refusal({.name = "a", .certificates = files});
            CHECK(has(said, "must be its path"));
            CHECK_FALSE(has(said, body.substr(48)));
        }
        for (std::string const& path : {good.authority + ".gone", std::string("/no/such/a.key")}) {
            files.*option = path;
            CHECK(has(refusal({.name = "a", .certificates = files}), path));
        }
    }
}

TEST_CASE_FIXTURE(credentials_world, "what a file adds to a key, a name or a path does not count") {
    std::string const key = test_key;
    for (std::string const& given : {"\xEF\xBB\xBF" + key + "\r\n", '"' + key + '"',
                                     "\xEF\xBB\xBF'" + key + "'\n", key + '\0'}) {
        CHECK(call({.key = given}, {.key = key}) == error_code());
        CHECK(call({.key = key}, {.key = given}) == error_code());
    }
    CHECK(call({.key = key + "\r\n" + key}, {.key = key + '\n' + key}) == error_code());
    CHECK(has(refusal({.key = "\xFF\xFE" + key}), "node_options::key begins with UTF-16"));
    CHECK(has(refusal({.key = "\"\xEF\xBB\xBF\"               "}), "too short"));

    iso::certificates const a = authority.issue("a");
    iso::node_options const pasted{
        .name = "a\r\n",
        .certificates = {a.certificate + '\n', '"' + a.private_key + '"', a.authority + "\r\n"}};
    CHECK(start(pasted).name() == "a");
    CHECK(call({.name = "b", .certificates = authority.issue("b")}, pasted) == error_code());
}

TEST_CASE_FIXTURE(credentials_world, "nodes talk if they have a key in common, in either place") {
    std::string const next = "the next key, which is long enough";
    iso::node_options const before{.key = test_key};
    iso::node_options const during{.key = next, .previous_key = test_key};
    iso::node_options const after{.key = next};
    iso::node_options const again{.key = "the key after the next one", .previous_key = next};

    for (iso::node_options const& other : {before, during, after, again}) {
        CHECK(call(during, other) == error_code());
        CHECK(call(other, during) == error_code());
    }
    CHECK(call(before, after) == transport_error::not_authenticated);
    CHECK(call(before, again) == transport_error::not_authenticated);
    CHECK(call(again, before) == transport_error::not_authenticated);

    CHECK(has(refusal({.previous_key = test_key}), "previous_key needs a key"));
    CHECK(has(refusal({.key = next, .previous_key = "short"}), "previous_key is too short"));
}

TEST_CASE_FIXTURE(credentials_world, "a certificate that can't work is refused, with the reason") {
    auto const with = [&](std::string const& name, certificate_terms const& terms) {
        return iso::node_options{.name = name, .certificates = authority.issue(name, terms)};
    };
    CHECK(has(refusal(with("a", {.until = -1h})), "certificate has expired"));
    CHECK(has(refusal(with("a", {.from = 30min})), "certificate is not yet valid"));

    // One that only listens, or only calls, needs no more.
    auto const server = with("server", {.purposes = "serverAuth"});
    auto const client = with("client", {.purposes = "clientAuth"});
    CHECK(call(client, server) == error_code());
    CHECK(call(with("b", {}), client) == transport_error::not_authenticated);
    CHECK(rt.shutdown().killed.empty());
    CHECK(has(diagnostics.text(), "certificate purpose"));
}

TEST_CASE_FIXTURE(credentials_world, "an intermediate authority is trusted without its root") {
    test_authority const fleet(&authority);
    test_authority const sibling(&authority);
    iso::node_options const a{.name = "a", .certificates = fleet.issue("a")};
    iso::node_options stranger{.name = "c", .certificates = sibling.issue("c")};
    stranger.certificates.authority = fleet.file();

    CHECK(call({.name = "b", .certificates = fleet.issue("b")}, a) == error_code());
    CHECK(call(stranger, a) == transport_error::not_authenticated);
}

TEST_CASE_FIXTURE(credentials_world, "renewed files are used, and broken ones change nothing") {
    iso::certificates const files = authority.issue("a", {.purposes = "clientAuth"});
    iso::node server = start({.name = "a", .certificates = files});
    iso::node client = start({.name = "b", .certificates = authority.issue("b")});
    std::string const url = listen(server);
    CHECK(call(client, url) == transport_error::not_authenticated);

    authority.issue("a");
    CHECK(call(client, url) == error_code());

    authority.issue("a", {.purposes = "clientAuth"});
    CHECK(call(client, url) == error_code());

    std::ofstream(files.private_key) << "half of a key";
    CHECK(call(client, url) == error_code());
    CHECK(has(diagnostics.text(), "keeps its earlier certificates"));
    std::filesystem::remove(files.private_key);
    CHECK(call(client, url) == error_code());
}

// The real limit is millions of records, so this one goes below the public API.
TEST_CASE("TLS keys are updated in both directions, even if only one end counts") {
    namespace detail = iso::detail;
    constexpr int rounds = 100;
    auto const bytes_on_the_wire = [](std::uint64_t records_per_key, bool counter_is_writer) {
        asio::io_context context;
        auto const pipe = std::make_shared<detail::simulated_pipe>();
        auto [near, far] = detail::ends_of(pipe);
        auto const plain = std::make_shared<detail::tls_context>(test_key);
        auto const counting = std::make_shared<detail::tls_context>(test_key);
        counting->records_per_key = records_per_key;
        detail::tls_stream writer(std::move(near), detail::tls_stream::role::client,
                                  counter_is_writer ? counting : plain, nullptr, context);
        detail::tls_stream reader(std::move(far), detail::tls_stream::role::server,
                                  counter_is_writer ? plain : counting, nullptr, context);

        std::array<std::byte, 64> room{};
        auto const take = [&room](detail::tls_stream& from) {
            error_code outcome;
            std::size_t const count = from.read(room, outcome);
            CHECK((!outcome || outcome == asio::error::would_block));
            return count;
        };
        for (int step = 0; step < 3; ++step) {
            take(writer);
            take(reader);
        }

        // The reader writes only a tenth as often, as with heartbeats.
        std::uint64_t const before = *pipe->bytes_sent;
        for (int i = 0; i < rounds; ++i) {
            writer.write(std::span(room).first(1));
            CHECK(take(reader) == 1);
            if (i % 10 == 9) {
                reader.write(std::span(room).first(1));
                CHECK(take(writer) == 1);
            }
        }
        return *pipe->bytes_sent - before;
    };

    constexpr std::uint64_t key_update_size = 27;
    std::uint64_t const without = bytes_on_the_wire(1000, true);
    CHECK(bytes_on_the_wire(20, true) - without == key_update_size * 2 * 4);
    CHECK(bytes_on_the_wire(20, false) - without >= key_update_size * 2 * 4);
}

}  // namespace credentials_test
