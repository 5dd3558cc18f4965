// Lets a test's own thread watch isolates, and shake hands with them.
#pragma once

#include <isolates/actors.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace faults {

namespace iso = isolates;
namespace asio = boost::asio;
using namespace std::chrono_literals;
using boost::system::error_code;

/// No wait of a passing test comes near this.
inline constexpr std::chrono::seconds hang_limit{60};

/// A number that any thread may raise and wait for. Copies share it.
class counter {
public:
    counter() = default;
    counter(counter const&) = default;
    counter& operator=(counter const&) = default;

    void add(long amount = 1) const {
        std::lock_guard const lock(state_->mutex);
        state_->value += amount;
        state_->changed.notify_all();
    }

    long get() const {
        std::lock_guard const lock(state_->mutex);
        return state_->value;
    }

    /// Blocks until the number is at least `target`. False if that takes too long.
    bool reaches(long target) const {
        std::unique_lock lock(state_->mutex);
        return state_->changed.wait_for(lock, hang_limit, [&] { return state_->value >= target; });
    }

private:
    struct state {
        std::mutex mutex;
        std::condition_variable changed;
        long value = 0;
    };

    std::shared_ptr<state> state_ = std::make_shared<state>();
};

/// A list that any thread may append to and wait for. Copies share it.
template <class T>
class journal {
public:
    journal() = default;
    journal(journal const&) = default;
    journal& operator=(journal const&) = default;

    void operator()(T entry) const {
        {
            std::lock_guard const lock(state_->mutex);
            state_->entries.push_back(std::move(entry));
        }
        size_.add();
    }

    std::vector<T> entries() const {
        std::lock_guard const lock(state_->mutex);
        return state_->entries;
    }

    long size() const { return size_.get(); }

    bool reaches(long size) const { return size_.reaches(size); }

    /// The one entry. Throws if there are more or fewer.
    T only() const {
        std::vector<T> const all = entries();
        if (all.size() != 1) {
            throw std::runtime_error("expected one entry, found " + std::to_string(all.size()));
        }
        return all.front();
    }

private:
    struct state {
        std::mutex mutex;
        std::vector<T> entries;
    };

    std::shared_ptr<state> state_ = std::make_shared<state>();
    counter size_;
};

/// A move-only value that counts its destruction.
class tracked {
public:
    explicit tracked(counter const& destroyed) : destroyed_(destroyed) {}

    tracked(tracked&& other) noexcept
        // NOLINTNEXTLINE(performance-move-constructor-init): a counter is only ever copied.
        : destroyed_(other.destroyed_), counts_(std::exchange(other.counts_, false)) {}

    ~tracked() {
        if (counts_) {
            destroyed_.add();
        }
    }

private:
    counter destroyed_;
    bool counts_ = true;
};

/// Records all that a runtime reports.
struct reports {
    iso::runtime_options options(iso::runtime_options base = {}) const {
        base.on_diagnostic = diagnostics;
        base.on_dead_letter = dead_letters;
        return base;
    }

    journal<iso::diagnostic> diagnostics;
    journal<iso::dead_letter> dead_letters;
};

/// Polls for a state that announces itself to nobody. False if it takes too long.
template <class Condition>
bool eventually(Condition holds) {
    auto const deadline = std::chrono::steady_clock::now() + hang_limit;
    while (!holds()) {
        if (std::chrono::steady_clock::now() > deadline) {
            return false;
        }
        std::this_thread::sleep_for(1ms);
    }
    return true;
}

template <class T>
T get(std::future<T> result) {
    if (result.wait_for(hang_limit) != std::future_status::ready) {
        throw std::runtime_error("an operation never completed");
    }
    return result.get();
}

inline iso::exit_notice join(iso::isolate const& joined) {
    return get(joined.async_join(asio::use_future));
}

/// The code of the `system_error` that `call` throws, if any.
template <class Call>
error_code error_of(Call call) {
    try {
        call();
    } catch (boost::system::system_error const& thrown) {
        return thrown.code();
    }
    return {};
}

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

struct echo {
    using reply_type = long;
    long value = 0;
};

struct echoer {
    using messages = iso::messages<echo>;

    long operator()(echo asked) const { return asked.value; }
};

/// Appends what it is sent to a journal.
template <class T>
struct recorder {
    using messages = iso::messages<T>;

    explicit recorder(journal<T> const& into) : record(into) {}

    void operator()(T message) const { record(std::move(message)); }

    journal<T> record;
};

/// An entry that lives until it is ended from outside.
inline void stay_alive() {
    iso::after(1h, [] {});
}

}  // namespace faults

template <>
struct isolates::is_sendable<faults::counter> : std::true_type {};

template <class T>
struct isolates::is_sendable<faults::journal<T>> : std::true_type {};

template <>
struct isolates::is_sendable<faults::tracked> : std::true_type {};
