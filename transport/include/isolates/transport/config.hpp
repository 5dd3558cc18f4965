#pragma once

/// Marks a definition in one of the transport's `.ipp` files. With `ISOLATES_SEPARATE_TRANSPORT`,
/// only a header in <isolates/transport/src/> includes that file.
#if defined(ISOLATES_SEPARATE_TRANSPORT)
#define ISOLATES_TRANSPORT_COMPILED
#else
#define ISOLATES_TRANSPORT_COMPILED inline
#endif
