// The compiled part of isolates::processes. Include it in one source file of the program.
#pragma once

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#error "isolates: to use this header, define ISOLATES_SEPARATE_TRANSPORT in every file"
#endif

#include <isolates/transport/control/detail/handle_codec.ipp>
#include <isolates/transport/links/detail/link_cell.hpp>
#include <isolates/transport/links/detail/link_connecting.ipp>
#include <isolates/transport/links/detail/link_flowing.ipp>
#include <isolates/transport/process/detail/run_if_child.ipp>
#include <isolates/transport/process/detail/spawn_process.ipp>
#include <isolates/transport/protocol/detail/session_lifetime.ipp>
#include <isolates/transport/protocol/detail/session_receiving.ipp>
#include <isolates/transport/protocol/detail/session_sending.ipp>
