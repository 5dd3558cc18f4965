// Checks a node's options, and turns them into what its links need.
#pragma once

#include <isolates/transport/links/detail/link_host.hpp>
#include <isolates/transport/node/detail/socket_network.hpp>
#include <isolates/transport/node/node_options.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <chrono>
#include <memory>
#include <string>

namespace isolates::detail {

struct node_setup {
    /// Throws `usage_error` for options that can't work, and `system_error` for files that can't.
    node_setup(runtime_state& runtime, node_options const& options)
        : links(settings_for(runtime, options)) {
        certificates const files{clean_setting(options.certificates.certificate),
                                 clean_setting(options.certificates.private_key),
                                 clean_setting(options.certificates.authority)};
        uses_certificates =
            !files.certificate.empty() || !files.private_key.empty() || !files.authority.empty();
        has_credentials = uses_certificates || !options.key.empty();
        check_credentials(options, files);
        keys = uses_certificates ? shared_keys{files.authority} : keys_of(options);
        links.has_two_keys = !keys.previous.empty();

        if (runtime.is_simulated()) {
            net = simulated_network(runtime)->attach(links.own.name, keys);
            return;
        }
        if (uses_certificates) {
            tls = std::make_shared<tls_credentials>(files, links.own.name);
        } else if (has_credentials) {
            tls = std::make_shared<tls_credentials>(keys);
        }
        net = std::make_shared<socket_network>(tls);
    }

    link_settings links;
    std::shared_ptr<tls_credentials> tls;  ///< Null in a simulation, and without credentials.
    std::shared_ptr<network> net;
    shared_keys keys;  ///< In a simulation, the authority's path stands for a key.
    bool has_credentials = false;
    bool uses_certificates = false;

private:
    static link_settings settings_for(runtime_state const& runtime, node_options const& options) {
        using std::chrono::milliseconds;
        auto const heartbeat = std::chrono::ceil<milliseconds>(
            std::min<duration::ticks>(options.heartbeat.as_ticks(), std::chrono::hours(24)));
        duration const peer_timeout = options.patience.is_zero() ? 5 * heartbeat : options.patience;

        std::string name = clean_setting(options.name);
        if (name.size() > longest_name) {
            throw_usage_error("node_options::name", "has more than 255 bytes");
        }
        if (heartbeat.count() == 0 || peer_timeout.as_ticks() < 2 * heartbeat) {
            throw_usage_error("node_options::heartbeat",
                              "must be more than zero, and at most half of the patience");
        }
        require_workable(options.limits);

        return {.own = {.name = std::move(name),
                        .node = make_random_id(runtime),
                        .limits = options.limits,
                        .heartbeat_ms = static_cast<std::uint64_t>(heartbeat.count())},
                .peer_timeout = peer_timeout,
                .reconnect_window = options.reconnect_window};
    }

    void check_credentials(node_options const& options, certificates const& files) const {
        if (options.key.empty() && !without_blanks(options.previous_key).empty()) {
            throw_usage_error("node_options::previous_key", "needs a key beside it");
        }
        if (uses_certificates && !options.key.empty()) {
            throw_usage_error("a node", "takes a key or certificates, not both");
        }
        if (uses_certificates &&
            (files.certificate.empty() || files.private_key.empty() || files.authority.empty())) {
            throw_usage_error("node_options::certificates",
                              "needs a certificate, a private key and an authority");
        }
    }

    static shared_keys keys_of(node_options const& options) {
        if (options.key.empty()) {
            return {};
        }
        shared_keys made{checked_key(options.key, "node_options::key")};
        // Version 1.0 took off only white space, so nodes of it may use the key with its quotes.
        made.previous = clean_setting(options.previous_key).empty()
                            ? boost::trim_copy(options.key)
                            : checked_key(options.previous_key, "node_options::previous_key");
        if (made.previous == made.current) {
            made.previous.clear();
        }
        return made;
    }

    static std::string checked_key(std::string const& given, char const* option) {
        constexpr std::size_t shortest_key = 16;
        if (given.starts_with("\xFF\xFE") || given.starts_with("\xFE\xFF")) {
            throw_usage_error(option, "begins with UTF-16's byte-order mark; save it as UTF-8");
        }
        std::string key = clean_setting(given);
        boost::replace_all(key, "\r\n", "\n");  // A long key in Base64 has several lines.
        if (key.size() < shortest_key) {
            throw_usage_error(option, "is too short; make one with `openssl rand -hex 32`");
        }
        return key;
    }

    static std::shared_ptr<network_source> simulated_network(runtime_state& runtime) {
        auto found = runtime.services.find<network_source>();
        if (!found) {
            throw_usage_error("a node in a simulation", "needs a testing::network; make one first");
        }
        return found;
    }
};

}  // namespace isolates::detail
