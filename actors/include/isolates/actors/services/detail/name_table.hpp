#pragma once

#include <isolates/actors/core/detail/runtime_state.hpp>
#include <isolates/actors/ports/send_port.hpp>
#include <isolates/actors/services/detail/named_port.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace isolates::detail {

/// A runtime's or a node's names. A closed port has none, even before its isolate has come to say
/// so.
template <class Void = void, class Entry = named_port>  // Only programs with names compile it.
class name_table : public std::enable_shared_from_this<name_table<Void, Entry>> {
public:
    static constexpr feature_key key = "names";

    static std::shared_ptr<name_table> of(runtime_state& runtime) {
        runtime_services* const own = runtime.simulation->machine_services();
        return (own != nullptr ? *own : runtime.services).use<name_table>();
    }

    /// Returns false if an open port has the name, unless the current isolate gave it that before
    /// its last restart.
    bool add(std::string const& name, Entry port) {
        auto const entry = std::make_shared<Entry const>(std::move(port));
        std::shared_ptr<Entry const> replaced;  // Released after the lock.
        {
            std::lock_guard const lock(mutex_);
            registration& place = entries_[name];
            registrar const caller = registrar::current();
            if (place.is_open() && !caller.succeeds(place.by)) {
                return false;
            }
            replaced = std::exchange(place.entry, entry);
            place.by = caller;
        }
        try {
            listen_for_close(entry->target,
                             make_owned<name_release>(this->weak_from_this(), name, entry));
        } catch (...) {
            remove(name, entry.get());
            throw;
        }
        tell_watchers();
        return true;
    }

    /// With `only`, the name must still stand for that entry. Returns whether an open port had it.
    bool remove(std::string_view name, Entry const* only = nullptr) noexcept {
        std::shared_ptr<Entry const> removed;  // Released after the lock.
        std::unique_lock lock(mutex_);
        auto const found = entries_.find(name);
        if (found == entries_.end() || (only != nullptr && found->second.entry.get() != only)) {
            return false;
        }
        removed = std::move(found->second.entry);
        entries_.erase(found);
        lock.unlock();

        tell_watchers();
        return !removed->target->is_closed();
    }

    void clear() noexcept {
        decltype(entries_) removed;  // Released after the lock.
        std::lock_guard const lock(mutex_);
        removed.swap(entries_);
    }

    std::shared_ptr<Entry const> find(std::string_view name) const noexcept {
        std::lock_guard const lock(mutex_);
        auto const found = entries_.find(name);
        return found != entries_.end() && found->second.is_open() ? found->second.entry : nullptr;
    }

    /// In alphabetical order.
    std::vector<std::string> all() const {
        std::vector<std::string> names;
        std::lock_guard const lock(mutex_);
        for (auto const& [name, each] : entries_) {
            if (each.is_open()) {
                names.push_back(name);
            }
        }
        return names;
    }

    /// For as long as it exists, `watcher` is called after each `add` and `remove`. It must not
    /// throw.
    void watch(std::weak_ptr<std::function<void()> const> watcher) {
        std::lock_guard const lock(mutex_);
        for (auto& each : watchers_) {
            if (each.expired()) {
                each = std::move(watcher);
                return;
            }
        }
        watchers_.push_back(std::move(watcher));
    }

private:
    /// The incarnation that has registered a name. Its id is zero outside any isolate.
    struct registrar {
        static registrar current() noexcept {
            return current_cell != nullptr
                       ? registrar{current_cell->id(), incarnation_of(*current_cell)}
                       : registrar{};
        }

        bool succeeds(registrar const& other) const noexcept {
            return id == other.id && incarnation != other.incarnation;
        }

        isolate_id id = 0;
        std::uint32_t incarnation = 0;
    };

    struct registration {
        bool is_open() const noexcept { return entry && !entry->target->is_closed(); }

        std::shared_ptr<Entry const> entry;
        registrar by;
    };

    void tell_watchers() const noexcept {
        std::unique_lock lock(mutex_);
        for (std::size_t i = 0; i < watchers_.size(); ++i) {
            auto watcher = watchers_[i].lock();
            lock.unlock();
            if (watcher) {
                (*std::exchange(watcher, nullptr))();
            }
            lock.lock();
        }
    }

    /// Takes a closed port's entry out. It does not keep the port, and so its actor, alive.
    class name_release final : public listener {
    public:
        name_release(std::weak_ptr<name_table> table, std::string name,
                     std::weak_ptr<Entry const> entry) noexcept
            : table_(std::move(table)), name_(std::move(name)), entry_(std::move(entry)) {}

        void const* key() const noexcept override { return this; }

        bool has_lost_interest() const noexcept override { return entry_.expired(); }

        using listener::hear;

        void hear(close_notice const&) noexcept override {
            auto const table = table_.lock();
            if (auto const entry = entry_.lock(); table && entry) {
                table->remove(name_, entry.get());
            }
        }

    private:
        std::weak_ptr<name_table> table_;
        std::string name_;
        std::weak_ptr<Entry const> entry_;
    };

    mutable std::mutex mutex_;  // Guards all below.
    std::vector<std::weak_ptr<std::function<void()> const>> watchers_;
    std::map<std::string, registration, std::less<>> entries_;
};

}  // namespace isolates::detail
