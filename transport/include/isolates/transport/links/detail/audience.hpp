#pragma once

#include <isolates/actors/control/detail/listeners.hpp>

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

namespace isolates::detail {

/// The ports that hear of one kind of notice, each once. Its owner guards it.
///
/// A port may lead to another process, and so back to that owner. A copy can't fail and keeps the
/// ports that there were, so the owner tells a copy, outside its lock.
template <class Notice>
class audience {
public:
    using port_type = send_port<Notice>;

    /// Returns false if it has `port` already. Closed ones are dropped.
    bool add(port_type const& port) {
        if (std::ranges::count(ports(), port) != 0) {
            return false;
        }
        std::vector<port_type> more(ports().begin(), ports().end());
        std::erase_if(more, &has_closed);
        more.push_back(port);
        ports_ = std::make_shared<std::vector<port_type> const>(std::move(more));
        return true;
    }

    /// Inside an isolate. Returns whether anybody is listening.
    bool tell(Notice const& notice) const noexcept {
        for (port_type const& each : ports()) {
            send_notice(each, notice);
        }
        return !std::ranges::all_of(ports(), &has_closed);
    }

private:
    static bool has_closed(port_type const& port) noexcept {
        return access::inside(port)->is_closed();
    }

    std::span<port_type const> ports() const noexcept {
        return ports_ ? std::span(*ports_) : std::span<port_type const>();
    }

    std::shared_ptr<std::vector<port_type> const> ports_;
};

}  // namespace isolates::detail
