// Gives the runtime's notices wire names, so that a listener may be in another process.
#pragma once

#include <isolates/actors/core/notices.hpp>
#include <isolates/serialization/wire.hpp>

#include <boost/pfr/core.hpp>

#include <string_view>

namespace isolates {

namespace detail {

/// Encodes an aggregate as its fields.
template <class T>
struct fields_codec {
    static void write(wire::writer& out, T const& whole) {
        out.write(boost::pfr::structure_tie(whole));
    }

    static void read(wire::reader& in, T& whole) {
        auto fields = boost::pfr::structure_tie(whole);
        in.read(fields);
    }
};

}  // namespace detail

template <>
struct wire::codec<exit_notice> : detail::fields_codec<exit_notice> {
    static constexpr std::string_view name = "isolates.exit_notice";
};

template <>
struct wire::codec<error_notice> : detail::fields_codec<error_notice> {
    static constexpr std::string_view name = "isolates.error_notice";
};

template <>
struct wire::codec<restart_notice> : detail::fields_codec<restart_notice> {
    static constexpr std::string_view name = "isolates.restart_notice";
};

template <>
struct wire::codec<close_notice> : detail::fields_codec<close_notice> {
    static constexpr std::string_view name = "isolates.close_notice";
};

}  // namespace isolates
