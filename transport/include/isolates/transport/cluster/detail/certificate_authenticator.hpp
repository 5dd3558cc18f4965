#pragma once

#include <isolates/transport/cluster/detail/authenticator.hpp>
#include <isolates/transport/node/detail/tls_credentials.hpp>

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>
#include <new>
#include <string>
#include <utility>

namespace isolates::detail {

/// Signatures by the node's private key, with its certificate to show for it.
class certificate_authenticator final : public authenticator {
public:
    explicit certificate_authenticator(std::shared_ptr<tls_credentials> credentials) noexcept
        : credentials_(std::move(credentials)) {}

    std::string prove(byte_span text) const override {
        EVP_PKEY* const key = tls_->private_key();
        auto const signing = own_openssl(EVP_MD_CTX_new(), &EVP_MD_CTX_free);
        std::string proof(longest_proof(), '\0');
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

    std::size_t longest_proof() const noexcept override {
        return static_cast<std::size_t>(EVP_PKEY_get_size(tls_->private_key()));
    }

    /// The node's own and then any intermediates, in DER.
    std::string certificate() const override {
        certificate_chain const own = tls_->own_chain();
        std::string chain = der_of(own.leaf);
        for (int i = 0; i < sk_X509_num(own.intermediates); ++i) {
            chain += der_of(sk_X509_value(own.intermediates, i));
        }
        return chain;
    }

    admission admit(std::string const& name, std::string const& certificate) const override {
        auto const chain = own_openssl(sk_X509_new_null(), &free_chain);
        unsigned char const* next = unsigned_data(certificate);
        unsigned char const* const end = next + certificate.size();
        while (X509* const each = d2i_X509(nullptr, &next, end - next)) {
            if (sk_X509_push(chain.get(), each) == 0) {
                X509_free(each);
            }
        }
        ERR_clear_error();

        X509* const leaf = sk_X509_value(chain.get(), 0);
        if (leaf == nullptr) {
            return {};
        }
        if (!is_certified_as(leaf, name)) {
            return {.refusal = {X509_V_ERR_HOSTNAME_MISMATCH, certificate_category()}};
        }
        certificate_verdict const verdict = check_certificate(
            tls_->authorities(), {leaf, chain.get()}, required_use, issuer_rule::must_be_trusted);
        if (verdict.failure) {
            return {.refusal = verdict.failure};
        }
        return {std::make_shared<public_key>(leaf, verdict.expiry)};
    }

    bool renew() override {
        std::shared_ptr<tls_context> latest = credentials_->current();
        if (latest == tls_) {
            return false;
        }
        tls_ = std::move(latest);
        own_verdict_.reset();
        return true;
    }

    boost::system::error_code own_certificate_error() override {
        if (!own_verdict_ || std::time(nullptr) >= own_verdict_->expiry) {
            own_verdict_ = tls_->check_own(required_use);
        }
        return own_verdict_->failure;
    }

private:
    /// Any member may call any other.
    static constexpr certificate_use required_use = certificate_use::serving_and_calling;

    class public_key final : public verifier {
    public:
        public_key(X509* certified, std::time_t expiry)
            : key_(own_openssl(X509_get_pubkey(certified), &EVP_PKEY_free)), expiry_(expiry) {}

        std::optional<which_key> check(byte_span text, std::string const& proof) const override {
            auto const checking = own_openssl(EVP_MD_CTX_new(), &EVP_MD_CTX_free);
            bool const is_good =
                EVP_DigestVerifyInit(checking.get(), nullptr, digest_for(key_.get()), nullptr,
                                     key_.get()) == 1 &&
                EVP_DigestVerify(checking.get(), unsigned_data(proof), proof.size(),
                                 unsigned_data(text), text.size()) == 1;
            ERR_clear_error();
            return is_good ? std::optional(which_key::current) : std::nullopt;
        }

        bool has_expired() const noexcept override { return std::time(nullptr) >= expiry_; }

    private:
        openssl_ptr<EVP_PKEY> key_;
        std::time_t expiry_;
    };

    /// SHA-256 where the key leaves the choice. With null, OpenSSL takes the digest that the key
    /// demands, as one for RSA-PSS may, or none, as for Ed25519.
    static EVP_MD const* digest_for(EVP_PKEY* key) noexcept {
        constexpr int only_advised = 1;
        std::array<char, 80> name{};
        return EVP_PKEY_get_default_digest_name(key, name.data(), name.size()) == only_advised
                   ? EVP_sha256()
                   : nullptr;
    }

    static void free_chain(STACK_OF(X509) * chain) noexcept { sk_X509_pop_free(chain, &X509_free); }

    static std::string der_of(X509 const* certificate) {
        std::string der(static_cast<std::size_t>(std::max(i2d_X509(certificate, nullptr), 0)),
                        '\0');
        auto* place = reinterpret_cast<unsigned char*>(der.data());
        i2d_X509(certificate, &place);
        return der;
    }

    std::shared_ptr<tls_credentials> const credentials_;
    std::shared_ptr<tls_context> tls_ = credentials_->current();
    std::optional<certificate_verdict> own_verdict_;
};

}  // namespace isolates::detail
