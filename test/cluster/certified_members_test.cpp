// Members whose certificates expire, are renewed, or are of no use, on a real NATS server.

#include "../transport/test_authority.hpp"
#include "nats_process.hpp"
#include "site.hpp"

#include <filesystem>
#include <fstream>

namespace certified_members_test {

using namespace harness;

namespace {

struct certified_cluster {
    iso::node_options certified(std::string const& name,
                                certificate_terms const& terms = {}) const {
        return {.name = name,
                .certificates = fleet.issue(name, terms),
                .heartbeat = 100ms,
                .patience = 20s};
    }

    // Only the intermediate is trusted.
    test_authority const root;
    test_authority const fleet{&root};
    nats_process const server;
    iso::cluster_options const where{server.url()};
};

}  // namespace

TEST_CASE_FIXTURE(certified_cluster, "a certificate for servers or clients alone can't join") {
    for (char const* const purpose : {"serverAuth", "clientAuth"}) {
        site a(certified("a", {.purposes = purpose}));
        CHECK(a.join(where) == error_code(X509_V_ERR_INVALID_PURPOSE, iso::certificate_category()));
        CHECK(a.reports("for both servers and clients"));
    }
}

TEST_CASE_FIXTURE(certified_cluster, "members may have keys of any type") {
    site const a(certified("a"), where);
    for (char const* const type : {"P-384", "ED25519", "RSA-PSS"}) {
        CAPTURE(type);
        site const other(certified(type, {.key_type = type}), where);
        CHECK(a.reach(type).disconnections == 0);
        CHECK(other.reach("a").count == 0);
    }
}

TEST_CASE_FIXTURE(certified_cluster, "a member whose certificate expires is lost until it renews") {
    site const a(certified("a"), where);
    site const b(certified("b"), where);
    a.await("b");

    // On a slow machine it may expire before it is read, so it is issued again.
    await_providers const until_lost{"b", 0};
    do {
        fleet.issue("b", {.until = 2s});
    } while (std::get<0>(outcome_of(a.watch.async_request(until_lost, 10s))));
    CHECK(a.watch.blocking_request(departures{}) == std::pair(1L, 0L));
    CHECK(a.reports("certificate has expired"));
    CHECK(b.reports("certificate has expired"));

    fleet.issue("b");
    a.await("b");
    a.reach("b");
    b.reach("a");
}

TEST_CASE_FIXTURE(certified_cluster, "members move to another authority, and none is lost") {
    iso::node_options const of_b = certified("b");
    site const a(certified("a"), where);
    site b(of_b, where);
    a.await("b");

    // First they trust both. A member of the new one shows when that has been read.
    test_authority const next;
    std::ofstream(fleet.file(), std::ios::app) << std::ifstream(next.file()).rdbuf();
    iso::node_options newcomer{.name = "c", .certificates = next.issue("c"), .patience = 20s};
    newcomer.certificates.authority = fleet.file();
    site const c(newcomer, where);
    a.await("c");
    b.await("c");

    // One that trusts only the new one shows when the renewed certificate is in use.
    site const d({.name = "d", .certificates = next.issue("d"), .patience = 20s}, where);
    iso::certificates const renewed = next.issue("b");
    std::filesystem::rename(renewed.certificate, of_b.certificates.certificate);
    std::filesystem::rename(renewed.private_key, of_b.certificates.private_key);
    d.await("b");

    b.node.publish("later", b.counter);
    a.await("later");
    a.reach("later");
    CHECK(a.watch.blocking_request(departures{}) == std::pair(0L, 0L));
}

TEST_CASE_FIXTURE(certified_cluster, "a NATS server is trusted by an intermediate authority too") {
    iso::certificates const files = fleet.issue("server");
    nats_process const secure("tls { cert_file: '" + files.certificate + "', key_file: '" +
                              files.private_key + "' }");
    CHECK_FALSE(
        site(named("a")).join({.servers = secure.url(), .tls = {.authority = fleet.file()}}));
}

}  // namespace certified_members_test
