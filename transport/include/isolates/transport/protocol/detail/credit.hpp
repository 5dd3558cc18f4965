// Flow control. A message is refused, or it goes out in its turn, so the order among ports is kept.
// No more goes out than the receiver will hold, so it can always read on to the control behind.
//
// The sender counts, for each port and for the link, what it has sent and not been given back. The
// receiver gives that back, in batches, as handlers finish with the messages.
#pragma once

#include <isolates/transport/link_limits.hpp>
#include <isolates/transport/protocol/detail/pump.hpp>
#include <isolates/transport/wire/detail/message_codec.hpp>
#include <isolates/transport/wire/detail/random_id.hpp>

#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace isolates::detail {

struct load {
    friend bool operator==(load, load) = default;

    friend load operator-(load a, load b) noexcept {
        return {a.messages - b.messages, a.bytes - b.bytes};
    }

    void add(std::size_t cost) noexcept {
        ++messages;
        bytes += static_cast<std::int64_t>(cost);
    }

    std::int64_t messages = 0;
    std::int64_t bytes = 0;
};

/// What a message counts as: about the memory that it takes once it is decoded.
constexpr std::size_t cost_of(std::size_t payload, std::size_t attachments) noexcept {
    return payload + 96 + 256 * attachments;
}

/// When a sender may go on. Room is left for one message of any size, and a port that is holding up
/// a lot leaves some more to the others.
class credit_rule {
public:
    explicit credit_rule(link_limits const& agreed) noexcept
        : for_all_(static_cast<std::int64_t>(agreed.waiting - agreed.message_size)),
          for_heavy_ports_(for_all_ - static_cast<std::int64_t>(agreed.waiting / 8)),
          light_port_(static_cast<std::int64_t>(agreed.waiting / 256)),
          on_the_wire_(static_cast<std::int64_t>(agreed.waiting - agreed.waiting / 64)) {}

    bool allows(load port, std::uint32_t capacity, std::int64_t link) const noexcept {
        return port.messages < capacity &&
               link < (port.bytes < light_port_ ? for_all_ : for_heavy_ports_);
    }

    /// An urgent message may use the port's reserve, and the room that a heavy port leaves.
    bool allows_urgent(load port, std::uint32_t capacity, std::int64_t link) const noexcept {
        return port.messages < std::int64_t{capacity} + places_for_urgent_mail && link < for_all_;
    }

    /// Senders that are allowed at the same moment, and notices, can take the link past its limit.
    /// What is beyond this waits at the sender. The rest is left for control.
    std::int64_t most_on_the_wire() const noexcept { return on_the_wire_; }

private:
    std::int64_t for_all_;
    std::int64_t for_heavy_ports_;
    std::int64_t light_port_;
    std::int64_t on_the_wire_;
};

/// What the receiver gives back for one port. `amount` is negative after a reconnection, for what
/// is still unhandled from before.
struct credit {
    random_id port{};
    load amount{};
    std::uint32_t capacity = 0;
};

/// The receiver's accounts. Receipts are repaid on any thread; the rest is called inside the link.
class credit_ledger {
public:
    /// An account exists while its port has anything unhandled or unreported.
    class account final : public creditor {
    public:
        account(credit_ledger& ledger, random_id const& port, std::uint32_t capacity) noexcept
            : ledger_(ledger), port_(port), capacity_(capacity) {}

        void repay(std::size_t cost) noexcept override { ledger_.repay(*this, cost); }

        account* next = nullptr;

    private:
        friend credit_ledger;

        credit_ledger& ledger_;
        random_id port_;
        std::uint32_t capacity_;
        load received_;  // The link's own. The ledger's mutex guards the rest.
        load handled_;
        load reported_;
        bool is_listed_ = false;
    };

    credit_ledger(isolate_cell& home, pump& reporter, std::size_t limit) noexcept
        : home_(home), reporter_(reporter), limit_(limit) {}

    /// The result lasts until the next `take_report`.
    account& open(random_id const& port, std::uint32_t capacity) {
        account& opened = accounts_.try_emplace(port, *this, port, capacity).first->second;
        if (opened.capacity_ != capacity) {
            std::lock_guard const lock(mutex_);
            opened.capacity_ = capacity;  // The name has gone to another port.
        }
        return opened;
    }

