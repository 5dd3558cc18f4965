// The compiled part of isolates::transport. Include it in one source file. It needs processes.hpp.
#pragma once

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#error "isolates: to use this header, define ISOLATES_SEPARATE_TRANSPORT in every file"
#endif

#include <isolates/transport/node/detail/node.ipp>
#include <isolates/transport/streams/detail/certificate_error.ipp>
#include <isolates/transport/testing/detail/network.ipp>
