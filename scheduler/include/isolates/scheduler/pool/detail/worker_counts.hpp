#pragma once

#include <atomic>
#include <cstdint>

namespace isolates::detail {

/// How many workers may still be woken, how many are searching for work, and whether an idle one
/// will look again soon by itself. They are one word, so that a send needs only one load.
///
/// All accesses are sequential. Whoever adds work then reads this word, and whoever changes the
/// word then looks for work, so one of them sees the other.
class worker_counts {
public:
    /// Whether work in a queue would stay there, although a worker is idle.
    bool lacks_searcher() const noexcept { return is_unattended(word_.load() & ~watching); }

    /// The same for a strand in a slot, which can wait until the watcher's next look.
    bool lacks_watcher() const noexcept { return is_unattended(word_.load()); }

    bool has_idle() const noexcept { return word_.load() >= one_idle; }

    std::int64_t idle() const noexcept { return word_.load() >> 32; }

    std::int64_t searching() const noexcept {
        return (word_.load() & (one_idle - 1)) / one_searcher;
    }

    /// The idle count is negative while more workers are active than a pool that has shrunk allows.
    void add_idle(std::int64_t count) noexcept { word_.fetch_add(count * one_idle); }

    void wake_as_searcher() noexcept { word_.fetch_add(one_searcher - one_idle); }

    void begin_search() noexcept { word_.fetch_add(one_searcher); }

    void end_search() noexcept { word_.fetch_sub(one_searcher); }

    void begin_watch() noexcept { word_.fetch_or(watching); }

    /// Returns whether one was watching.
    bool end_watch() noexcept { return (word_.fetch_and(~watching) & watching) != 0; }

private:
    static constexpr std::int64_t watching = 1, one_searcher = 2, one_idle = std::int64_t{1} << 32;

    static bool is_unattended(std::int64_t word) noexcept {
        return static_cast<std::uint32_t>(word) == 0 && word > 0;
    }

    std::atomic<std::int64_t> word_{0};
};

}  // namespace isolates::detail
