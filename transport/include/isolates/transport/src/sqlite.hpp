// The compiled part of isolates::sqlite. Include it in one source file of the program.
#pragma once

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#error "isolates: to use this header, define ISOLATES_SEPARATE_TRANSPORT in every file"
#endif

#include <isolates/transport/stores/detail/sqlite_store.ipp>
