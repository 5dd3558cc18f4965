#pragma once

#include <isolates/transport/config.hpp>
#include <isolates/transport/streams/certificate_error.hpp>

#include <openssl/x509.h>

ISOLATES_TRANSPORT_COMPILED char const*
isolates::detail::describe_certificate_error(int code) noexcept {
    return X509_verify_cert_error_string(code);
}
