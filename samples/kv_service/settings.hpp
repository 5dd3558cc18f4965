// The command line.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kv {

inline constexpr std::string_view usage = R"(options:
  --address IP       to listen on (127.0.0.1)
  --port N           0 takes any free one (0)
  --threads N        0 takes one for each CPU (0)
  --shards N         (8)
  --queue N          requests that may wait for one shard; more get 503 (16384)
  --connections N    served at once; more get 503 (16384)
  --idle-ms N        for a client to send a request, or to take a response (30000)
  --body-bytes N     in one value; more get 413 (1048576)
  --shard-bytes N    stored in one shard; more get 507 (67108864)
)";

struct settings {
    std::string address = "127.0.0.1";
    std::uint32_t port = 0;
    std::uint32_t threads = 0;
    std::uint32_t shards = 8;
    std::uint32_t queue = 16384;
    std::uint32_t connections = 16384;
    std::uint32_t idle_ms = 30'000;
    std::uint32_t body_bytes = 1 << 20;
    std::uint32_t shard_bytes = 64 << 20;

    std::chrono::milliseconds idle_time() const { return std::chrono::milliseconds(idle_ms); }
};

inline std::optional<std::uint32_t> parse_number(std::string_view text, int base = 10) {
    std::uint32_t number = 0;
    auto const [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
    if (error != std::errc() || end != text.data() + text.size()) {
        return std::nullopt;
    }
    return number;
}

inline bool set_option(settings& all, std::string_view name, std::string_view text) {
    struct option {
        std::string_view name;
        std::uint32_t* value;
        std::uint32_t least = 1;
        std::uint32_t most = UINT32_MAX;
    };
    std::array const numeric{
        option{"--port", &all.port, 0, 65535},     option{"--threads", &all.threads, 0, 1024},
        option{"--shards", &all.shards, 1, 65536}, option{"--queue", &all.queue},
        option{"--connections", &all.connections}, option{"--idle-ms", &all.idle_ms},
        option{"--body-bytes", &all.body_bytes},   option{"--shard-bytes", &all.shard_bytes},
    };

    if (name == "--address") {
        all.address = text;
        return true;
    }
    auto const found = std::ranges::find(numeric, name, &option::name);
    auto const number = parse_number(text);
    if (found == numeric.end() || !number || *number < found->least || *number > found->most) {
        return false;
    }
    *found->value = *number;
    return true;
}

inline std::optional<settings> parse_settings(int argc, char** argv) {
    settings all;
    for (int i = 1; i < argc; i += 2) {
        if (i + 1 == argc || !set_option(all, argv[i], argv[i + 1])) {
            return std::nullopt;
        }
    }
    return all;
}

}  // namespace kv
