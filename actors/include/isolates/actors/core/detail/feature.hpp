// How the layers above the core attach state to an isolate, without the core knowing them.
//
// A feature is a class that derives from `keyed_feature<"its name">`. An isolate has at most one
// feature of each key, and calls the feature's hooks only inside its own turns.
#pragma once

#include <isolates/actors/core/notices.hpp>
#include <isolates/scheduler/detail/block_cache.hpp>
#include <isolates/scheduler/detail/owner_ptr.hpp>
#include <isolates/scheduler/time.hpp>

#include <boost/assert.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <utility>

namespace isolates::detail {

class isolate_cell;
class runtime_state;

/// The FNV-1a hash of a feature's name. The address of a variable would not do as a key, since it
/// differs between shared libraries that hide their symbols.
struct feature_key {
    consteval feature_key(char const* name) noexcept {
        for (; *name != '\0'; ++name) {
            hash = (hash ^ static_cast<unsigned char>(*name)) * 16'777'619U;
        }
    }

    std::uint32_t hash = 2'166'136'261U;
};

struct uncaught_error {
    error_notice notice;
    std::exception_ptr exception;
    bool is_fatal;
};

/// State that an isolate has only from its first use. It is destroyed with the isolate's last
/// handle, on any thread.
class feature : public recycled {
public:
    feature(feature const&) = delete;
    feature& operator=(feature const&) = delete;
    virtual ~feature() = default;

    /// The feature that a child spawned into `runtime` gets, unless its options give it another.
    virtual owner_ptr<feature> inherit(runtime_state& /*runtime*/) const { return nullptr; }

    /// Called by the spawner, for a feature that an isolate has from the start.
    virtual void on_spawn(isolate_cell&) noexcept {}

    /// Returns whether somebody was told of the error.
    virtual bool on_error(uncaught_error const&) noexcept { return false; }

    virtual void on_exit(exit_notice const&) noexcept {}

    virtual void on_restart(restart_notice const&) noexcept {}

    /// A shutdown has asked the isolate to stop, and will kill it at `deadline`.
    virtual void on_shutdown(time_point /*deadline*/) noexcept {}

    /// A shutdown ends the isolate now. The isolate still has all its resources.
    virtual void on_ending_by_shutdown() noexcept {}

    /// The isolate has ended, and no coroutine or Asio handler is left. It may be called again.
    virtual void on_abandoned() noexcept {}

protected:
    explicit feature(std::uint32_t key) noexcept : key_(key) {}

private:
    friend class feature_list;

    std::atomic<feature*> next_{nullptr};
    std::uint32_t key_;  // Last, so that the small members of a derived class fill the same word.
};

template <feature_key Key>
class keyed_feature : public feature {
public:
    static constexpr std::uint32_t key = Key.hash;

    keyed_feature() noexcept : feature(key) {}
};

/// An isolate's features. Only the isolate adds one, and none is ever removed. So any thread may
/// `find` a feature, to read its gauges and constants.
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
        BOOST_ASSERT_MSG(present == nullptr || dynamic_cast<Feature*>(present) != nullptr,
                         "two features have the same key");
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
        BOOST_ASSERT(find(added->key_) == nullptr);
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

    ISOLATES_INLINE feature* find(std::uint32_t key) const noexcept {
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
