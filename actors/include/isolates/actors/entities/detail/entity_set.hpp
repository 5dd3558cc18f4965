// What the handles, the entities and the helpers of one `entities<A>` share.
//
// A set has these isolates, all in one group: the keeper (set_keeper.hpp), which is the parent of
// the others, the router, the store's driver if it has a store, and one for each key in the table.
#pragma once

#include <isolates/actors/entities/detail/entity_table.hpp>
#include <isolates/actors/entities/detail/store_driver.hpp>
#include <isolates/actors/entities/entity_options.hpp>
#include <isolates/actors/ports/send_port.hpp>
#include <isolates/actors/spawn/spawn_options.hpp>

#include <any>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>

namespace isolates::detail::hosting {

class entity_base;

/// Has the keeper look at the number of active entities.
struct review {};

inline void require_size(std::string_view text, std::size_t most, char const* what) {
    if (text.size() > most) {
        throw usage_error(std::string(what) + " can have at most " + std::to_string(most) +
                          " bytes, but has " + std::to_string(text.size()));
    }
}

inline void require_key(std::string_view key) {
    require_size(key, stored::max_key_size, "an entity's key");
}

class entity_set : public entity_host, public std::enable_shared_from_this<entity_set> {
public:
    explicit entity_set(entity_options const& given)
        : idle(given.idle),
          capacity(given.capacity),
          max_active(given.max_active),
          remember(given.remember),
          store_address(given.store.get()),
          name_(given.name),
          is_exclusive_(given.store && given.store->is_exclusive()) {}

    std::string const& name() const noexcept final { return name_; }
    bool has_exclusive_store() const noexcept final { return is_exclusive_; }
    std::any const& router() const noexcept final { return any_router; }
    std::any const& binding() const noexcept final { return any_binding; }

    inline void refresh(std::function<void()> done) final;

    /// Wakes the key's entity wherever that is hosted.
    void announce(std::string_view key) {
        entity_placement* const chooser = placement();
        if (chooser != nullptr && chooser->locate(key).where != entity_location::kind::here) {
            chooser->wake(key);
        } else {
            wake(key);
        }
    }

    entity_location locate(std::string_view key) const {
        entity_placement* const chooser = placement();
        if (chooser != nullptr) {
            return chooser->locate(key);
        }
        return {is_placed ? entity_location::kind::undecided : entity_location::kind::here};
    }

    /// Acquire pairs with `set_placement`.
    entity_placement* placement() const noexcept {
        return placement_.load(std::memory_order_acquire);
    }

    void set_placement(std::shared_ptr<entity_placement> chooser) noexcept {
        owned_placement_ = std::move(chooser);
        placement_.store(owned_placement_.get(), std::memory_order_release);
    }

    /// Returns a number that is greater than all before. It is even, and leaves the odd one below
    /// it to the caller.
    std::uint64_t advance_epoch() noexcept {
        return epoch.fetch_add(2, std::memory_order_relaxed) + 2;
    }

    /// Has the keeper look at `active` soon. Acquire and release pair with `begin_review`, so that
    /// a review that is pending sees the caller's count.
    void ask_for_review() {
        if (!is_review_pending_.exchange(true, std::memory_order_acq_rel)) {
            std::ignore = reviews.try_send(review{});  // A keeper that is stopping needs none.
        }
    }

    void begin_review() noexcept { is_review_pending_.exchange(false, std::memory_order_acq_rel); }

    /// No key gets a new isolate from here on. Relaxed: whoever sets it then takes each lock of the
    /// table, under which it is read.
    void close() noexcept { is_closed_.store(true, std::memory_order_relaxed); }
    bool is_closed() const noexcept { return is_closed_.load(std::memory_order_relaxed); }

    spawn_options options_for(std::string_view key) const {
        std::string called;
        called.reserve(name_.size() + 1 + key.size());
        called.append(name_).append(1, '/').append(key);
        return {.name = std::move(called), .capacity = capacity};
    }

    duration const idle;
    std::size_t const capacity;
    std::size_t const max_active;
    duration const remember;
    void const* const store_address;  ///< Only the driver keeps the store.
    std::shared_ptr<store_clock> const clock = std::make_shared<store_clock>();

    // The constructor of `entities` sets these, before any entity exists. The keeper, which may end
    // meanwhile, takes the mutex first.
    std::mutex setup;
    bool is_placed = false;
    isolate keeper;
    send_port<review> reviews;
    managed_ref<actor_manager> router_manager;
    managed_ref<store_driver> driver;
    send_port<> driver_port;  ///< Keeps it alive.
    std::any any_router;
    std::any any_binding;

    entity_table<entity_base> table;

    // Both are relaxed: they only choose who retires.

    /// Orders the uses of entities, and tells a drain whether any has been busy.
    alignas(64) std::atomic<std::uint64_t> epoch{0};

    /// How many entities are active, and have not been asked to retire.
    alignas(64) std::atomic<std::size_t> active{0};

private:
    inline void relocate_all(std::shared_ptr<void> const& waiter);

    std::string const name_;
    bool const is_exclusive_;
    std::shared_ptr<entity_placement> owned_placement_;
    std::atomic<entity_placement*> placement_{nullptr};
    std::atomic<bool> is_review_pending_{false};
    std::atomic<bool> is_closed_{false};
};

}  // namespace isolates::detail::hosting