    /// Has the next report tell the capacity, even if nothing has been handled by then.
    void announce(account& opened) noexcept {
        std::lock_guard const lock(mutex_);
        list(opened);
    }

    receipt charge(account& charged, std::size_t cost) noexcept {
        charged.received_.add(cost);
        received_ += cost;
        return {home_, charged, cost};
    }

    /// Whether the link must read no more, which a sender that keeps to its credit does not cause.
    /// If so, the reporter is called when that may have changed.
    bool is_full() noexcept {
        if (received_ - handled_at_last_look_ < limit_) {
            return false;
        }
        std::lock_guard const lock(mutex_);
        handled_at_last_look_ = handled_;
        bool const is_still_full = received_ - handled_ >= limit_;
        is_wanted_ = is_wanted_ || is_still_full;
        return is_still_full;
    }

    bool has_unhandled() noexcept {
        std::lock_guard const lock(mutex_);
        return received_ != handled_;
    }

    bool is_empty() const noexcept { return accounts_.empty(); }

    /// Whether a port of an exact capacity has credit, which its sender should not have to ask for.
    bool has_exact_credit() const noexcept {
        return has_exact_credit_.load(std::memory_order_relaxed);
    }

    /// Makes the credit that there is, or else the next, due.
    void want() noexcept {
        std::lock_guard const lock(mutex_);
        is_wanted_ = true;
        is_due_.store(!listed_.empty(), std::memory_order_relaxed);
    }

    /// The sender of a new connection believes that nothing is unhandled.
    void begin_again() noexcept {
        std::lock_guard const lock(mutex_);
        for (auto& [port, each] : accounts_) {
            each.reported_ = each.received_;
            list(each);
        }
        is_due_.store(true, std::memory_order_relaxed);
    }

    /// Empty unless one is due.
    std::vector<credit> take_report() {
        std::vector<credit> report;
        if (!is_due_.load(std::memory_order_relaxed)) {
            return report;
        }
        std::lock_guard const lock(mutex_);
        while (account* const each = listed_.pop()) {
            each->is_listed_ = false;
            report.push_back({each->port_, each->handled_ - each->reported_, each->capacity_});
            each->reported_ = each->handled_;
            if (each->handled_ == each->received_) {
                accounts_.erase(report.back().port);
            }
        }
        handled_at_last_look_ = handled_;
        unreported_ = 0;
        is_wanted_ = false;
        has_exact_credit_.store(false, std::memory_order_relaxed);
        is_due_.store(false, std::memory_order_relaxed);
        return report;
    }

private:
    void repay(account& repaid, std::size_t cost) noexcept {
        std::unique_lock lock(mutex_);
        repaid.handled_.add(cost);
        handled_ += cost;
        unreported_ += cost;
        list(repaid);
        if (repaid.capacity_ <= largest_exact_capacity) {
            has_exact_credit_.store(true, std::memory_order_relaxed);
        }

        bool const is_due = is_wanted_ || unreported_ >= limit_ / 1024 ||
                            (repaid.handled_ - repaid.reported_).messages > repaid.capacity_ / 4;
        if (is_due && !is_due_.load(std::memory_order_relaxed)) {
            is_due_.store(true, std::memory_order_relaxed);
            lock.unlock();
            reporter_.request();
        }
    }

    void list(account& changed) noexcept {
        if (!std::exchange(changed.is_listed_, true)) {
            listed_.push_back(changed);
        }
    }

    isolate_cell& home_;
    pump& reporter_;
    std::size_t const limit_;
    std::unordered_map<random_id, account, random_id_hash> accounts_;
    std::uint64_t received_ = 0;
    std::uint64_t handled_at_last_look_ = 0;

    alignas(64) std::mutex mutex_;  // Guards all below.
    job_queue<account> listed_;     // Those with something to report.
    std::uint64_t handled_ = 0;
    std::size_t unreported_ = 0;
    bool is_wanted_ = false;
    // Both are also read without it. Relaxed: a request orders the first, and the second is a hint.
    std::atomic<bool> is_due_{false};
    std::atomic<bool> has_exact_credit_{false};
};

}  // namespace isolates::detail
