// What the transport's tests and their child processes share.
#pragma once

#include "harness.hpp"
#include "scale.hpp"

#include <isolates/transport.hpp>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace harness {

inline constexpr char const* test_key = "a key for tests, and for nothing else";

struct numbered {
    static constexpr std::string_view wire_name = "test.numbered";

    long number = 0;
    std::string padding{};
};

struct doubling {
    static constexpr std::string_view wire_name = "test.doubling";
    using reply_type = long;

    long number = 0;
};

struct tree {
    std::vector<tree> branches{};
};

/// What a `recorder` has seen.
struct record {
    long count = 0;
    long last = 0;
    long faults = 0;  ///< Duplicates, steps back, and gaps that no `disconnected` came before.
    long disconnections = 0;
};

struct tally {
    static constexpr std::string_view wire_name = "test.tally";
    using reply_type = record;
};

/// Checks that numbers count up from one.
struct recorder {
    using messages = iso::messages<numbered, doubling, tally, iso::link_notice>;

    void operator()(numbered const& next) {
        bool const is_right = next.number == seen.last + 1 || (next.number > seen.last && may_skip);
        seen.faults += is_right ? 0 : 1;
        seen.last = next.number;
        ++seen.count;
        may_skip = false;
    }

    long operator()(doubling asked) const { return 2 * asked.number; }

    record operator()(tally) const { return seen; }

    void operator()(iso::link_notice const& notice) {
        if (notice.state == iso::link_state::disconnected) {
            ++seen.disconnections;
            may_skip = true;
        }
    }

    record seen;
    bool may_skip = false;
};

/// What the child entry "server" tells its parent.
struct server_ready {
    static constexpr std::string_view wire_name = "test.server_ready";

    std::string url{};
    int process_id = 0;
    iso::isolate recorder{};
};

/// What the child entry "misbehave" is asked to do.
enum class mischief { segfault, spin, allocate, exit_3, kill_self, raise, stay };

/// What the child entry "report_surroundings" finds.
struct surroundings {
    static constexpr std::string_view wire_name = "test.surroundings";

    std::string directory{};
    std::vector<std::string> environment{};
    std::vector<int> ignored_signals{};
};

/// The peak of a process's resident memory.
inline std::uint64_t peak_bytes(int process_id) {
    std::ifstream status("/proc/" + std::to_string(process_id) + "/status");
    std::string word;
    while (status >> word && word != "VmHWM:") {
    }
    std::uint64_t kibibytes = 0;
    status >> kibibytes;
    return kibibytes * 1024;
}

inline std::ptrdiff_t open_descriptors() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

/// A sanitizer has ideas of its own about memory and about crashes.
inline constexpr bool is_sanitized =
#if defined(UNDER_ASAN) || defined(UNDER_TSAN)
    true;
#else
    false;
#endif

}  // namespace harness
