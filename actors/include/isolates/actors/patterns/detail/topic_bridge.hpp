#pragma once

#include <isolates/actors/ports/send_port.hpp>

#include <cstddef>
#include <string_view>

namespace isolates::detail::patterns {

struct topic_flush {
    using reply_type = void;
};

/// Carries the publications of one `topics` to other processes. Any thread may use it.
template <class M>
class topic_bridge {
public:
    struct counts {
        std::size_t sent = 0;
        std::size_t missed = 0;
    };

    virtual ~topic_bridge() = default;

    /// Sends `message` to each process that has a subscriber for `topic`.
    virtual counts forward(std::string_view topic, M const& message) = 0;

    /// It answers when the processes know of each other's present subscriptions.
    virtual send_port<topic_flush> flush_port() = 0;
};

}  // namespace isolates::detail::patterns
