// The accounts of the bank that proof.py runs, in two releases.
//
// An account keeps a journal of all its changes, and each reply says how long that is. So the final
// journals tell the order in which everything took effect.
#pragma once

#include <isolates/entities.hpp>

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace bank {

namespace iso = isolates;

struct entry {
    long transfer = 0;  ///< Zero for the opening deposit.
    long cents = 0;
    int release = 0;  ///< Of the program that wrote it.
};

template <int Release>
struct ledger;

template <>
struct ledger<1> {
    static constexpr std::string_view wire_name = "proof.ledger";
    long cents = 0;
    std::vector<entry> journal;
};

template <>
struct ledger<2> {
    static constexpr std::string_view wire_name = "proof.ledger";
    long cents = 0;
    std::vector<entry> journal;
    long entries_since_upgrade = 0;
};

/// An account as a handler has left it.
struct position {
    static constexpr std::string_view wire_name = "proof.position";
    long entries = 0;
    long cents = 0;
    bool has_changed = false;
};

struct credit {
    static constexpr std::string_view wire_name = "proof.credit";
    long transfer = 0;
    long cents = 0;
};

struct pay {
    static constexpr std::string_view wire_name = "proof.pay";
    using reply_type = position;
    long transfer = 0;
    std::string to;
    long cents = 0;
};

/// A payment that may overdraw the account.
struct daily_fee {
    static constexpr std::string_view wire_name = "proof.daily_fee";
    pay order;
};

struct open_account {
    static constexpr std::string_view wire_name = "proof.open_account";
    using reply_type = position;
    long cents = 0;
    long first_fee_in_ms = 0;
    pay fee;
};

struct balance {
    static constexpr std::string_view wire_name = "proof.balance";
    using reply_type = position;
};

/// Only the last release answers with the appended field.
struct statement {
    static constexpr std::string_view wire_name = "proof.statement";
    using reply_type = ledger<2>;
};

template <int Release>
class account {
public:
    using messages = iso::messages<open_account, pay, credit, daily_fee, balance, statement>;
    using state_type = ledger<Release>;

    explicit account(iso::entity<account> self) : self_(self) {}

    position operator()(open_account const& m) const {
        book(0, m.cents);
        self_.remind("fee", std::chrono::milliseconds(m.first_fee_in_ms), std::chrono::days(1),
                     daily_fee{m.fee});
        return where(true);
    }

    position operator()(pay const& m) const {
        bool const is_covered = m.cents <= self_.state().cents;
        if (is_covered) {
            debit(m);
        }
        return where(is_covered);
    }

    void operator()(credit m) const { book(m.transfer, m.cents); }
    void operator()(daily_fee const& m) const { debit(m.order); }
    position operator()(balance) const { return where(false); }

    ledger<2> operator()(statement) const {
        if constexpr (Release == 2) {
            return self_.state();
        } else {
            return {self_.state().cents, self_.state().journal};
        }
    }

private:
    void debit(pay const& order) const {
        book(order.transfer, -order.cents);
        self_.tell(order.to, credit{order.transfer, order.cents});
    }

    void book(long transfer, long cents) const {
        state_type& own = self_.edit();
        own.cents += cents;
        own.journal.push_back({transfer, cents, Release});
        if constexpr (Release == 2) {
            ++own.entries_since_upgrade;
        }
    }

    position where(bool has_changed) const {
        return {std::ssize(self_.state().journal), self_.state().cents, has_changed};
    }

    iso::entity<account> self_;
};

}  // namespace bank
