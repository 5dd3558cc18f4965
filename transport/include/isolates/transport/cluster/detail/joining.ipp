#pragma once

#include <isolates/transport/cluster/detail/cluster_cell.hpp>
#include <isolates/transport/cluster/detail/joining.hpp>
#include <isolates/transport/cluster/nats/detail/nats_broker.hpp>
#include <isolates/transport/config.hpp>

namespace isolates::detail {

/// Cleans the options up. Throws `usage_error` for those that can't work.
inline cluster_options checked_options(cluster_options options, node_state const& node) {
    constexpr std::size_t longest_cluster_name = 64;
    for (std::string* const each :
         {&options.servers, &options.name, &options.credentials_file, &options.nkey,
          &options.nkey_seed_file, &options.tls.certificate, &options.tls.private_key,
          &options.tls.authority}) {
        *each = clean_setting(*each);
    }
    for (std::string* const each : {&options.user, &options.password, &options.token}) {
        *each = std::string(without_blanks(*each));  // Quotes may be a part of these.
    }

    if (node.setup.links.own.name.empty()) {
        throw_usage_error("a node", "needs a name to join a cluster");
    }
    if (options.name.empty() || options.name.size() > longest_cluster_name) {
        throw_usage_error("cluster_options::name", "has 1 to 64 bytes");
    }
    if (options.user.empty() != options.password.empty() ||
        options.nkey.empty() != options.nkey_seed_file.empty() ||
        options.tls.certificate.empty() != options.tls.private_key.empty()) {
        throw_usage_error(
            "cluster_options",
            "takes these in pairs: a user and a password, an NKey and its seed file, a "
            "certificate and its private key");
    }
    if ((!options.user.empty() && !options.token.empty()) ||
        (!options.nkey.empty() && !options.credentials_file.empty())) {
        throw_usage_error("cluster_options",
                          "takes a user or a token, and an NKey or a credentials file, not both");
    }
    if (options.nkey.starts_with('S')) {  // The seed would be sent to the server, and logged there.
        throw_usage_error("cluster_options::nkey",
                          "is a seed; give the public key, and the seed's file as nkey_seed_file");
    }
    return options;
}

inline void join_cluster(node_state& node, cluster_options const& options, responder&& result) {
    if (!node.setup.has_credentials) {
        throw_transport_error(transport_error::no_credentials);
    }
    wire::add_error_category(cluster_category());
    std::vector<nats_server> servers = parse_servers(options);
    std::shared_ptr<broker> client =
        node.setup.net->make_simulated_broker(*node.runtime->schedules);
    if (!client) {
        client = std::make_shared<nats_broker>(std::move(servers), options,
                                               node.setup.links.own.name, node.runtime->hooks);
    }

    envelope_ptr handle = make_envelope<cluster>();
    auto const made = cluster_cell::make(node.shared_from_this(), options, std::move(client));
    content_of<cluster>(*handle) = access::make<cluster>(made);
    handle->is_notice = true;
    made->start(std::move(result), std::move(handle));
}

ISOLATES_TRANSPORT_COMPILED operation_start initiate_join(node_state& node,
                                                          cluster_options options) {
    return node.initiate(&join_cluster, checked_options(std::move(options), node));
}

}  // namespace isolates::detail
