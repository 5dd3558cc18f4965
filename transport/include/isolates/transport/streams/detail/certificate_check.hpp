// What TLS checks of a certificate, for those who need to know before there is a connection.
#pragma once

#include <isolates/transport/streams/certificate_error.hpp>

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <ctime>
#include <limits>
#include <memory>
#include <new>
#include <string>

namespace isolates::detail {

template <class T>
using openssl_ptr = std::unique_ptr<T, void (*)(T*)>;

/// Throws `bad_alloc` for null.
template <class T>
openssl_ptr<T> own_openssl(T* made, void (*release)(T*)) {
    if (made == nullptr) {
        throw std::bad_alloc();
    }
    return {made, release};
}

/// Whether `certificate` is for the host, address or node called `name`.
inline bool is_certified_as(X509* certificate, std::string const& name) noexcept {
    // To OpenSSL, a leading dot asks for any subdomain.
    return certificate != nullptr && !name.empty() && name.front() != '.' &&
           name.find('\0') == std::string::npos &&
           (X509_check_host(certificate, name.data(), name.size(), 0, nullptr) == 1 ||
            X509_check_ip_asc(certificate, name.c_str(), 0) == 1);
}

/// A certificate, and the intermediates that come with it. Neither is owned.
struct certificate_chain {
    X509* leaf = nullptr;
    STACK_OF(X509) * intermediates = nullptr;
};

struct certificate_verdict {
    boost::system::error_code failure{};  ///< In the `certificate_category`.

    /// When the first certificate of the chain expires.
    std::time_t expiry = std::numeric_limits<std::time_t>::max();
};

/// A node that only listens, or only calls, needs a certificate only for that.
enum class certificate_use { any, serving_and_calling };

/// A node's own certificate may be from another authority than the one that it trusts in peers.
enum class issuer_rule { must_be_trusted, may_be_unknown };

inline int overlook_unknown_issuer(int is_good, X509_STORE_CTX* check) noexcept {
    switch (X509_STORE_CTX_get_error(check)) {
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
        return 1;
    default:
        return is_good;
    }
}

/// `purpose` is one of OpenSSL's `X509_PURPOSE_`, or zero for none.
inline certificate_verdict check_for_purpose(X509_STORE* trusted, certificate_chain const& shown,
                                             int purpose, issuer_rule issuers) {
    auto const check = own_openssl(X509_STORE_CTX_new(), &X509_STORE_CTX_free);
    if (X509_STORE_CTX_init(check.get(), trusted, shown.leaf, shown.intermediates) != 1 ||
        (purpose != 0 && X509_STORE_CTX_set_purpose(check.get(), purpose) != 1)) {
        throw std::bad_alloc();
    }
    if (issuers == issuer_rule::may_be_unknown) {
        X509_STORE_CTX_set_verify_cb(check.get(), &overlook_unknown_issuer);
    }

    certificate_verdict verdict;
    if (X509_verify_cert(check.get()) != 1) {
        int const reason = std::max(X509_STORE_CTX_get_error(check.get()), X509_V_ERR_UNSPECIFIED);
        verdict.failure = {reason, certificate_category()};
    }
    STACK_OF(X509) const* const chain = X509_STORE_CTX_get0_chain(check.get());
    for (int i = 0; i < sk_X509_num(chain); ++i) {
        if (std::tm end{};
            ASN1_TIME_to_tm(X509_get0_notAfter(sk_X509_value(chain, i)), &end) == 1) {
            verdict.expiry = std::min(verdict.expiry, ::timegm(&end));
        }
    }
    ERR_clear_error();
    return verdict;
}

inline certificate_verdict check_certificate(X509_STORE* trusted, certificate_chain const& shown,
                                             certificate_use use, issuer_rule issuers) {
    if (use == certificate_use::any) {
        return check_for_purpose(trusted, shown, 0, issuers);
    }
    certificate_verdict const as_server =
        check_for_purpose(trusted, shown, X509_PURPOSE_SSL_SERVER, issuers);
    return as_server.failure ? as_server
                             : check_for_purpose(trusted, shown, X509_PURPOSE_SSL_CLIENT, issuers);
}

}  // namespace isolates::detail
