// Proves that an announcement comes from a node that the others would accept on a link.
#pragma once

#include <isolates/transport/node/detail/node_setup.hpp>

#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/x509_vfy.h>

#include <memory>
#include <new>
#include <string>
#include <utility>

namespace isolates::detail {

/// Checks one member's proofs.
class verifier {
public:
    virtual ~verifier() = default;
    virtual bool accepts(byte_span text, std::string const& proof) const = 0;
};

/// Every member may be called from any thread.
class notary {
public:
    virtual ~notary() = default;

    virtual std::string prove(byte_span text) const = 0;

    /// What others need for `verifier_for`.
    virtual std::string certificate() const { return {}; }

    /// Null unless a node with that certificate may call itself `name`.
    virtual std::shared_ptr<verifier const> verifier_for(std::string const& name,
                                                         std::string const& certificate) const = 0;
};

template <class Bytes>
unsigned char const* unsigned_data(Bytes const& bytes) noexcept {
    return reinterpret_cast<unsigned char const*>(bytes.data());
}

/// HMAC-SHA-256 with the nodes' shared key.
class key_notary final : public notary,
                         public verifier,
                         public std::enable_shared_from_this<key_notary> {
public:
    /// A key of its own is derived, so that no proof says anything about the one that TLS uses.
    explicit key_notary(std::string const& key)
        : key_(mac(key, std::as_bytes(std::span(std::string_view("isolates.cluster"))))) {}

    std::string prove(byte_span text) const override { return mac(key_, text); }

    bool accepts(byte_span text, std::string const& proof) const override {
        std::string const wanted = prove(text);
        return proof.size() == wanted.size() &&
               CRYPTO_memcmp(proof.data(), wanted.data(), wanted.size()) == 0;
    }

    std::shared_ptr<verifier const> verifier_for(std::string const&,
                                                 std::string const&) const override {
        return shared_from_this();
    }

private:
    static std::string mac(std::string const& key, byte_span text) {
        std::string code(SHA256_DIGEST_LENGTH, '\0');
        if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), unsigned_data(text),
                 text.size(), reinterpret_cast<unsigned char*>(code.data()), nullptr) == nullptr) {
            throw std::bad_alloc();
        }
        return code;
    }

    std::string key_;
};

/// Signatures by the node's private key, with its certificate to show for it.
class certificate_notary final : public notary {
public:
    explicit certificate_notary(std::shared_ptr<tls_context> tls) noexcept : tls_(std::move(tls)) {}

    std::string prove(byte_span text) const override {
        EVP_PKEY* const key = SSL_CTX_get0_privatekey(context());
        auto const signing = own(EVP_MD_CTX_new(), &EVP_MD_CTX_free);
        std::string proof(static_cast<std::size_t>(EVP_PKEY_get_size(key)), '\0');
        std::size_t size = proof.size();
        if (EVP_DigestSignInit(signing.get(), nullptr, digest_for(key), nullptr, key) != 1 ||
            EVP_DigestSign(signing.get(), reinterpret_cast<unsigned char*>(proof.data()), &size,
                           unsigned_data(text), text.size()) != 1) {
            ERR_clear_error();
            throw std::bad_alloc();
        }
        proof.resize(size);
        return proof;
    }

    /// The node's own and then any intermediates, in DER.
    std::string certificate() const override {
        std::string chain = der_of(SSL_CTX_get0_certificate(context()));
        STACK_OF(X509)* intermediates = nullptr;
        SSL_CTX_get0_chain_certs(context(), static_cast<void*>(&intermediates));
        for (int i = 0; i < sk_X509_num(intermediates); ++i) {
            chain += der_of(sk_X509_value(intermediates, i));
        }
        return chain;
    }

    std::shared_ptr<verifier const> verifier_for(std::string const& name,
                                                 std::string const& certificate) const override {
        auto const chain = own(sk_X509_new_null(), &free_chain);
        unsigned char const* next = unsigned_data(certificate);
        unsigned char const* const end = next + certificate.size();
        while (X509* const each = d2i_X509(nullptr, &next, end - next)) {
            if (sk_X509_push(chain.get(), each) == 0) {
                X509_free(each);
            }
        }

        X509* const first = sk_X509_value(chain.get(), 0);
        bool const is_good = is_certified_as(first, name) && is_trusted(first, chain.get());
        ERR_clear_error();
        return is_good ? std::make_shared<public_key>(first) : nullptr;
    }

private:
    template <class T>
    static std::unique_ptr<T, void (*)(T*)> own(T* made, void (*release)(T*)) {
        if (made == nullptr) {
            throw std::bad_alloc();
        }
        return {made, release};
    }

    class public_key final : public verifier {
    public:
        explicit public_key(X509* certified)
            : key_(own(X509_get_pubkey(certified), &EVP_PKEY_free)) {}

        bool accepts(byte_span text, std::string const& proof) const override {
            auto const checking = own(EVP_MD_CTX_new(), &EVP_MD_CTX_free);
            bool const is_good =
                EVP_DigestVerifyInit(checking.get(), nullptr, digest_for(key_.get()), nullptr,
                                     key_.get()) == 1 &&
                EVP_DigestVerify(checking.get(), unsigned_data(proof), proof.size(),
                                 unsigned_data(text), text.size()) == 1;
            ERR_clear_error();
            return is_good;
        }

    private:
        std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key_;
    };

    /// An Edwards key brings its own.
    static EVP_MD const* digest_for(EVP_PKEY const* key) noexcept {
        bool const is_edwards =
            EVP_PKEY_is_a(key, "ED25519") == 1 || EVP_PKEY_is_a(key, "ED448") == 1;
        return is_edwards ? nullptr : EVP_sha256();
    }

    static void free_chain(STACK_OF(X509) * chain) noexcept { sk_X509_pop_free(chain, &X509_free); }

    static std::string der_of(X509 const* certificate) {
        std::string der(static_cast<std::size_t>(std::max(i2d_X509(certificate, nullptr), 0)),
                        '\0');
        auto* place = reinterpret_cast<unsigned char*>(der.data());
        i2d_X509(certificate, &place);
        return der;
    }

    /// As for a peer that is called: a member is one.
    bool is_trusted(X509* certificate, STACK_OF(X509) * intermediates) const {
        auto const check = own(X509_STORE_CTX_new(), &X509_STORE_CTX_free);
        return X509_STORE_CTX_init(check.get(), SSL_CTX_get_cert_store(context()), certificate,
                                   intermediates) == 1 &&
               X509_STORE_CTX_set_default(check.get(), "ssl_server") == 1 &&
               X509_verify_cert(check.get()) == 1;
    }

    SSL_CTX* context() const noexcept { return tls_->get().native_handle(); }

    std::shared_ptr<tls_context> tls_;
};

inline std::shared_ptr<notary const> make_notary(node_setup const& setup) {
    if (setup.tls && setup.uses_certificates) {
        return std::make_shared<certificate_notary>(setup.tls);
    }
    return std::make_shared<key_notary>(setup.shared_secret);
}

}  // namespace isolates::detail
