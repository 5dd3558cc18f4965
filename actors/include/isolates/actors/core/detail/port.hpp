// Where letters are sent, and how many may wait there.
//
// A port with a small capacity counts every letter. Under a large one, such as the default, that
// would put a second contended write on every send. So each thread counts one letter in about 64,
// chosen at random, as 64. See weight.hpp.
//
// A port that was given no capacity bounds its memory too: a letter takes one more of its places
// for every hundred bytes. Small letters are sampled for that as well.
#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/detail/ref.hpp>
#include <isolates/actors/core/detail/weight.hpp>

#include <atomic>
#include <cstdint>

namespace isolates::detail {

using letter_ptr = owner_ptr<letter>;

inline constexpr std::uint32_t default_capacity = 10'000'000;
inline constexpr std::uint32_t largest_capacity = 2'000'000'000;
inline constexpr std::uint32_t largest_exact_capacity = 1'000'000;

/// Stands for `default_capacity`, with the bound on memory.
inline constexpr std::uint32_t unspecified_capacity = largest_capacity + 1;

/// With `default_capacity`, this makes a gigabyte.
inline constexpr std::size_t bytes_per_place = 100;

/// How far an isolate's own sends may go past the capacity. It only stops a runaway.
inline constexpr std::int32_t places_for_own_sends = 1'000'000;

static_assert(weights::most_bulk < places_for_own_sends, "one letter must not use them up");

/// Zero stands for the default.
inline std::uint32_t checked_capacity(std::size_t capacity) {
    if (capacity > largest_capacity) {
        throw_usage_error("a capacity", "can be at most 2,000,000,000 messages");
    }
    return capacity == 0 ? unspecified_capacity : static_cast<std::uint32_t>(capacity);
}

/// Keeps `spawn_options::capacity` for the isolate's ports.
struct port_capacity final : feature {
    static constexpr feature_key key = feature_key::capacity;

    static std::uint32_t of(isolate_cell& cell) noexcept {
        auto const* const set = cell.features().find<port_capacity>();
        return set != nullptr ? set->messages : unspecified_capacity;
    }

    explicit port_capacity(std::size_t most) : feature(key), messages(checked_capacity(most)) {}

    std::uint32_t messages;
};

/// What a port has only once somebody waits for it to have room, or to close.
class port_watchers : public recycled {
public:
    virtual ~port_watchers() = default;
    virtual void on_room() noexcept = 0;
    virtual void on_close() noexcept = 0;
};

enum class admission { granted, full, closed };

/// A sender that is told of its success is always counted, so that a stop waits for its letter.
enum class counting { by_capacity, always };

/// An open port, an actor's mailbox, or a gateway: a port that takes each letter inside the send,
/// to pass it to another process.
///
/// Letters in flight don't count as references. A port that loses its last reference must stay
/// until the owner's queue has passed that point.
///
/// The load is relaxed unless said otherwise: it guards no memory, and letters travel through the
/// strand.
class port {
public:
    port(port const&) = delete;
    port& operator=(port const&) = delete;

    // Any thread

    isolate_cell& owner() const noexcept { return owner_; }

    // Relaxed: a letter that slips past is turned away on delivery.
    bool is_open() const noexcept { return door_.load(std::memory_order_relaxed) == door::open; }
    bool is_closed() const noexcept {
        return door_.load(std::memory_order_relaxed) == door::closed;
    }

    /// Refuses further letters, and still delivers those that have been admitted. Sequential: see
    /// `take_place`.
    void begin_draining() noexcept {
        door expected = door::open;
        door_.compare_exchange_strong(expected, door::draining);
    }

    void add_ref() noexcept { refs.add(); }

    void release() noexcept {
        if (refs.drop()) {
            on_unreferenced();
        }
    }

    /// Takes a place for one letter, unless others are waiting for one. `weight` is set to what the
    /// letter has to carry, and to zero on a refusal.
    [[nodiscard]] ISOLATES_INLINE admission admit(std::uint8_t& weight, counting how) noexcept {
        std::int32_t const most = limit();
        std::uint8_t const wanted = next_weight(how, most);
        admission const verdict = wanted == weights::none && is_wide_open(most)
                                      ? admission::granted
                                      : admit_with_care(weights::count_of(wanted), how);
        weight = verdict == admission::granted ? wanted : 0;
        return verdict;
    }

