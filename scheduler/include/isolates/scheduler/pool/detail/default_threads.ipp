#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <isolates/scheduler/pool/default_threads.hpp>
#include <limits>

namespace isolates {

namespace detail::cgroup {

inline constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// The start of a small file; empty if it can't be read.
ISOLATES_COLD std::string read(std::string const& path) {
    std::string text(8192, '\0');
    std::size_t size = 0;
    if (std::FILE* const file = std::fopen(path.c_str(), "r")) {
        size = std::fread(text.data(), 1, text.size(), file);
        std::fclose(file);
    }
    text.resize(size);
    return text;
}

/// "QUOTA PERIOD" as whole processors, rounded up. "max", -1 and nonsense set no limit.
inline std::size_t parse_quota(std::string const& text) {
    char* rest = nullptr;
    long long const quota = std::strtoll(text.c_str(), &rest, 10);
    long long const period = std::strtoll(rest, nullptr, 10);
    return quota > 0 && period > 0 ? static_cast<std::size_t>((quota - 1) / period + 1) : unlimited;
}

/// The tightest quota of `group` and its ancestors below `mount`, in either version's files.
ISOLATES_COLD std::size_t tightest_quota(std::string const& mount, std::string group) {
    std::size_t limit = unlimited;
    for (;;) {
        std::string const files = mount + group + "/cpu.";
        limit = std::min(limit, parse_quota(read(files + "max")));
        limit = std::min(
            limit, parse_quota(read(files + "cfs_quota_us") + ' ' + read(files + "cfs_period_us")));
        std::size_t const parent = group.rfind('/');
        if (parent == std::string::npos) {
            return limit;
        }
        group.resize(parent);
    }
}

/// The path in the line of /proc/self/cgroup that holds `marker`; empty without one.
ISOLATES_COLD std::string group_after(std::string const& memberships, char const* marker) {
    std::size_t const found = memberships.find(marker);
    std::size_t const path = memberships.find('/', found);
    return path == std::string::npos
               ? ""
               : memberships.substr(path, memberships.find('\n', path) - path);
}

}  // namespace detail::cgroup

std::size_t default_thread_count(std::string const& root, std::size_t processors) {
    namespace cgroup = detail::cgroup;
    std::string const memberships = '\n' + cgroup::read(root + "/proc/self/cgroup");
    std::string const mount = root + "/sys/fs/cgroup";

    std::size_t limit = cgroup::tightest_quota(mount, cgroup::group_after(memberships, "\n0::"));
    for (char const* const marker : {":cpu:", ":cpu,", ",cpu:"}) {
        limit = std::min(limit, cgroup::tightest_quota(mount + "/cpu",
                                                       cgroup::group_after(memberships, marker)));
    }
    return std::max<std::size_t>(1, std::min(limit, processors));
}

}  // namespace isolates
