// What the whole soak has sent, handled and spawned, and how it fails.
#pragma once

#include <isolates/actors.hpp>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ostream>
#include <string>
#include <string_view>

namespace soak {

namespace iso = isolates;

[[noreturn]] inline void fail(std::string const& why) {
    std::fprintf(stderr, "soak FAILED: %s\n", why.c_str());
    std::abort();
}

inline void require(bool holds, char const* claim) {
    if (!holds) {
        fail(std::string("it does not hold that ") + claim);
    }
}

/// Relaxed, so that counting orders nothing, and hides no race from ThreadSanitizer.
class count {
public:
    /// Returns the new value.
    long add(long amount = 1) {
        return value_.fetch_add(amount, std::memory_order_relaxed) + amount;
    }

    long get() const { return value_.load(std::memory_order_relaxed); }

private:
    std::atomic<long> value_{0};
};

/// A set of isolates, told from any other by its size and the sum of its ids.
struct roll {
    void add(iso::isolate_id id) {
        size.add();
        sum.add(static_cast<long>(id));
    }

    count size;
    count sum;
};

struct accounts {
    /// It may be false while anything is on its way.
    bool is_balanced() const {
        return handled.get() + dead.get() == sent.get() && spawned.size.get() == ended.size.get() &&
               spawned.sum.get() == ended.sum.get();
    }

    friend std::ostream& operator<<(std::ostream& out, accounts const& all) {
        return out << all.sent.get() << " sent, " << all.handled.get() << " handled, "
                   << all.dead.get() << " dead letters; " << all.spawned.size.get() << " isolates, "
                   << all.ended.size.get() << " exit notices, " << all.restarts.get()
                   << " restarts; " << all.processes.get() << " processes; " << all.cuts.get()
                   << " cuts of the link, which lost " << all.lost.get();
    }

    // Parcels and queries.
    count sent;
    count handled;
    count dead;

    roll spawned;
    roll ended;  ///< By their exit notices.

    // For the report.
    count restarts;
    count processes;
    count cuts;
    count lost;
};

inline accounts ledger;

/// The text of every error that the soak causes on purpose.
inline constexpr char const* planned = "a planned failure";

[[noreturn]] inline void throw_planned() {
    throw std::runtime_error(planned);
}

}  // namespace soak
