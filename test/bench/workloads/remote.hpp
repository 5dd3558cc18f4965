// Workloads between two processes. Each makes its own runtime, after it has forked.
//
//   remote_pingpong, remote_stream   As the peers run them, over TLS with a shared key.
//   remote_ask                       A request and its reply, one at a time, are two operations.
//   remote_bytes                     Messages of 1 MiB, one way.
//   remote_idle                      A link that carries nothing for five seconds.
//   process_pingpong, process_stream The first two again, with a child process.
//   process_spawn                    Starting a child, and hearing of its exit.
//   tls_bytes                        What remote_bytes sends, through a bare TLS stream.
#pragma once

#include "../bench.hpp"

#include <optional>
#include <string_view>

namespace workloads {

inline constexpr std::size_t large_message_size = 1 << 20;
inline constexpr double large_messages = 2e3;
inline constexpr std::string_view shared_key = "the benchmark's key, which guards nothing";

std::optional<int> run_if_child(int argc, char** argv);

/// Returns only if `name` is none of these.
void run_if_remote(std::string_view name);

[[noreturn]] void tls_bytes();

}  // namespace workloads
