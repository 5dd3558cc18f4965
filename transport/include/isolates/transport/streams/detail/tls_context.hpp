// TLS 1.3 in which both ends prove themselves, by a shared key or by certificates.
#pragma once

#include <isolates/actors/core/detail/text.hpp>
#include <isolates/actors/core/error.hpp>

#include <boost/asio/ssl/context.hpp>
#include <boost/system/system_error.hpp>

#include <openssl/sha.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace isolates::detail {

/// Whether `certificate` is for the host, address or node called `name`.
inline bool is_certified_as(X509* certificate, std::string const& name) noexcept {
    // To OpenSSL, a leading dot asks for any subdomain.
    return certificate != nullptr && !name.empty() && name.front() != '.' &&
           name.find('\0') == std::string::npos &&
           (X509_check_host(certificate, name.data(), name.size(), 0, nullptr) == 1 ||
            X509_check_ip_asc(certificate, name.c_str(), 0) == 1);
}

/// A node's credentials. It does not change once it is made.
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
        require_file(context_.use_certificate_chain_file(chain, failure), "certificate", chain);
        require_file(context_.use_private_key_file(private_key, ssl_context::pem, failure),
                     "private key", private_key);
        require_file(context_.load_verify_file(authority, failure), "authority", authority);
        if (SSL_CTX_check_private_key(handle()) != 1) {
            throw_usage_error("a node's private key", "does not belong to its certificate");
        }
    }

    tls_context(tls_context const&) = delete;
    tls_context& operator=(tls_context const&) = delete;
    ~tls_context() { OPENSSL_cleanse(key_.data(), key_.size()); }

    boost::asio::ssl::context& get() noexcept { return context_; }

    bool uses_key() const noexcept { return uses_key_; }

    bool is_certified_as(std::string const& name) noexcept {
        return detail::is_certified_as(SSL_CTX_get0_certificate(handle()), name);
    }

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
                                                           what + " \"" + printable(path) + '"');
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