    /// The same for the sender that has waited longest.
    [[nodiscard]] admission admit_next(std::uint8_t& weight, counting how) noexcept {
        std::uint8_t const wanted = next_weight(how, limit());
        admission const verdict = take_place(weights::count_of(wanted), limit());
        weight = verdict == admission::granted ? wanted : 0;
        return verdict;
    }

    /// Takes a place for a letter that has been let in before, and returns its weight.
    std::uint8_t readmit() noexcept {
        std::uint8_t const weight = next_weight(counting::by_capacity, limit());
        admitted_.fetch_add(weights::count_of(weight), std::memory_order_relaxed);
        return weight;
    }

    /// For a letter that has found the port full. Its owner can't make room while it sends, and is
    /// not who the capacity is there to slow down, so the owner's letters go in all the same. One
    /// that is admitted weighs `weights::single`.
    [[nodiscard]] ISOLATES_COLD admission admit_if_own() noexcept {
        return is_gateway || !owner_.is_current() ? admission::full
                                                  : take_place(1, limit() + places_for_own_sends);
    }

    /// Adds the size of a letter that has been admitted to its `weight`, and to the load.
    ISOLATES_INLINE void add_bulk(std::uint8_t& weight, std::size_t bytes) noexcept {
        if (bytes >= bytes_per_place && bounds_memory_) {
            take_bulk(weight, bytes / bytes_per_place);
        }
    }

    /// Gives back a place whose letter won't reach the owner.
    ISOLATES_COLD void cancel_admission(std::uint8_t weight) noexcept {
        if (weight == 0) {
            return;
        }
        // Sequential, as is add_waiter: either we see the waiter, or the owner sees the room.
        admitted_.fetch_sub(weights::count_of(weight));
        limit_.fetch_add(static_cast<std::int32_t>(weights::bulk_of(weight)));
        if (door_.load() == door::draining) {
            owner_.nudge();
        }
        try {
            if (waiters_.load() != 0) {
                owner_.post_control(
                    *make_event([self = ref<port>(this)] { self->offer_room(); }).release());
            }
        } catch (std::bad_alloc const&) {  // The next letter that is taken offers the room.
        }
    }

    void add_waiter() noexcept { waiters_.fetch_add(1); }

    /// A gateway takes `mail`, or returns why not and leaves it.
    virtual error forward(letter_ptr& /*mail*/) noexcept { return error::closed; }

    /// What `admission::closed` meant.
    virtual error why_closed() const noexcept { return error::closed; }

    // Inside the owner only

    void remove_waiter() noexcept { waiters_.fetch_sub(1, std::memory_order_release); }

    /// A handler has taken a letter of this weight.
    void vacate(std::uint8_t weight) noexcept {
        if (weight != 0) {
            std::uint32_t const count = weight == weights::single ? 1 : vacate_bulk(weight);
            taken_.store(taken_.load(std::memory_order_relaxed) + count, std::memory_order_relaxed);
            offer_room();
        }
    }

    std::uint32_t capacity() const noexcept {
        return bounds_memory_ ? default_capacity : static_cast<std::uint32_t>(limit());
    }

    /// The count of the letters that are admitted and not taken. Sequential: see `take_place`.
    std::int32_t load() const noexcept { return load_given(admitted_.load()); }

    /// Takes over `mail`. A gateway is delivered nothing.
    virtual void deliver(letter& mail);

    owner_ptr<port_watchers> watchers;

protected:
    /// A capacity of zero makes a gateway.
    port(isolate_cell& owner, std::uint32_t capacity, bool of_actor = false) noexcept
        : owner_(owner),
          limit_(static_cast<std::int32_t>(capacity == unspecified_capacity ? default_capacity
                                                                            : capacity)),
          bounds_memory_(capacity == unspecified_capacity),
          is_mailbox(of_actor),
          is_gateway(capacity == 0) {}

    ~port() = default;

    void mark_closed() noexcept {
        door_.store(door::closed, std::memory_order_relaxed);
        if (owner_ptr<port_watchers> const told = std::move(watchers)) {
            told->on_close();
        }
    }

    /// A gateway keeps its own count.
    virtual admission admit_past_capacity() noexcept { return admission::full; }

