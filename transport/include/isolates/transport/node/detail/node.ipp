#pragma once

#include <isolates/transport/config.hpp>
#include <isolates/transport/node/detail/node_state.hpp>
#include <isolates/transport/node/node.hpp>

namespace isolates {

ISOLATES_TRANSPORT_COMPILED node::node(node_options const& options)
    : inside_(std::make_shared<detail::node_state>(detail::require_isolate("node").runtime(),
                                                   options)) {}

ISOLATES_TRANSPORT_COMPILED node::node(runtime& rt, node_options const& options)
    : inside_(std::make_shared<detail::node_state>(*detail::access::inside(rt), options)) {}

ISOLATES_TRANSPORT_COMPILED node::~node() {
    if (inside_) {
        inside_->close({});
    }
}

ISOLATES_TRANSPORT_COMPILED std::string const& node::name() const {
    return state()->setup.links.own.name;
}

ISOLATES_TRANSPORT_COMPILED void node::publish_offer(std::string const& name,
                                                     detail::port_offer offer) {
    detail::require_port_name(name);
    if (!offer.target) {
        detail::throw_usage_error("node::publish", "was given an empty port");
    }
    state()->runtime->simulation->on_direct_effect();
    if (!inside_->names->add(name, std::move(offer))) {
        throw boost::system::system_error(error::name_taken, '"' + detail::printable(name) + '"');
    }
}

ISOLATES_TRANSPORT_COMPILED bool node::unpublish(std::string_view name) {
    state()->runtime->simulation->on_direct_effect();
    return inside_->unpublish(name);
}

ISOLATES_TRANSPORT_COMPILED void node::add_state_listener(send_port<link_notice> const& port) {
    state()->add_listener(port);
}

ISOLATES_TRANSPORT_COMPILED void node::remove_state_listener(detail::any_sender const& port) {
    state()->remove_listener(port);
}

ISOLATES_TRANSPORT_COMPILED detail::operation_start node::initiate_listen(std::string url) const {
    return state()->initiate(&detail::node_state::listen, std::move(url));
}

ISOLATES_TRANSPORT_COMPILED detail::operation_start node::initiate_connect(std::string url) const {
    return state()->initiate(&detail::node_state::connect, std::move(url));
}

ISOLATES_TRANSPORT_COMPILED detail::operation_start node::initiate_shutdown(duration grace) const {
    return state()->initiate(&detail::node_state::close, grace);
}

}  // namespace isolates
