// The compiled part of isolates::nats. Include it in one source file. It needs transport.hpp.
#pragma once

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#error "isolates: to use this header, define ISOLATES_SEPARATE_TRANSPORT in every file"
#endif

#include <isolates/transport/cluster/detail/joining.ipp>
