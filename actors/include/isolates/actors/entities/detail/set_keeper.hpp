// The parent of a set's isolates. It retires the entities that are idle or too many, and drains the
// set when it is stopped.
#pragma once

#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/entities/detail/entity_base.hpp>
#include <isolates/actors/entities/detail/set_registry.hpp>
#include <isolates/actors/shutdown/shutdown_deadline.hpp>

#include <boost/asio/awaitable.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

namespace isolates::detail::hosting {

/// Kills what is left of a set when it is destroyed, however the keeper has ended.
class set_owner {
public:
    explicit set_owner(std::shared_ptr<entity_set> owned) noexcept : set_(std::move(owned)) {}

    set_owner(set_owner&&) noexcept = default;
    set_owner& operator=(set_owner&&) = delete;

    ~set_owner() {
        try {
            if (set_) {
                end_set();
            }
        } catch (std::bad_alloc const&) {  // The runtime's shutdown kills the rest.
        }
    }

    entity_set* operator->() const noexcept { return set_.get(); }
    entity_set& operator*() const noexcept { return *set_; }

private:
    void end_set() const {
        std::lock_guard const lock(set_->setup);
        set_->close();
        set_registry::instance().remove(*set_);
        if (entity_placement* const placement = set_->placement()) {
            placement->detach();
        }
        if (set_->router_manager) {
            set_->router_manager.kill();
        }
        if (set_->driver) {
            set_->driver.kill();
        }
        set_->table.for_each([](entity_base const&) { return true; },
                             [](managed_ref<entity_base> const& row) { row.kill(); });
    }

    std::shared_ptr<entity_set> set_;
};

}  // namespace isolates::detail::hosting

template <>
struct isolates::is_sendable<isolates::detail::hosting::set_owner> : std::true_type {};

namespace isolates::detail::hosting {

class set_keeper {
public:
    using messages = isolates::messages<review>;

    explicit set_keeper(set_owner owned) noexcept : set_(std::move(owned)) {}

    void operator()(review) {
        set_->begin_review();
        if (active() != 0 && !ticks_.active() && set_->idle != duration::max()) {
            epochs_ = {set_->advance_epoch()};
            ticks_ = every(std::max<duration::ticks>(set_->idle.as_ticks() / ticks_per_idle +
                                                         duration::ticks(1),
                                                     shortest_tick),
                           [this] { tick(); });
        }
        if (active() > set_->max_active) {
            evict();
        }
    }

    boost::asio::awaitable<void> on_stop() {
        {
            std::lock_guard const wait_for_constructor(set_->setup);
        }
        ticks_.cancel();
        recheck_.cancel();
        if (!set_->router_manager) {
            co_return;
        }
        co_await leave();
        co_await end_router();
        co_await settle();
        co_await close();
    }

private:
    /// An entity retires at most a quarter of `idle` late.
    static constexpr std::size_t ticks_per_idle = 4;

    static constexpr std::chrono::milliseconds shortest_tick{1};

    /// How soon the entities that had work are asked again.
    static constexpr std::chrono::milliseconds recheck_delay{100};

    /// The time between two looks of a drain.
    static constexpr std::chrono::milliseconds drain_pause{1};

    /// A message on its way is sent before one look, handled before the second, and seen by the
    /// third.
    static constexpr int quiet_looks = 3;

    std::size_t active() const noexcept { return set_->active.load(std::memory_order_relaxed); }

    void tick() {
        epochs_.push_back(set_->advance_epoch());
        if (epochs_.size() > ticks_per_idle) {
            retire_used_before(epochs_.front(), SIZE_MAX);
            epochs_.pop_front();
        }
        if (active() == 0) {
            ticks_.cancel();
        }
    }

