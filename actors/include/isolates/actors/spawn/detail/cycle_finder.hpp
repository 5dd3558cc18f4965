// Finds actors whose suspended handlers wait for each other's replies.
//
// A busy actor blocks another if a request from that one's handler is held back in it, or is the
// one that it is handling. Such waits are usually short, and then nothing is done about them.
//
// 1. An actor that has been in one handler for a whole period publishes the waits that it holds
//    back, in the `wait_for_graph`. Each of their waiters is asked to publish the wait that it is
//    handling, and so on. Every cycle has a wait that is held back, so all of it gets there.
// 2. Whoever publishes a wait looks for a cycle through it.
// 3. The graph may be out of date, so each blocker of the cycle confirms in turn that its wait is
//    still on. Each began before the search and was on after it, so they were all on at once.
// 4. The last to confirm fails its request. Of those that are held back, that is the one in the
//    actor with the lowest id, so that two searches which find one cycle agree.
// 5. A wait that has failed or ended leaves the graph, and the search is repeated.
//
// A handler that takes over a `request<M>` blocks nobody, for it may have left the answer to a
// timer or to another isolate. Such a cycle is left to its timeouts.
#pragma once

#include <isolates/actors/async/detail/deadlines.hpp>
#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/spawn/detail/mailbox.hpp>
#include <isolates/actors/spawn/detail/wait_for_graph.hpp>

#include <algorithm>
#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace isolates::detail {

/// Where memory runs out, a cycle is left to its timeouts.
class cycle_finder final : public keyed_feature<"cycles">, timed {
public:
    explicit cycle_finder(mail_buffer_base& buffer) noexcept
        : cell_(*current_cell), buffer_(buffer) {
        buffer.finder = this;
    }

    /// `mail` is joining those that wait in `buffer`, which is the current actor's.
    static void on_held_back(mail_buffer_base& buffer, envelope& mail) noexcept {
        if ((buffer.finder == nullptr || !buffer.finder->is_linked()) &&
            blocked_by(&mail) != nullptr) {
            if_memory_allows([&buffer] { of(buffer).begin_period(); });
        }
    }

    /// A coroutine handler has ended.
    void on_handled() noexcept {
        has_moved_on_ = true;
        if (handled_.mail != nullptr) [[unlikely]] {
            withdraw(handled_);
        }
    }

    /// `mail` was the oldest that was held back.
    void on_released(envelope& mail) noexcept {
        has_moved_on_ = true;
        if (last_examined_ != nullptr) [[unlikely]] {
            release_examined(mail);
        }
    }

    /// Messages have been put ahead of those that were held back.
    ISOLATES_COLD void on_reordered() noexcept {
        withdraw_held_back();
        if (!is_linked() && !buffer_.waiting().empty()) {
            if_memory_allows([this] { begin_period(); });
        }
    }

    ISOLATES_COLD void on_given_up() noexcept {
        withdraw_held_back();
        on_handled();
        if (is_linked()) {
            deadlines::of(cell_).remove(*this);
        }
    }

private:
    static constexpr std::chrono::milliseconds period{20};

    struct published_wait {
        envelope* mail = nullptr;
        actor_wait wait;
    };

    /// A cycle whose waits are being confirmed, from the last to the first.
    struct suspicion {
        actor_wait origin;  // What the search began with.
        std::vector<actor_wait> cycle;
        std::size_t unconfirmed;
    };

    static cycle_finder& of(mail_buffer_base& buffer) {
        return buffer.finder != nullptr
                   ? *buffer.finder
                   : current_cell->features().find_or_make<cycle_finder>(buffer);
    }

    static isolate_cell* blocked_by(envelope* mail) noexcept {
        responder* const caller = mail != nullptr ? mail->caller() : nullptr;
        return caller != nullptr ? caller->blocked_actor() : nullptr;
    }

    template <class Function>
    static void if_memory_allows(Function function) noexcept {
        try {
            function();
        } catch (std::bad_alloc const&) {
        }
    }

    /// Calls `use(buffer)` inside `actor`, whose handler has been suspended, so that it has a
    /// `mail_buffer`.
    template <class Use>
    static void send_to(isolate_cell& actor, Use use) {
        auto serve = [use = std::move(use)](isolate_cell& reached) mutable {
            if_memory_allows([&] { use(*reached.features().find<mail_buffer_base>()); });
        };
        cell_ref const kept(&actor);
        actor.post_control(*make_control(nullptr, std::move(serve)).release());
    }

    ISOLATES_OUT_OF_LINE void begin_period() {
        has_moved_on_ = false;
        deadlines::of(cell_).add(*this, period);
    }

    void expire() override {
        if_memory_allows([this] {
            if (!has_moved_on_) {
                publish_held_back();
            } else if (last_examined_ != buffer_.waiting().back()) {
                begin_period();
            }
        });
    }

