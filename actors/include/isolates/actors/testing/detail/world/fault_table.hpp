#pragma once

#include <isolates/actors/core/detail/letter.hpp>
#include <isolates/scheduler/scheduler.hpp>

#include <list>
#include <typeinfo>
#include <vector>

namespace isolates::detail {

/// Which letters a simulation loses or holds back, and those letters.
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
    verdict judge(letter& mail, scheduler& clock) {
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
        held_letter& held = held_.emplace_back(*this, mail);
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
        for (held_letter& held : held_) {
            clock.disarm(held);
        }
        held_.clear();
        lost_.clear();
    }

private:
    struct held_letter final : alarm {
        held_letter(fault_table& all, letter& mail) noexcept
            : table(all), sealed{mail.target, letter_ptr(&mail)} {}

        void ring() noexcept override {
            std::move(sealed).post();
            table.held_.erase(place);
        }

        fault_table& table;
        envelope sealed;
        std::list<held_letter>::iterator place;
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
    std::list<held_letter> held_;
    // Kept, so that a lost request times out, as on a network, instead of failing at once.
    std::vector<letter_ptr> lost_;
};

}  // namespace isolates::detail