    /// Going an eighth below the limit spreads the cost of the search over many activations.
    void evict() {
        std::vector<std::uint64_t> uses;
        set_->table.for_each(
            [&](entity_base const& entity) {
                if (entity.is_counted()) {
                    uses.push_back(entity.last_use());
                }
                return false;
            },
            [](auto const&) {});

        std::size_t const wanted = set_->max_active - set_->max_active / 8;
        if (uses.size() > wanted) {
            auto const last = uses.end() - static_cast<std::ptrdiff_t>(wanted) - 1;
            std::ranges::nth_element(uses, last);
            std::size_t const excess = uses.size() - wanted;
            retire_used_before(*last + 1, excess - retire_used_before(*last, excess));
        }
        recheck_.cancel();
        recheck_ = after(recheck_delay, [this] { (*this)(review{}); });
    }

    /// Asks up to `most`, and returns how many.
    std::size_t retire_used_before(std::uint64_t epoch, std::size_t most) {
        std::size_t asked = 0;
        auto const is_old = [epoch](entity_base const& entity) {
            return entity.is_counted() && entity.last_use() < epoch;
        };
        set_->table.for_each(is_old, [&](managed_ref<entity_base> const& row) {
            std::uint64_t const seen = row->last_use();
            if (asked < most && seen < epoch && row->uncount(*set_)) {
                ++asked;
                row.post([seen](entity_base& entity) { entity.retire_if_unused(seen); });
            }
        });
        return asked;
    }

    /// When one part in `parts` of the time that is left will have passed.
    static time_point share_of_time(int parts) {
        constexpr std::chrono::seconds without_deadline{3};
        time_point const deadline =
            this_isolate::shutdown_deadline().value_or(now() + without_deadline);
        return now() + (deadline - now()) / parts;
    }

    boost::asio::awaitable<void> leave() const {
        if (set_->driver) {
            set_->driver.post([](store_driver& driver) { driver.stop_scanning(); });
        }
        if (entity_placement* const placement = set_->placement()) {
            auto const has_left = std::make_shared<std::atomic<bool>>(false);
            time_point const limit = share_of_time(3);
            placement->leave(limit, [has_left] { *has_left = true; });
            while (!*has_left && now() < limit) {
                co_await async_sleep(drain_pause);
            }
        }
    }

    static void end_once_empty(managed_ref<actor_manager> const& router) {
        router.post([router](actor_manager& manager) {
            manager.refuse_mail();
            manager.has_mail() ? end_once_empty(router) : manager.end();
        });
    }

    boost::asio::awaitable<void> end_router() const {
        end_once_empty(set_->router_manager);
        isolate const router = set_->router_manager.isolate();
        co_await router.async_join();
    }

    struct visit_counts {
        std::size_t all = 0;
        std::size_t behind = 0;  ///< They have yet to serve the last visit.
    };

    visit_counts visit_all(void (entity_base::*member)()) const {
        visit_counts counts;
        set_->table.for_each([](entity_base const&) { return true; },
                             [&](managed_ref<entity_base> const& row) {
                                 ++counts.all;
                                 if (row->begin_visit()) {
                                     row.post([member](entity_base& one) { (one.*member)(); });
                                 } else {
                                     ++counts.behind;
                                 }
                             });
        return counts;
    }

    /// Retires the entities as they fall quiet. What their `on_stop` sends may activate others.
    boost::asio::awaitable<void> settle() const {
        time_point const limit = share_of_time(2);
        std::uint64_t epoch = set_->advance_epoch();
        for (int quiet = 0; quiet < quiet_looks && now() < limit;) {
            visit_counts const counts = visit_all(&entity_base::settle);
            if (counts.all == 0) {
                break;
            }
            co_await async_sleep(drain_pause);
            std::uint64_t const before = std::exchange(epoch, set_->advance_epoch());
            quiet = counts.behind == 0 && epoch == before + 2 ? quiet + 1 : 0;
        }
    }

    boost::asio::awaitable<void> close() const {
        set_->close();
        while (visit_all(&entity_base::close).all != 0) {
            co_await async_sleep(drain_pause);
        }
        if (set_->driver) {
            set_->driver.post([](store_driver& driver) { driver.finish(); });
            isolate const driver = set_->driver.isolate();
            co_await driver.async_join();
        }
    }

    set_owner set_;
    timer ticks_;
    timer recheck_;
    std::deque<std::uint64_t> epochs_;  // At the last ticks, oldest first.
};

}  // namespace isolates::detail::hosting