    ISOLATES_COLD void publish_held_back() {
        event_queue const& waiting = buffer_.waiting();
        while (last_examined_ != waiting.back()) {
            last_examined_ = static_cast<envelope*>(last_examined_ != nullptr ? last_examined_->next
                                                                              : waiting.front());
            publish(*last_examined_, true);
        }
    }

    ISOLATES_COLD static void publish_handled(mail_buffer_base& buffer) {
        if (current_cell->is_live() && blocked_by(buffer.handling) != nullptr &&
            of(buffer).handled_.mail == nullptr) {
            of(buffer).publish(*buffer.handling, false);
        }
    }

    ISOLATES_COLD void publish(envelope& mail, bool is_held_back) {
        actor_wait wait{blocked_by(&mail), &cell_, is_held_back};
        if (!wait.waiter) {
            return;
        }
        wait_for_graph::instance().add(wait);
        try {
            (is_held_back ? held_back_[wait.serial] : handled_) = {&mail, wait};
        } catch (...) {
            wait_for_graph::instance().remove(wait);
            throw;
        }
        send_to(*wait.waiter, &publish_handled);
        search_from(wait);
    }

    ISOLATES_COLD void withdraw(published_wait& ended) noexcept {
        actor_wait const wait = std::exchange(ended, {}).wait;
        wait_for_graph::instance().remove(wait);
        held_back_.erase(wait.serial);
    }

    void withdraw_held_back() noexcept {
        while (!held_back_.empty()) {
            withdraw(held_back_.begin()->second);
        }
        last_examined_ = nullptr;
    }

    ISOLATES_COLD void release_examined(envelope& mail) noexcept {
        if (!held_back_.empty() && held_back_.begin()->second.mail == &mail) {
            withdraw(held_back_.begin()->second);
        }
        if (last_examined_ == &mail) {
            last_examined_ = nullptr;
        }
    }

    ISOLATES_COLD static void search_from(actor_wait const& origin) {
        std::vector<actor_wait> cycle = wait_for_graph::instance().cycle_through(origin);
        if (cycle.empty()) {
            return;
        }
        auto const fails_sooner = [](actor_wait const& a, actor_wait const& b) {
            return a.is_held_back != b.is_held_back ? a.is_held_back
                                                    : a.blocker->id() < b.blocker->id();
        };
        std::rotate(cycle.begin(), std::min_element(cycle.begin(), cycle.end(), fails_sooner),
                    cycle.end());
        std::size_t const length = cycle.size();
        pass_on({origin, std::move(cycle), length});
    }

    ISOLATES_COLD static void pass_on(suspicion suspected) {
        isolate_cell& next = *suspected.cycle[suspected.unconfirmed - 1].blocker;
        send_to(next, [suspected = std::move(suspected)](mail_buffer_base& buffer) mutable {
            buffer.finder->confirm(std::move(suspected));
        });
    }

    ISOLATES_COLD void confirm(suspicion suspected) {
        published_wait* const own = find(suspected.cycle[--suspected.unconfirmed].serial);
        // The message of a handler that is being destroyed may be gone.
        bool const is_on = own != nullptr && (own->wait.is_held_back || cell_.is_live()) &&
                           blocked_by(own->mail) != nullptr;
        if (is_on && suspected.unconfirmed != 0) {
            pass_on(std::move(suspected));
            return;
        }
        if (is_on && own->wait.is_held_back) {
            fail(*own->mail, suspected.cycle);
        }
        if (own != nullptr) {
            withdraw(*own);
        }
        search_from(suspected.origin);
    }

    published_wait* find(std::uint64_t serial) noexcept {
        if (handled_.wait.serial == serial) {
            return &handled_;
        }
        auto const found = held_back_.find(serial);
        return found != held_back_.end() ? &found->second : nullptr;
    }

    /// @pre `mail` is the request of the first wait of `cycle`.
    void fail(envelope& mail, std::vector<actor_wait> const& cycle) const noexcept {
        BOOST_ASSERT(mail.caller() != nullptr && cycle.front().blocker == &cell_);
        isolate_cell const& asker = *cycle.front().waiter;
        cell_.runtime().reports.report(diagnostic_kind::deadlock, asker.id(), [&] {
            std::string text = "deadlock: " + asker.describe() + " waits for " + cell_.describe();
            for (std::size_t i = 1; i < cycle.size(); ++i) {
                text += ", which waits for " + cycle[i].blocker->describe();
            }
            return text + "; the first of these requests fails";
        });
        mail.is_void = true;
        mail.caller()->fail(error::deadlock);
    }

    isolate_cell& cell_;
    mail_buffer_base& buffer_;
    std::map<std::uint64_t, published_wait> held_back_;  // By serial, which is their order too.
    published_wait handled_;
    envelope* last_examined_ =
        nullptr;                 // The messages that wait, up to this one, need no other look.
    bool has_moved_on_ = false;  // In this period.
};

}  // namespace isolates::detail
