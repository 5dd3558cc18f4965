// Nodes that find each other, and each other's ports, through NATS. Link isolates::nats.
#pragma once

#include <isolates/transport.hpp>
#include <isolates/transport/cluster/cluster.hpp>
#include <isolates/transport/cluster/cluster_error.hpp>
#include <isolates/transport/cluster/cluster_options.hpp>
#include <isolates/transport/cluster/detail/joining.hpp>
#include <isolates/transport/cluster/member.hpp>
