// What members tell each other about themselves: a byte for the kind of message, the length of the
// text in four bytes, the text, and its proof.
#pragma once

#include <isolates/transport/cluster/detail/authenticator.hpp>
#include <isolates/transport/cluster/detail/segment.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace isolates::detail {

/// A member's names, or as many of them as fit one message.
struct profile_page {
    std::uint64_t first = 0;  ///< How many are on the pages before.
    std::uint64_t total = 0;
    std::vector<std::string> names{};

    link_limits limits{};
    std::uint64_t patience_ms = 0;
    std::uint64_t members = 0;  ///< How many the sender knows, with itself.
    bool asks_back = false;
    bool sends_releases = false;  ///< Version 1.0 does not.
};

struct announcement {
    static constexpr std::string_view protocol = "isolates.cluster.1";

    enum class topic : std::uint8_t {
        heartbeat,
        question,
        profile,
        farewell,  ///< The sender is no member any more. It may still call others.
        release,   ///< The sender has no link to the addressee, and will make none.
    };

    topic about{};
    std::string name{};
    random_id id{};                 ///< New each time that the node joins.
    std::uint64_t stamp = 0;        ///< Nanoseconds since then, and never the same twice.
    std::uint64_t revision = 0;     ///< Of its names.
    std::optional<random_id> to{};  ///< Empty for everybody.
    std::uint64_t answers = 0;      ///< The stamp of the addressee's question.
    std::string certificate{};      ///< Only for those who may not know the sender.
    std::optional<profile_page> page{};
};

/// The protocol and the cluster's name are part of what is proved, and are not sent.
class announcement_codec {
public:
    /// One that has arrived, and may be anybody's.
    struct unproven {
        /// As `verifier::check`.
        std::optional<which_key> check_with(verifier const* proofs) const {
            return proofs != nullptr ? proofs->check(proved.bytes(), proof) : std::nullopt;
        }

        announcement said;
        wire::buffer proved;
        std::string proof;
    };

    explicit announcement_codec(std::string const& cluster) {
        append_values(context_, announcement::protocol, cluster);
    }

    wire::buffer seal(announcement const& said, authenticator const& prover) const {
        wire::buffer proved;
        proved.append(context_.bytes());
        append_values(proved, said);
        std::string const countersignature = prover.countersign(proved.bytes());
        proved.append(std::as_bytes(std::span(countersignature)));
        byte_span const text = proved.bytes().subspan(context_.size());
        std::string const proof = prover.prove(proved.bytes());

        wire::buffer message;
        *message.extend(1) = static_cast<std::byte>(message_kind::announcement);
        store_length(message.extend(header_size - 1), text.size());
        message.append(text);
        message.append(std::as_bytes(std::span(proof)));
        return message;
    }

    static bool is_announcement(byte_span message) noexcept {
        return message.size() >= header_size &&
               message.front() == static_cast<std::byte>(message_kind::announcement);
    }

    /// Empty if `message` is malformed.
    /// @pre `is_announcement(message)`
    std::optional<unproven> open(byte_span message) const {
        BOOST_ASSERT(is_announcement(message));
        std::size_t const length = load_length(message.data() + 1);
        if (length > message.size() - header_size) {
            return std::nullopt;
        }
        byte_span const text = message.subspan(header_size, length);
        byte_span const proof = message.subspan(header_size + length);

        unproven opened;
        try {
            opened.said = body_reader(text).next<announcement>();
        } catch (boost::system::system_error const&) {
            return std::nullopt;
        }
        opened.proved.append(context_.bytes());
        opened.proved.append(text);
        opened.proof.assign(reinterpret_cast<char const*>(proof.data()), proof.size());
        return opened;
    }

private:
    static constexpr std::size_t header_size = 5;

    wire::buffer context_;
};

}  // namespace isolates::detail
