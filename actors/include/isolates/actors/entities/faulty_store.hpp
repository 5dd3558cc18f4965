#pragma once

#include <isolates/actors/entities/detail/memory_store.hpp>
#include <isolates/actors/entities/entity_store.hpp>
#include <isolates/actors/testing/simulation.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace isolates::testing {

struct faulty_store_options {
    /// Whether it says that nobody else shares its data, as SQLite does.
    bool exclusive = false;
};

/// An `entity_store` in memory that is slow, fails and loses answers when told to.
///
/// This is a handle, which converts to what `entity_options::store` takes. Copies share the data,
/// so two sets of one name stand for two processes on one database. Any thread may use it.
class faulty_store {
public:
    /// Its clock starts at the beginning of 2000, and follows virtual time. `sim` must outlive its
    /// use.
    explicit faulty_store(simulation& sim, faulty_store_options options = {})
        : faulty_store(options, [&sim] {
              using namespace std::chrono;
              return sys_days(2000y / January / 1) + floor<microseconds>(sim.now() - time_point());
          }) {}

    /// For a runtime with threads. Its clock is the system's.
    explicit faulty_store(faulty_store_options options = {})
        : faulty_store(options, [] {
              using namespace std::chrono;
              return floor<microseconds>(system_clock::now());
          }) {}

    operator std::shared_ptr<entity_store>() const noexcept { return store_; }

    /// From now on a call takes `length`, and has its effect half way.
    void set_latency(duration length) const { change(&faults::latency, length); }

    /// While it is not available, every call fails, and no commit is applied.
    void set_available(bool available) const { change(&faults::is_available, available); }

    // Each of these four is for the next `count` calls of `commit`. They apply in this order.

    /// Nothing is applied, and the store says so.
    void fail_commits(std::size_t count = 1) const { change(&faults::failed, count); }

    /// Nothing is applied, and the outcome is unknown.
    void lose_commits(std::size_t count = 1) const { change(&faults::lost, count); }

    /// The commit is applied, and the outcome is unknown.
    void lose_answers(std::size_t count = 1) const { change(&faults::unanswered, count); }

    /// The outcome is unknown, and the commit is tried only after the next load, as if it had been
    /// held up in the network. An exclusive store tries it before that load.
    void delay_commits(std::size_t count = 1) const { change(&faults::delayed, count); }

    /// Makes the loads of one entity report a corrupt row, or no longer.
    void set_corrupt(std::string_view name, std::string_view key, bool corrupt = true) const {
        auto const lock = store_->lock();
        store_->set_corrupt(name, key, corrupt);
    }

    /// How often `commit` has been called, which is how often a real store would have synced.
    std::size_t commits() const {
        auto const lock = store_->lock();
        return store_->commits;
    }

    /// How many tells are stored.
    std::size_t pending_tells() const {
        auto const lock = store_->lock();
        return store_->tell_count();
    }

private:
    using memory_store = detail::hosting::memory_store;
    using faults = memory_store::fault_plan;

    faulty_store(faulty_store_options options, std::function<stored::time()> clock)
        : store_(std::make_shared<memory_store>(options.exclusive, std::move(clock))) {}

    template <class T>
    void change(T faults::* field, T value) const {
        auto const lock = store_->lock();
        store_->faults.*field = value;
    }

    std::shared_ptr<memory_store> store_;
};

}  // namespace isolates::testing

template <>
struct isolates::is_sendable<isolates::testing::faulty_store> : std::true_type {};
