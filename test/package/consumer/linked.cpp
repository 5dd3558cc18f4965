// Its target must bring OpenSSL along.

#include <isolates/transport/streams/detail/tls_context.hpp>

int main() {
    return isolates::detail::tls_context("a key").uses_key() ? 0 : 1;
}
