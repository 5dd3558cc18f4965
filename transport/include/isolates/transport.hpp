// Isolates, and all that takes them beyond one process: the wire format, child processes, nodes and
// links.
#pragma once

#include <isolates/actors.hpp>
#include <isolates/transport/links/link.hpp>
#include <isolates/transport/links/link_notice.hpp>
#include <isolates/transport/node/node.hpp>
#include <isolates/transport/node/node_options.hpp>
#include <isolates/transport/process.hpp>
#include <isolates/transport/wire.hpp>
