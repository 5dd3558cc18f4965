// Checks a node's options, and turns them into what its links need.
#pragma once

#include <isolates/transport/links/detail/link_host.hpp>
#include <isolates/transport/node/detail/socket_network.hpp>
#include <isolates/transport/node/node_options.hpp>

#include <boost/algorithm/string/trim.hpp>

#include <chrono>
#include <memory>
#include <string>

namespace isolates::detail {

struct node_setup {
    /// Throws `usage_error` for options that can't work, and `system_error` for files that can't.
    node_setup(runtime_state& runtime, node_options const& options)
        : links(settings_for(runtime, options)) {
        std::string const key = boost::trim_copy(options.key);
        certificates const& files = options.certificates;
        uses_certificates =
            !files.certificate.empty() || !files.private_key.empty() || !files.authority.empty();
        has_credentials = uses_certificates || !options.key.empty();
        check_credentials(options, key);
        shared_secret = uses_certificates ? files.authority : key;

        if (runtime.tap != nullptr) {
            reach = simulated_network(runtime).attach(options.name, shared_secret);
            return;
        }
        if (uses_certificates) {
            tls = std::make_shared<tls_context>(files.certificate, files.private_key,
                                                files.authority);
            if (!tls->is_certified_as(options.name)) {
                throw_usage_error("node_options::name", "must be a name in the node's certificate");
            }
        } else if (has_credentials) {
            tls = std::make_shared<tls_context>(key);
        }
        reach = std::make_shared<socket_network>(tls);
    }

    link_settings links;
    std::shared_ptr<tls_context> tls;  ///< Null in a simulation, and without credentials.
    std::shared_ptr<network> reach;
    std::string shared_secret;  ///< The key. In a simulation, the authority's path stands for one.
    bool has_credentials = false;
    bool uses_certificates = false;

private:
    static link_settings settings_for(runtime_state const& runtime, node_options const& options) {
        using std::chrono::milliseconds;
        auto const heartbeat = std::chrono::ceil<milliseconds>(
            std::min<duration::ticks>(options.heartbeat.as_ticks(), std::chrono::hours(24)));
        duration const patience = options.patience.is_zero() ? 5 * heartbeat : options.patience;

        if (options.name.size() > longest_name) {
            throw_usage_error("node_options::name", "has more than 255 bytes");
        }
        if (heartbeat.count() == 0 || patience.as_ticks() < 2 * heartbeat) {
            throw_usage_error("node_options::heartbeat",
                              "must be more than zero, and at most half of the patience");
        }
        require_workable(options.limits);

        link_settings made;
        made.own = {.name = options.name,
                    .node = make_random_id(runtime),
                    .limits = options.limits,
                    .heartbeat_ms = static_cast<std::uint64_t>(heartbeat.count())};
        made.patience = patience;
        made.reconnect_window = options.reconnect_window;
        return made;
    }

    void check_credentials(node_options const& options, std::string const& key) const {
        constexpr std::size_t shortest_key = 16;
        certificates const& files = options.certificates;
        if (uses_certificates && !options.key.empty()) {
            throw_usage_error("a node", "takes a key or certificates, not both");
        }
        if (uses_certificates &&
            (files.certificate.empty() || files.private_key.empty() || files.authority.empty())) {
            throw_usage_error("node_options::certificates",
                              "needs a certificate, a private key and an authority");
        }
        if (!options.key.empty() && key.size() < shortest_key) {
            throw_usage_error("node_options::key",
                              "is too short; make one with `openssl rand -hex 32`");
        }
    }

    static network_source& simulated_network(runtime_state const& runtime) {
        if (!runtime.simulated_network) {
            throw_usage_error("a node in a simulation", "needs a testing::network; make one first");
        }
        return *static_cast<network_source*>(runtime.simulated_network.get());
    }
};

}  // namespace isolates::detail
