// The two ways in which features attach to an isolate. The isolate knows only these interfaces, and
// calls them only inside its own turns.
#pragma once

#include <isolates/actors/core/notices.hpp>
#include <isolates/scheduler/detail/block_cache.hpp>
#include <isolates/scheduler/detail/owner_ptr.hpp>
#include <isolates/scheduler/time.hpp>

#include <boost/intrusive/list.hpp>

#include <atomic>
#include <exception>
#include <utility>

namespace isolates::detail {

class isolate_cell;
class local_port;
class runtime_state;

using unlinking_hook =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// One of the many things that an isolate may own: a port, a timer, a coroutine, a wait.
class resident : public unlinking_hook {
public:
    /// What it is, for a shutdown or a report to say.
    enum class role {
        other,
        port,
        timer,
        sleep,
        receive,
        receiving_coroutine,
        request,
        send,
        join,
        coroutine,
    };

    virtual role current_role() const noexcept { return role::other; }

    /// The isolate whose reply or exit this waits for, or zero.
    virtual isolate_id awaited() const noexcept { return 0; }

    virtual local_port const* as_port() const noexcept { return nullptr; }

    /// Whether a message, or what a timer has begun, would be lost with it.
    virtual bool has_work_in_hand() const noexcept { return false; }

    /// The isolate has begun to end. Its coroutines and its state still exist.
    virtual void interrupt() noexcept = 0;

    /// The isolate's state is gone, and this is no longer on its list.
    virtual void evict() noexcept {}

protected:
    resident() = default;
    ~resident() = default;
};

using resident_list = boost::intrusive::list<resident, boost::intrusive::constant_time_size<false>>;

enum class feature_key : std::uint8_t {
    capacity,
    cut_short,
    cycles,
    deadlines,
    fatal_error,
    late_errors,
    group,
    guardian,
    heap,
    household,
    listeners,
    locals,
    memory_limit,
    name,
    other_scheduler,
    outcome,
    patience,
    pauses,
    process,
    restart_gate,
    runner,
    time_spent,
    waiting_room,
};

struct uncaught_error {
    error_notice notice;
    std::exception_ptr exception;
    bool is_fatal;
};

/// State that an isolate has at most once, and only from its first use. A derived class has a
/// `static constexpr feature_key key`. It is destroyed with the isolate's last handle, on any
/// thread.
class feature : public recycled {
public:
    explicit feature(feature_key key) noexcept : key_(key) {}
    feature(feature const&) = delete;
    feature& operator=(feature const&) = delete;
    virtual ~feature() = default;

    /// What a child that is spawned into `runtime` gets of this, unless its options say otherwise.
    virtual owner_ptr<feature> bequeath(runtime_state&) const { return nullptr; }

    /// Called by the spawner, for a feature that an isolate has from the start.
    virtual void on_birth(isolate_cell&) noexcept {}

    /// Returns whether somebody was told.
    virtual bool on_error(uncaught_error const&) noexcept { return false; }

    virtual void on_exit(exit_notice const&) noexcept {}

    virtual void on_restart(restart_notice const&) noexcept {}

    /// A shutdown has asked the isolate to stop, and will kill it at `deadline`.
    virtual void on_shutdown(time_point /*deadline*/) noexcept {}

    /// An isolate that was dismissed begins to end. It still has all its residents.
    virtual void on_dismissal() noexcept {}

    /// After an end, when no coroutine or Asio handler is left. It may be called again.
    virtual void on_abandoned() noexcept {}

private:
    friend class feature_list;

    std::atomic<feature*> next_{nullptr};
    feature_key key_;  // Last, so that the small members of a derived class fill the same word.
};

/// Decides whether an isolate that ends starts again, and when.
class restart_gate : public feature {
public:
    static constexpr feature_key key = feature_key::restart_gate;

    restart_gate() noexcept : feature(key) {}

    /// Any thread may ask this.
    virtual isolate_cell const& supervisor() const noexcept = 0;

    virtual bool wants_restart(isolate_cell& cell, exit_reason reason) const noexcept = 0;
    virtual bool survives_kills() const noexcept = 0;

    /// Asked once the state is gone, and again after every control request.
    virtual bool is_open(isolate_cell& cell) noexcept = 0;

    /// Called in place of `is_open` while a coroutine of the old incarnation keeps the state.
    virtual void on_delayed(isolate_cell& cell) noexcept = 0;

    virtual void queue_entry(isolate_cell& cell) noexcept = 0;

    /// Set by a shutdown: the isolate is restarted only to finish its mail.
    bool is_retiring = false;

    bool is_suspended = false;  ///< Its supervisor has ended this incarnation, for another's fault.
    bool is_forbidden = false;  ///< Its present or next end is its last.
    bool has_failed = false;    ///< The same, although it should have been restarted.
};

/// Only its owner adds to it, and nothing is removed. So any thread may `find` a feature, to read
/// its gauges and constants.
class feature_list {
public:
    feature_list() = default;

    // Relaxed: no other thread has either list yet.
    feature_list(feature_list&& other) noexcept : first_(follow(other.first_)) {
        other.first_.store(nullptr, std::memory_order_relaxed);
    }

    ~feature_list() {
        for (feature* each = follow(first_); each != nullptr;) {
            delete std::exchange(each, follow(each->next_));
        }
    }

    bool empty() const noexcept { return follow(first_) == nullptr; }

    template <class Feature>
    Feature* find() const noexcept {
        return static_cast<Feature*>(find(Feature::key));
    }

    /// The feature of that key that is there, or else `spare`, which goes last. A control request
    /// brings a spare along, so that serving it can't fail.
    template <class Feature>
    Feature& find_or(owner_ptr<Feature> spare) noexcept {
        feature* const present = find(spare->key_);
        return static_cast<Feature&>(present != nullptr ? *present : append(*spare.release()));
    }

    template <class Feature, class... Args>
    Feature& find_or_make(Args&... args) {
        auto* const present = find<Feature>();
        return present != nullptr ? *present : find_or(make_owned<Feature>(args...));
    }

    /// For the one feature that must be found without a search.
    /// @pre There is none of that key.
    void put_first(owner_ptr<feature> added) noexcept {
        // Relaxed: the release that follows publishes it.
        added->next_.store(follow(first_), std::memory_order_relaxed);
        first_.store(added.release(), std::memory_order_release);
    }

    /// Relaxed: only the owner asks this.
    feature& front() const noexcept { return *first_.load(std::memory_order_relaxed); }

    template <class Visit>
    void for_each(Visit visit) const {
        for (feature* each = follow(first_); each != nullptr; each = follow(each->next_)) {
            visit(*each);
        }
    }

private:
    // Acquire sees the feature's construction, from the release that added it.
    static feature* follow(std::atomic<feature*> const& link) noexcept {
        return link.load(std::memory_order_acquire);
    }

    ISOLATES_INLINE feature* find(feature_key key) const noexcept {
        feature* each = follow(first_);
        while (each != nullptr && each->key_ != key) {
            each = follow(each->next_);
        }
        return each;
    }

    feature& append(feature& added) noexcept {
        std::atomic<feature*>* last = &first_;
        while (feature* const each = follow(*last)) {
            last = &each->next_;
        }
        last->store(&added, std::memory_order_release);
        return added;
    }

    std::atomic<feature*> first_{nullptr};
};

}  // namespace isolates::detail
