// An isolate's handle crosses a link with the capabilities that it has, and no others.
#pragma once

#include <isolates/actors/control/isolate.hpp>
#include <isolates/transport/wire/capability_codec.hpp>
#include <isolates/transport/wire/port_codec.hpp>

#include <optional>
#include <string_view>
#include <tuple>

namespace isolates {

template <>
struct wire::codec<control_port> {
    static constexpr std::string_view name = "isolates.control_port";

    static void write(writer& out, control_port const& port);
    static void read(reader& in, control_port& port);
};

template <>
struct wire::codec<isolate> {
    static constexpr std::string_view name = "isolates.isolate";

    using fields = std::tuple<control_port, std::optional<capability>, std::optional<capability>>;

    static void write(writer& out, isolate const& handle) {
        out.write(fields(handle.control_port(), handle.pause_capability(),
                         handle.terminate_capability()));
    }

    static void read(reader& in, isolate& handle) {
        fields parts;
        in.read(parts);
        handle = std::make_from_tuple<isolate>(std::move(parts));
    }
};

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/control/detail/handle_codec.ipp>
#endif
