// Where messages are sent, and whether the next one is admitted.
#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/detail/port_load.hpp>
#include <isolates/actors/core/detail/ref.hpp>

#include <atomic>
#include <cstdint>

namespace isolates::detail {

using envelope_ptr = owner_ptr<envelope>;

/// What a port has only once somebody waits for it to have room, or to close.
class port_watchers : public recycled {
public:
    virtual ~port_watchers() = default;
    virtual void on_room() noexcept = 0;
    virtual void on_close() noexcept = 0;
};

enum class admission { granted, full, closed };

enum class mail_kind { ordinary, urgent };

/// An open port, an actor's mailbox, or a gateway: a port that takes each message inside the send,
/// to pass it to another process.
///
/// Messages in flight don't count as references. A port that loses its last reference must stay
/// until the owner's queue has passed that point.
class port {
public:
    port(port const&) = delete;
    port& operator=(port const&) = delete;

    // Any thread

    isolate_cell& owner() const noexcept { return owner_; }

    // Relaxed: a message that slips past is turned away on delivery.
    bool is_open() const noexcept {
        return status_.load(std::memory_order_relaxed) == status::open;
    }
    bool is_closed() const noexcept {
        return status_.load(std::memory_order_relaxed) == status::closed;
    }

    /// Refuses further messages, and still delivers those that have been admitted. Sequential: see
    /// `take_place`.
    void begin_draining() noexcept {
        status expected = status::open;
        status_.compare_exchange_strong(expected, status::draining);
    }

    void add_ref() noexcept { refs.add(); }

    void release() noexcept {
        if (refs.drop()) {
            on_unreferenced();
        }
    }

    /// Takes a place for one message, unless others are waiting for one. `weight` is set to what
    /// the message has to carry, and to zero on a refusal.
    [[nodiscard]] ISOLATES_INLINE admission admit(std::uint8_t& weight, counting how) noexcept {
        std::int32_t const most = load_.limit();
        std::uint8_t const wanted = port_load::next_weight(how, most);
        admission const verdict = wanted == weights::none && admits_freely(most)
                                      ? admission::granted
                                      : admit_slowly(weights::count_of(wanted), how);
        weight = verdict == admission::granted ? wanted : 0;
        return verdict;
    }

    /// The same for the sender that has waited longest.
    [[nodiscard]] ISOLATES_COMPILED admission admit_next(std::uint8_t& weight,
                                                         counting how) noexcept;

    /// Takes a place for an urgent message, ahead of those who wait for one, or else a place in the
    /// reserve. The message is always counted.
    [[nodiscard]] ISOLATES_COMPILED_OUT_OF_LINE admission
    admit_urgent(std::uint8_t& weight) noexcept;

    /// Takes a place for a message that has been let in before, and returns its weight.
    std::uint8_t readmit() noexcept {
        std::uint8_t const weight = port_load::next_weight(counting::by_capacity, load_.limit());
        load_.add(weights::count_of(weight));
        return weight;
    }

    /// The same for one that joins a stash of the weight `stashed`. If that fills the port, the
    /// place is in the reserve. Otherwise each urgent message that is stashed would let in another.
    ISOLATES_COMPILED std::uint8_t readmit_to_stash(std::int32_t stashed) noexcept;

    /// For a message that has found the port full. Its owner can't make room while it sends, and is
    /// not who the capacity is there to slow down, so the owner's messages go in all the same. One
    /// that is admitted weighs `weights::single`.
    [[nodiscard]] ISOLATES_COMPILED_COLD admission admit_if_own() noexcept;

    /// Adds the size of a message that has been admitted to its `weight`, and to the load.
    ISOLATES_INLINE void add_bulk(std::uint8_t& weight, std::size_t bytes) noexcept {
        if (bytes >= bytes_per_place && bounds_memory_) {
            load_.add_bulk(weight, bytes / bytes_per_place);
        }
    }

    /// Gives back a place whose message won't reach the owner.
    ISOLATES_COMPILED_COLD void cancel_admission(std::uint8_t weight) noexcept;

    void add_waiter() noexcept { waiters_.fetch_add(1); }

    // Acquire pairs with remove_waiter: a message that has waited is queued before the caller's.
    ISOLATES_INLINE bool has_waiters() const noexcept {
        return waiters_.load(std::memory_order_acquire) != 0;
    }

