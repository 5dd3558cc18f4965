// The checks over time: that no round hangs, and that memory stays flat.
#pragma once

#include "ledger.hpp"

#include "heap.hpp"

#include <isolates/inspection.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <iostream>
#include <limits>
#include <mutex>
#include <thread>
#include <vector>

namespace soak {

/// Ends the process, with a list of the isolates, unless it is destroyed in time.
class watchdog {
public:
    watchdog(std::vector<iso::runtime const*> watched, std::string task)
        : thread_([watched = std::move(watched),
                   task = std::move(task)](std::stop_token const& done) {
              std::mutex mutex;
              std::unique_lock lock(mutex);
              if (!std::condition_variable_any().wait_for(lock, done, std::chrono::seconds(60),
                                                          [&] { return done.stop_requested(); })) {
                  std::cerr << ledger << '\n';
                  std::ranges::for_each(watched, list_isolates);
                  fail(task + " hangs, or does not balance");
              }
          }) {}

private:
    static void list_isolates(iso::runtime const* rt) {
        for (iso::isolate_info const& each : rt->inspect({.limit = 100}).isolates) {
            std::cerr << each.id << ' ' << each.name << ' ' << each.type << ": "
                      << to_string(each.state) << ", mail " << each.mailbox;
            for (std::string const& hold : each.held_by) {
                std::cerr << ", " << hold;
            }
            std::cerr << '\n';
        }
    }

    std::jthread thread_;
};

/// Compares the memory in use between rounds, early and late in the soak.
class memory_watch {
public:
    /// `progress` goes from zero to one.
    void sample(double progress) {
        auto const quarter = std::min<std::size_t>(static_cast<std::size_t>(progress * 4), 3);
        least_[quarter] = std::min(least_[quarter], heap::bytes_in_use());
    }

    /// Caches come and go, but a leak lifts the floor. The first quarter is for warming up.
    bool is_flat() const { return least_[1] == none || least_[3] <= least_[1] + allowance; }

    friend std::ostream& operator<<(std::ostream& out, memory_watch const& watch) {
        out << "least KiB in use, by quarters:";
        for (std::size_t const bytes : watch.least_) {
            out << ' ' << (bytes == none ? "-" : std::to_string(bytes / 1024));
        }
        return out;
    }

private:
    static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

    // Except under AddressSanitizer, the library keeps up to 16 MiB of empty slabs.
#if defined(UNDER_ASAN)
    static constexpr std::size_t allowance = std::size_t{2} << 20U;
#else
    static constexpr std::size_t allowance = std::size_t{18} << 20U;
#endif

    std::array<std::size_t, 4> least_{none, none, none, none};
};

}  // namespace soak
