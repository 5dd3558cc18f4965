#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/spawn/detail/timer_ticket.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <list>
#include <typeinfo>
#include <vector>

namespace isolates::detail {

/// The rules by which a simulation drops or delays messages. It owns the messages that they match.
class fault_table {
public:
    struct rule {
        port_ref target;
        std::type_info const* type;
        std::size_t drops_left = 0;
        duration delay{};

        bool is_spent() const noexcept { return drops_left == 0 && delay.is_zero(); }
    };

    enum class verdict { passes, dropped, delayed };

    rule& rule_for(port_ref const& target, std::type_info const& type) {
        rule* const found = find(target.get(), type);
        return found != nullptr ? *found : rules_.emplace_back(rule{target, &type});
    }

    /// Takes ownership of `mail`, unless the verdict is `passes`.
    verdict apply(envelope& mail, scheduler& clock) {
        rule* const found = find(mail.target, mail.type());
        if (found == nullptr || found->is_spent() || timer_ticket::is_one(mail)) {
            return verdict::passes;
        }
        if (found->drops_left != 0) {
            --found->drops_left;
            mail.target->cancel_admission(mail.weight);
            dropped_.emplace_back(&mail);
            forget_spent_rules();
            return verdict::dropped;
        }
        delayed_message& delayed = delayed_.emplace_back(*this, mail);
        delayed.place = std::prev(delayed_.end());
        clock.arm(delayed, found->delay.after(clock.now()));
        return verdict::delayed;
    }

    /// A rule refers to its port, so a spent one would keep an actor alive for no reason.
    void forget_spent_rules() noexcept {
        std::erase_if(rules_, [](rule const& each) { return each.is_spent(); });
    }

    void clear(scheduler& clock) noexcept {
        rules_.clear();
        for (delayed_message& delayed : delayed_) {
            clock.disarm(delayed);
        }
        delayed_.clear();
        dropped_.clear();
    }

private:
    struct delayed_message final : alarm {
        delayed_message(fault_table& all, envelope& mail) noexcept
            : table(all), prepared{mail.target, envelope_ptr(&mail)} {}

        void ring() noexcept override {
            std::move(prepared).post();
            table.delayed_.erase(place);
        }

        fault_table& table;
        addressed_message prepared;
        std::list<delayed_message>::iterator place;
    };

    rule* find(port const* target, std::type_info const& type) noexcept {
        for (rule& each : rules_) {
            if (each.target == target && *each.type == type) {
                return &each;
            }
        }
        return nullptr;
    }

    std::vector<rule> rules_;
    std::list<delayed_message> delayed_;
    // Kept, so that a lost request times out, as on a network, instead of failing at once.
    std::vector<envelope_ptr> dropped_;
};

}  // namespace isolates::detail
