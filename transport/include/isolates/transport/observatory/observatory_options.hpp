#pragma once

#include <isolates/scheduler/time.hpp>

#include <chrono>
#include <string>
#include <vector>

namespace isolates {

struct observatory_options {
    /// `localhost` or a numeric address, and a port, as in `0.0.0.0:9100` or `[::1]:9100`. Port
    /// zero takes a free one. There is no TLS, so anything but loopback shows the token to the
    /// network.
    std::string listen = "127.0.0.1:0";

    /// Whether whoever has the token may pause, resume and kill any isolate.
    bool allow_control = false;

    /// What each request must bring. By default it is random; a scraper needs one that lasts. It
    /// has at least 16 characters, all letters, digits or `-._~`.
    std::string token{};

    /// The names that it may be asked by, besides `localhost` and its own addresses. A port
    /// after a name is ignored.
    std::vector<std::string> hosts{};

    /// How long a handler runs before its isolate is shown as stuck.
    duration stuck_after = std::chrono::seconds(1);
};

}  // namespace isolates
