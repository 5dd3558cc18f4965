#pragma once

#include <isolates/actors/ports/send_port.hpp>
#include <isolates/transport/links/link_notice.hpp>

#include <algorithm>
#include <vector>

namespace isolates::detail {

/// The ports that hear of links, each once. Its owner guards it.
class state_listeners {
public:
    void add(send_port<link_notice> const& port) {
        std::erase_if(ports_, [&](auto const& each) { return each == port || has_closed(each); });
        ports_.push_back(port);
    }

    /// Returns whether anybody is listening.
    bool tell(link_notice const& notice) const noexcept {
        for (send_port<link_notice> const& each : ports_) {
            tell(each, notice);
        }
        return !std::ranges::all_of(ports_, &has_closed);
    }

    static void tell(send_port<link_notice> const& port, link_notice const& notice) noexcept {
        try {
            sealing::notice(port, notice).post();
        } catch (std::bad_alloc const&) {
            isolate_cell const& addressee = access::inside(port)->owner();
            addressee.runtime().reports.report(
                dead_letter{addressee.id(), &typeid(link_notice), error::dropped});
        }
    }

private:
    static bool has_closed(send_port<link_notice> const& port) noexcept {
        return access::inside(port)->is_closed();
    }

    std::vector<send_port<link_notice>> ports_;
};

}  // namespace isolates::detail
