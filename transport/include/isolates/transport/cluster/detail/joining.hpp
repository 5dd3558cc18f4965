// What `node::async_join_cluster` does.
#pragma once

#include <isolates/transport/cluster/cluster.hpp>
#include <isolates/transport/cluster/cluster_options.hpp>
#include <isolates/transport/node/node.hpp>

#include <type_traits>
#include <utility>

namespace isolates::detail {

/// Throws `usage_error` for options that can't work.
operation_start initiate_join(node_state& node, cluster_options options);

template <class Options>
struct cluster_joining<Options, void> {
    template <class Given, class Token>
    static auto start(node_state& node, Given&& where, Token&& token) {
        cluster_options options;
        if constexpr (std::is_same_v<Options, cluster_options>) {
            options = std::forward<Given>(where);
        } else {
            options.servers = std::forward<Given>(where);
        }

        operation_start begin = initiate_join(node, std::move(options));
        using unpack = result_of_envelope<cluster>;
        using result = decltype(async_operation<unpack>(begin, std::forward<Token>(token)));
        require_safe_argument<result, Given>();
        return async_operation<unpack>(std::move(begin), std::forward<Token>(token));
    }
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/cluster/detail/joining.ipp>
#endif
