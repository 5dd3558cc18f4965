// The compiled part of isolates::postgres. Include it in one source file of the program.
#pragma once

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#error "isolates: to use this header, define ISOLATES_SEPARATE_TRANSPORT in every file"
#endif

#include <isolates/transport/stores/detail/postgres_store.ipp>
