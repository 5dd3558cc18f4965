// TLS 1.3 in which both ends prove themselves, by a shared key or by certificates.
#pragma once

#include <isolates/actors/core/error.hpp>
#include <isolates/transport/streams/detail/certificate_check.hpp>
#include <isolates/transport/streams/detail/setting_text.hpp>

#include <boost/asio/ssl/context.hpp>
#include <boost/system/system_error.hpp>

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace isolates::detail {

/// One key, or one reading of a certificate's files. A context never changes.
class tls_context {
public:
    /// OpenSSL is given the digest of `key`, for it takes no more than a few hundred bytes.
    explicit tls_context(std::string_view key) : tls_context() {
        uses_key_ = true;
        SHA256(reinterpret_cast<unsigned char const*>(key.data()), key.size(), key_.data());
        SSL_CTX_set_ex_data(handle(), own_slot(), this);
        SSL_CTX_set_psk_client_callback(handle(), &give_key_as_client);
        SSL_CTX_set_psk_server_callback(handle(), &give_key_as_server);
    }

    /// All three are PEM files. Throws `system_error`, naming the file, if one can't be used.
    tls_context(std::string const& chain, std::string const& private_key,
                std::string const& authority)
        : tls_context() {
        // Without this, an encrypted key would make OpenSSL prompt on the terminal.
        SSL_CTX_set_default_passwd_cb(handle(), [](char*, int, int, void*) { return 0; });
        boost::system::error_code failure;
        // NOLINTBEGIN(bugprone-unused-return-value): only Asio's deprecated forms return the error.
        context_.use_certificate_chain_file(chain, failure);
        require_file(failure, "certificate", chain);
        context_.use_private_key_file(private_key, ssl_context::pem, failure);
        require_file(failure, "private key", private_key);
        context_.load_verify_file(authority, failure);
        require_file(failure, "authority", authority);
        // NOLINTEND(bugprone-unused-return-value)
        if (SSL_CTX_check_private_key(handle()) != 1) {
            throw_usage_error("a node's private key", "does not belong to its certificate");
        }

        // Otherwise OpenSSL trusts an intermediate authority only together with its root.
        X509_STORE_set_flags(authorities(), X509_V_FLAG_PARTIAL_CHAIN);
        require_file(check_own(certificate_use::any).failure, "certificate", chain);
    }

    tls_context(tls_context const&) = delete;
    tls_context& operator=(tls_context const&) = delete;
    ~tls_context() { OPENSSL_cleanse(key_.data(), key_.size()); }

    boost::asio::ssl::context& get() noexcept { return context_; }

    bool uses_key() const noexcept { return uses_key_; }

    X509_STORE* authorities() noexcept { return SSL_CTX_get_cert_store(handle()); }

    EVP_PKEY* private_key() noexcept { return SSL_CTX_get0_privatekey(handle()); }

    certificate_chain own_chain() noexcept {
        certificate_chain own{SSL_CTX_get0_certificate(handle())};
        SSL_CTX_get0_chain_certs(handle(), static_cast<void*>(&own.intermediates));
        return own;
    }

    /// @pre `!uses_key()`
    certificate_verdict check_own(certificate_use use) {
        BOOST_ASSERT(!uses_key());
        return check_certificate(authorities(), own_chain(), use, issuer_rule::may_be_unknown);
    }

    /// How many records pass in one direction before the traffic keys are updated. RFC 8446, 5.5,
    /// allows 2^24.5 for AES-GCM.
    std::uint64_t records_per_key = std::uint64_t{1} << 23U;

private:
    using ssl_context = boost::asio::ssl::context;

    static constexpr char key_identity[] = "isolates";

    /// With a key, no authority is trusted, so a peer that offers a certificate instead fails.
    tls_context() : context_(ssl_context::tlsv13) {
        context_.set_verify_mode(boost::asio::ssl::verify_peer |
                                 boost::asio::ssl::verify_fail_if_no_peer_cert);
        SSL_CTX_set_ciphersuites(handle(), "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256");
        SSL_CTX_set_num_tickets(handle(), 0);
        SSL_CTX_set_session_cache_mode(handle(), SSL_SESS_CACHE_OFF);
    }

    SSL_CTX* handle() noexcept { return context_.native_handle(); }

    static void require_file(boost::system::error_code const& failure, char const* what,
                             std::string const& path) {
        if (failure) {
            throw boost::system::system_error(failure, std::string("isolates: can't use the ") +
                                                           what + ' ' + quote_path(path));
        }
    }

    /// Asio keeps its own data in the usual slot.
    ISOLATES_VISIBLE static int own_slot() noexcept {
        static int const slot = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
        return slot;
    }

    static unsigned give_key_as_server(SSL* connection, char const* identity, unsigned char* key,
                                       unsigned room) {
        auto const& own = *static_cast<tls_context const*>(
            SSL_CTX_get_ex_data(SSL_get_SSL_CTX(connection), own_slot()));
        if (std::string_view(identity) != key_identity || room < own.key_.size()) {
            return 0;
        }
        std::ranges::copy(own.key_, key);
        return SHA256_DIGEST_LENGTH;
    }

    static unsigned give_key_as_client(SSL* connection, char const*, char* identity,
                                       unsigned identity_room, unsigned char* key, unsigned room) {
        std::snprintf(identity, identity_room, "%s", key_identity);
        return give_key_as_server(connection, identity, key, room);
    }

    ssl_context context_;
    std::array<unsigned char, SHA256_DIGEST_LENGTH> key_{};
    bool uses_key_ = false;
};

}  // namespace isolates::detail
