#pragma once

#include <isolates/actors/placement/detail/group_members.hpp>
#include <isolates/actors/placement/group.hpp>

namespace isolates {

namespace detail {

struct group_state final : group_members {
    explicit group_state(group_options given) noexcept : options(std::move(given)) {}

    inline bool includes(isolate_cell const& cell) const noexcept override;

    group_options const options;
};

class membership final : public keyed_feature<"group">, group_member, embedded_event {
public:
    using feature::operator new;
    using feature::operator delete;

    membership(group joined, runtime_state& runtime) : group_(std::move(joined)) {
        state().bind_to(runtime);
    }

    group const& joined() const noexcept { return group_; }

    owner_ptr<feature> inherit(runtime_state& runtime) const override {
        return state().runtime() == &runtime ? make_owned<membership>(group_, runtime) : nullptr;
    }

    void on_spawn(isolate_cell& spawned) noexcept override {
        auto const* const parent =
            current_cell != nullptr ? current_cell->features().find<membership>() : nullptr;
        state().enter(*this, spawned,
                      parent != nullptr && parent->group_ == group_ ? parent : nullptr);
        if (state().options.on_start != nullptr) {
            is_queued_ = true;
            spawned.post_first(*this);
        }
    }

    /// A restart has destroyed whatever `on_start` had set up.
    void on_restart(restart_notice const&) noexcept override {
        if (state().options.on_start != nullptr && !std::exchange(is_queued_, true)) {
            cell->async_state().deferred_control.push_back(*this);
        }
    }

    void on_exit(exit_notice const& notice) noexcept override {
        if (auto const callback = state().options.on_exit) {
            runtime_state& runtime = cell->runtime();
            current_scope const outside(nullptr);
            try {
                callback(group_, notice);
            } catch (...) {
                runtime.report_stray_exception(std::current_exception());
            }
        }
        state().leave(*this);
    }

private:
    group_state& state() const noexcept { return *access::inside(group_); }

    void run() override {
        is_queued_ = false;
        state().options.on_start(group_);
    }

    group group_;
    bool is_queued_ = false;
};

/// The children of a supervisor that is a member end with it, so they count too.
inline bool group_state::includes(isolate_cell const& cell) const noexcept {
    for (auto const* each = &cell; each != nullptr; each = parent_of(*each)) {
        group const* const joined = group_of(*each);
        if (joined != nullptr && access::inside(*joined).get() == this) {
            return true;
        }
    }
    return false;
}

owner_ptr<feature> make_membership(group joined, runtime_state& runtime) {
    return make_owned<membership>(std::move(joined), runtime);
}

group const* group_of(isolate_cell const& cell) noexcept {
    auto const* const member = cell.features().find<membership>();
    return member != nullptr ? &member->joined() : nullptr;
}

}  // namespace detail

group::group(group_options given)
    : inside_(std::make_shared<detail::group_state>(std::move(given))) {}

std::size_t group::size() const {
    return require_state().size();
}

void group::kill(priority when) const {
    require_state().kill(when);
    if (when == priority::immediate && detail::current_cell != nullptr && current() == *this) {
        detail::checkpoint(*detail::current_cell);
    }
}

void group::stop() const {
    require_state().for_each_isolate(
        [](detail::isolate_cell& cell) { detail::stop_event::post(cell, detail::make_stop()); });
}

group group::current() {
    group const* const joined = detail::group_of(detail::require_isolate("group::current"));
    return joined != nullptr ? *joined : group();
}

group_options const& group::options() const {
    return require_state().options;
}

// A group that never had a member has no runtime, and nothing to wait for.

void group::start_join(detail::completion_ptr waiting) const {
    if (inside_->runtime() == nullptr) {
        detail::complete_soon(std::move(waiting));
        return;
    }
    detail::responder reply = detail::open_reply(*inside_->runtime(), std::move(waiting));
    if (detail::current_cell != nullptr && current() == *this) {
        reply.fail(error::would_deadlock);
        return;
    }
    inside_->when_empty(detail::make_owned<detail::replying_joiner>(std::move(reply)));
}

void group::start_shutdown(duration grace, detail::completion_ptr waiting) const {
    if (inside_->runtime() == nullptr) {
        detail::complete_soon(std::move(waiting));
    } else if (inside_->size() == 0) {
        // The runtime may be gone, and with it the clock that a shutdown runs on.
        detail::open_reply(*inside_->runtime(), std::move(waiting)).succeed();
    } else {
        inside_->shutdown().begin(grace, std::move(waiting), inside_);
    }
}

}  // namespace isolates
