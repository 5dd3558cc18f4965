// A capability leaves its process with a seal that only this process can make: a digest of its
// number and of a secret. So a peer can't forge one, and no process needs a table of them.
#pragma once

#include <isolates/actors/control/capability.hpp>
#include <isolates/transport/wire/detail/attachments.hpp>
#include <isolates/transport/wire/detail/random_id.hpp>

#include <boost/uuid/name_generator_sha1.hpp>

#include <bit>
#include <cstdint>
#include <tuple>

namespace isolates {

namespace detail {

/// Never zero.
ISOLATES_VISIBLE inline std::uint64_t seal_for(std::uint64_t number) {
    static auto const secret = std::bit_cast<boost::uuids::uuid>(make_random_id());
    auto const digest = std::bit_cast<std::array<std::uint64_t, 2>>(
        boost::uuids::name_generator_sha1(secret)(&number, sizeof number));
    return (digest[0] ^ digest[1]) | 1U;
}

}  // namespace detail

/// A decoded capability equals the original wherever the two meet.
template <>
struct wire::codec<capability> {
    static constexpr std::string_view name = "isolates.capability";

    static void write(writer& out, capability const& token) {
        auto const [number, seal] = detail::access::inside(token);
        out.write(std::tuple(number, seal != 0 ? seal : detail::seal_for(number)));
    }

    static void read(reader& in, capability& token) {
        std::tuple<std::uint64_t, std::uint64_t> fields;
        in.read(fields);
        auto const [number, seal] = fields;
        if (number == 0 || seal == 0) {
            detail::encoding::fail(error::malformed);
        }
        detail::access::inside(token) = {number, seal != detail::seal_for(number) ? seal : 0};
    }
};

}  // namespace isolates
