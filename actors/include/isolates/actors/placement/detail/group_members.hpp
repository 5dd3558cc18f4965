#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/shutdown/detail/isolate_set.hpp>
#include <isolates/actors/shutdown/detail/shutdown_sequence.hpp>

#include <boost/intrusive/list.hpp>

#include <memory>
#include <mutex>
#include <optional>

namespace isolates::detail {

struct group_member : boost::intrusive::list_base_hook<> {
    isolate_cell* cell = nullptr;
    bool is_doomed = false;  // A kill is on its way. Guarded by the group's mutex.
};

/// Who is in a group. A member leaves at its exit, and so before it retires.
class group_members : public isolate_set {
public:
    /// A group belongs to the runtime of its first member. Throws for any other.
    void bind_to(runtime_state& runtime) {
        std::lock_guard const lock(mutex_);
        if (!runtime_) {
            runtime_ = &runtime;
            shutdown_.emplace(runtime, *this);
        } else if (runtime_ != &runtime) {
            throw_usage_error("a group", "was used with two runtimes");
        }
    }

    /// Null until `bind_to`.
    runtime_state* runtime() noexcept {
        std::lock_guard const lock(mutex_);
        return runtime_.get();
    }

    /// @pre The group is bound.
    shutdown_sequence& shutdown() noexcept {
        BOOST_ASSERT(shutdown_);
        return *shutdown_;  // NOLINT(*-optional-access)
    }

    /// The child of a member that is being killed is killed at its spawn, so that none escapes the
    /// kill.
    void enter(group_member& member, isolate_cell& cell, group_member const* parent) noexcept {
        std::lock_guard const lock(mutex_);
        member.cell = &cell;
        members_.push_back(member);
        ++changes_;
        if (parent != nullptr && parent->is_doomed) {
            forbid_restart(cell);
            cell.request_abrupt_exit(exit_reason::killed);
        }
    }

    void leave(group_member& member) noexcept {
        std::unique_lock lock(mutex_);
        members_.erase(members_.iterator_to(member));
        ++changes_;
        auto waiting = members_.empty() ? when_empty_.take() : job_queue<joiner>();
        lock.unlock();
        joiner_list::tell_all(std::move(waiting));
    }

    /// Tells `waiter` as soon as no member is left.
    void when_empty(owner_ptr<joiner> waiter) noexcept {
        std::unique_lock lock(mutex_);
        if (!members_.empty()) {
            when_empty_.add(std::move(waiter));
        } else {
            lock.unlock();
            waiter->tell();
        }
    }

    std::size_t size() noexcept {
        std::lock_guard const lock(mutex_);
        return members_.size();
    }

    void kill(priority when) {
        std::lock_guard const lock(mutex_);
        for (group_member& member : members_) {
            member.cell->post_control(*make_kill(when, true).release());
            member.is_doomed = true;
        }
    }

    void for_each_isolate(std::function<void(isolate_cell&)> const& visit) override {
        std::lock_guard const lock(mutex_);
        for (group_member& member : members_) {
            visit(*member.cell);
        }
    }

    shutdown_kind kind_of_shutdown() const noexcept override { return shutdown_kind::group; }

    std::uint64_t change_count() noexcept override {
        std::lock_guard const lock(mutex_);
        return changes_;
    }

protected:
    group_members() = default;
    ~group_members() { shutdown_.reset(); }

private:
    std::mutex mutex_;  // Guards all below.
    ref<runtime_state> runtime_;
    std::optional<shutdown_sequence> shutdown_;
    boost::intrusive::list<group_member> members_;
    std::uint64_t changes_ = 0;
    joiner_list when_empty_;
};

}  // namespace isolates::detail
