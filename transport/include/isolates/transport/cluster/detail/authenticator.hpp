// Proves that an announcement comes from a node that the others would accept on a link.
#pragma once

#include <isolates/transport/protocol/detail/frames.hpp>
#include <isolates/transport/streams/detail/shared_keys.hpp>

#include <boost/system/error_code.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

namespace isolates::detail {

/// Checks one member's proofs.
class verifier {
public:
    virtual ~verifier() = default;

    /// Empty for a false proof. Otherwise, which of this node's keys the member accepts.
    virtual std::optional<which_key> check(byte_span text, std::string const& proof) const = 0;

    /// Whether the member's certificate has to be checked again.
    virtual bool has_expired() const noexcept { return false; }
};

/// The mutex of `presence` guards the authenticator.
class authenticator {
public:
    struct admission {
        std::shared_ptr<verifier const> proofs{};  ///< Null if the node is refused.
        boost::system::error_code refusal{};       ///< OpenSSL's reason, if it has one.
    };

    virtual ~authenticator() = default;

    virtual std::string prove(byte_span text) const = 0;

    /// A second proof, which is appended to the text before that is proved. Usually it is empty.
    virtual std::string countersign(byte_span /*text*/) const { return {}; }

    /// The most bytes that the two can have together.
    virtual std::size_t longest_proof() const noexcept = 0;

    /// What others need for `admit`.
    virtual std::string certificate() const { return {}; }

    /// Whether a node with that certificate may call itself `name`.
    virtual admission admit(std::string const& name, std::string const& certificate) const = 0;

    /// Takes up the node's latest certificates. Returns whether they are new.
    virtual bool renew() { return false; }

    /// Why the others would not admit this node, as far as it can tell.
    virtual boost::system::error_code own_certificate_error() { return {}; }
};

template <class Bytes>
unsigned char const* unsigned_data(Bytes const& bytes) noexcept {
    return reinterpret_cast<unsigned char const*>(bytes.data());
}

}  // namespace isolates::detail
