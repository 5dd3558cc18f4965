#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <list>
#include <typeinfo>
#include <vector>

namespace isolates::detail {

/// Which messages a simulation loses or holds back, and those messages.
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

    /// Takes `mail` unless it passes.
    verdict judge(envelope& mail, scheduler& clock) {
        rule* const found = find(mail.target, mail.type());
        if (found == nullptr || found->is_spent()) {
            return verdict::passes;
        }
        if (found->drops_left != 0) {
            --found->drops_left;
            mail.target->cancel_admission(mail.weight);
            lost_.emplace_back(&mail);
            forget_spent_rules();
            return verdict::dropped;
        }
        delayed_message& held = held_.emplace_back(*this, mail);
        held.place = std::prev(held_.end());
        clock.arm(held, found->delay.after(clock.now()));
        return verdict::delayed;
    }

    /// A rule refers to its port, and so keeps an actor alive.
    void forget_spent_rules() noexcept {
        std::erase_if(rules_, [](rule const& each) { return each.is_spent(); });
    }

    void clear(scheduler& clock) noexcept {
        rules_.clear();
        for (delayed_message& held : held_) {
            clock.disarm(held);
        }
        held_.clear();
        lost_.clear();
    }

private:
    struct delayed_message final : alarm {
        delayed_message(fault_table& all, envelope& mail) noexcept
            : table(all), prepared{mail.target, envelope_ptr(&mail)} {}

        void ring() noexcept override {
            std::move(prepared).post();
            table.held_.erase(place);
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
    std::list<delayed_message> held_;
    // Kept, so that a lost request times out, as on a network, instead of failing at once.
    std::vector<envelope_ptr> lost_;
};

}  // namespace isolates::detail