    void offer_room() const noexcept {
        if (watchers) {
            watchers->on_room();
        }
    }

    /// Called on any thread.
    virtual void on_unreferenced() noexcept = 0;

private:
    enum class door : std::uint8_t { open, draining, closed };

    // Signed, for a letter that was admitted after `admitted` was read may have been taken already.
    std::int32_t load_given(std::uint32_t admitted) const noexcept {
        return static_cast<std::int32_t>(admitted - taken_.load(std::memory_order_relaxed));
    }

    ISOLATES_INLINE std::int32_t limit() const noexcept {
        return limit_.load(std::memory_order_relaxed);
    }

    // Acquire pairs with remove_waiter: a letter that has waited is queued before the caller's.
    ISOLATES_INLINE bool has_waiters() const noexcept {
        return waiters_.load(std::memory_order_acquire) != 0;
    }

    /// Whether a letter of no weight may just go in.
    ISOLATES_INLINE bool is_wide_open(std::int32_t most) const noexcept {
        return is_open() && !owner_.is_tapped() && !has_waiters() &&
               load_given(admitted_.load(std::memory_order_relaxed)) < most;
    }

    ISOLATES_OUT_OF_LINE admission admit_with_care(std::uint32_t count, counting how) noexcept {
        if (!is_open() || owner_.was_stopped_by_caller()) [[unlikely]] {
            if (how == counting::always) {
                owner_.note_direct_effect();
            }
            return admission::closed;
        }
        return has_waiters() ? admission::full : take_place(count, limit());
    }

    ISOLATES_INLINE admission take_place(std::uint32_t count, std::int32_t most) noexcept {
        std::uint32_t admitted = admitted_.load(std::memory_order_relaxed);
        do {
            if (load_given(admitted) >= most) {
                owner_.note_direct_effect();
                return is_open() ? admit_past_capacity() : admission::closed;
            }
        } while (count != 0 && !admitted_.compare_exchange_weak(admitted, admitted + count));

        // Both are sequential: either we see that a stop has begun, or it sees our place and waits.
        if (count != 0 && door_.load() != door::open) [[unlikely]] {
            cancel_admission(count == 1 ? weights::single : weights::sample);
            return admission::closed;
        }
        return admission::granted;
    }

    ISOLATES_INLINE static std::uint8_t next_weight(counting how, std::int32_t most) noexcept {
        if (how == counting::always || most <= std::int32_t{largest_exact_capacity}) {
            return weights::single;
        }
        return is_sampled() ? weights::sample : weights::none;
    }

    ISOLATES_OUT_OF_LINE void take_bulk(std::uint8_t& weight, std::size_t places) noexcept {
        // A sample of larger ones would be too coarse a step, and they are slow to make anyway.
        constexpr std::size_t most_sampled = 256;
        if (places <= most_sampled && !is_sampled()) {
            return;
        }
        weight |= weights::of_bulk(places <= most_sampled ? places * sample_size : places);
        limit_.fetch_sub(static_cast<std::int32_t>(weights::bulk_of(weight)),
                         std::memory_order_relaxed);
    }

    /// Returns the count, which is left to do.
    ISOLATES_OUT_OF_LINE std::uint32_t vacate_bulk(std::uint8_t weight) noexcept {
        if (std::uint32_t const bulk = weights::bulk_of(weight); bulk != 0) {
            limit_.fetch_add(static_cast<std::int32_t>(bulk), std::memory_order_relaxed);
        }
        return weights::count_of(weight);
    }

    isolate_cell& owner_;
    std::atomic<std::int32_t> limit_;  // The capacity, less the bulk of the letters.
    // The load is the difference, so that the owner needs no atomic addition. Both wrap around.
    std::atomic<std::uint32_t> admitted_{0};
    std::atomic<std::uint32_t> taken_{0};
    std::atomic<std::uint32_t> waiters_{0};

protected:
    ref_count refs;

    // The small members come last, so that those of a derived class fill the same word.

private:
    std::atomic<door> door_{door::open};
    bool const bounds_memory_ : 1;

public:
    /// Whether its letters keep a paused isolate alive, and outlast a restart.
    bool const is_mailbox : 1;

    bool const is_gateway : 1;
};

using port_ref = ref<port>;

}  // namespace isolates::detail