    /// A gateway takes `mail`, or returns why not and leaves it.
    virtual error forward(envelope_ptr& /*mail*/) noexcept { return error::closed; }

    /// What `admission::closed` meant.
    virtual error why_closed() const noexcept { return error::closed; }

    // Inside the owner only

    void remove_waiter() noexcept { waiters_.fetch_sub(1, std::memory_order_release); }

    /// A handler has taken a message of this weight.
    ISOLATES_INLINE void vacate(std::uint8_t weight) noexcept {
        if (weight != 0) {
            weight == weights::single ? load_.remove(weights::single) : remove_weight(weight);
            offer_room();
        }
    }

    std::uint32_t capacity() const noexcept {
        return bounds_memory_ ? default_capacity : static_cast<std::uint32_t>(load_.limit());
    }

    /// The count of the messages that are admitted and not taken. Sequential: see `take_place`.
    std::int32_t load() const noexcept { return load_.count(); }

    /// Takes over `mail`. A gateway is delivered nothing.
    virtual void deliver(envelope& mail);

    /// False for a mailbox whose actor has not been built yet.
    virtual bool can_deliver() const noexcept { return true; }

    owner_ptr<port_watchers> watchers;

protected:
    /// A capacity of zero makes a gateway.
    port(isolate_cell& owner, std::uint32_t capacity, bool of_actor = false) noexcept
        : owner_(owner),
          load_(capacity == unspecified_capacity ? default_capacity : capacity),
          bounds_memory_(capacity == unspecified_capacity),
          is_mailbox(of_actor),
          is_gateway(capacity == 0) {}

    ~port() = default;

    void mark_closed() noexcept {
        status_.store(status::closed, std::memory_order_relaxed);
        if (owner_ptr<port_watchers> const told = std::move(watchers)) {
            told->on_close();
        }
    }

    /// A gateway keeps its own count.
    virtual admission admit_past_capacity() noexcept { return admission::full; }

    /// For an urgent message that has found the port full. A gateway keeps its own count.
    ISOLATES_COMPILED virtual admission admit_to_reserve(std::uint8_t& weight) noexcept;

    void offer_room() const noexcept {
        if (watchers) {
            watchers->on_room();
        }
    }

    /// Called on any thread.
    virtual void on_unreferenced() noexcept = 0;

private:
    enum class status : std::uint8_t { open, draining, closed };

    ISOLATES_OUT_OF_LINE void remove_weight(std::uint8_t weight) noexcept {
        load_.remove(weight);
        leave_reserve(weight);
    }

    // Sequential: see `cancel_admission`.
    void leave_reserve(std::uint8_t weight) noexcept {
        if (weights::is_reserved(weight)) {
            reserve_used_.fetch_sub(1);
        }
    }

    /// Whether a message of no weight may just go in.
    ISOLATES_INLINE bool admits_freely(std::int32_t most) const noexcept {
        return is_open() && !owner_.is_simulated() && !has_waiters() && load_.is_below(most);
    }

    /// In a simulation, that includes a stop which the sender has posted and which has not arrived.
    bool is_closed_to_sender(counting how) noexcept;

    ISOLATES_COMPILED_OUT_OF_LINE admission admit_slowly(std::uint32_t count,
                                                         counting how) noexcept;

    ISOLATES_INLINE admission take_place(std::uint32_t count, std::int32_t most) noexcept {
        if (!load_.try_add(count, most)) {
            owner_.runtime().simulation->on_direct_effect(&owner_);
            return is_open() ? admit_past_capacity() : admission::closed;
        }

        // Both are sequential: either we see that a stop has begun, or it sees our place and waits.
        if (count != 0 && status_.load() != status::open) [[unlikely]] {
            cancel_admission(count == 1 ? weights::single : weights::sample);
            return admission::closed;
        }
        return admission::granted;
    }

    isolate_cell& owner_;
    port_load load_;
    std::atomic<std::uint32_t> waiters_{0};

protected:
    ref_count refs;

    // The small members come last, so that those of a derived class fill the same word.

private:
    std::atomic<status> status_{status::open};
    std::atomic<std::uint8_t> reserve_used_{0};
    bool const bounds_memory_ : 1;

public:
    /// Whether its messages keep a paused isolate alive, and outlast a restart.
    bool const is_mailbox : 1;

    bool const is_gateway : 1;
};

using port_ref = ref<port>;

}  // namespace isolates::detail
