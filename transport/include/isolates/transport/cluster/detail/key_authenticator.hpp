#pragma once

#include <isolates/transport/cluster/detail/authenticator.hpp>

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <memory>
#include <new>
#include <string>
#include <string_view>

namespace isolates::detail {

/// HMAC-SHA-256 with the nodes' shared key.
///
/// A node that has two keys is heard by those that have either. Its proof is by the previous key,
/// for version 1.0 reads no other, and its countersignature by the current one.
class key_authenticator final : public authenticator,
                                public verifier,
                                public std::enable_shared_from_this<key_authenticator> {
public:
    explicit key_authenticator(shared_keys const& given)
        : keys_{derived(given.current), derived(given.previous)} {}

    std::string prove(byte_span text) const override {
        return mac(has_two_keys() ? keys_.previous : keys_.current, text);
    }

    std::string countersign(byte_span text) const override {
        return has_two_keys() ? mac(keys_.current, text) : std::string();
    }

    std::size_t longest_proof() const noexcept override { return 2 * mac_size; }

    admission admit(std::string const&, std::string const&) const override {
        return {shared_from_this()};
    }

    std::optional<which_key> check(byte_span text, std::string const& proof) const override {
        if (is_proved_by(keys_.current, text, proof)) {
            return which_key::current;
        }
        if (has_two_keys() && is_proved_by(keys_.previous, text, proof)) {
            return which_key::previous;
        }
        return std::nullopt;
    }

private:
    static constexpr std::size_t mac_size = SHA256_DIGEST_LENGTH;

    bool has_two_keys() const noexcept { return !keys_.previous.empty(); }

    /// A key of its own, so that no proof says anything about the one that TLS uses.
    static std::string derived(std::string const& key) {
        constexpr std::string_view label = "isolates.cluster";
        return key.empty() ? key : mac(key, std::as_bytes(std::span(label)));
    }

    static bool is_proved_by(std::string const& key, byte_span text, std::string const& proof) {
        return is_mac(key, text, std::as_bytes(std::span(proof))) ||
               (text.size() > mac_size &&
                is_mac(key, text.first(text.size() - mac_size), text.last(mac_size)));
    }

    static bool is_mac(std::string const& key, byte_span text, byte_span given) {
        return given.size() == mac_size &&
               CRYPTO_memcmp(given.data(), mac(key, text).data(), mac_size) == 0;
    }

    static std::string mac(std::string const& key, byte_span text) {
        std::string code(mac_size, '\0');
        if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), unsigned_data(text),
                 text.size(), reinterpret_cast<unsigned char*>(code.data()), nullptr) == nullptr) {
            throw std::bad_alloc();
        }
        return code;
    }

    shared_keys const keys_;
};

}  // namespace isolates::detail
