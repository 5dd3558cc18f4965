// An isolate's handle crosses a link with the capabilities that it has, and no others.
#pragma once

#include <isolates/actors/control/isolate.hpp>
#include <isolates/transport/control/detail/isolate_proxy.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace isolates {

template <>
struct wire::codec<control_port> {
    static constexpr std::string_view name = "isolates.control_port";

    static void write(writer& out, control_port const& port) {
        detail::cell_ref const& cell = detail::access::inside(port);
        detail::port_offer offer;
        if (cell) {
            offer = detail::isolate_proxy::offer_for(*cell,
                                                     detail::outgoing_attachments::of(out).through);
        }
        std::string const called(cell ? cell->name() : "");
        out.write(std::tie(offer, called));
    }

    static void read(reader& in, control_port& port) {
        std::tuple<std::size_t, std::string> fields;
        in.read(fields);
        auto& [position, called] = fields;
        detail::cell_ref& cell = detail::access::inside(port);
        cell = position != 0 ? cell_for(detail::incoming_attachments::at(in, position), called)
                             : nullptr;
        if (cell && detail::incoming_attachments::are_surveyed(in)) {
            detail::incoming_attachments::at(in, position).read_as =
                detail::control_server::offer_for(*cell);
        }
    }

private:
    static detail::cell_ref cell_for(detail::incoming_attachments::item const& attached,
                                     std::string& called) {
        if (attached.foreign) {
            return detail::isolate_proxy::of(static_cast<detail::remote_port&>(*attached.foreign),
                                             std::move(called));
        }
        if (!attached.own.is_control) {
            detail::encoding::fail(error::malformed);
        }
        return &attached.own.target->owner();
    }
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
