#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/core/priority.hpp>
#include <isolates/actors/placement/detail/group_members.hpp>
#include <isolates/actors/shutdown/shutdown_report.hpp>
#include <isolates/serialization/immutable.hpp>
#include <isolates/serialization/is_sendable.hpp>

#include <boost/asio/post.hpp>

#include <any>
#include <memory>
#include <string>
#include <utility>

namespace isolates {

class group;

/// An `immutable` of any type.
class group_data {
public:
    group_data() = default;

    template <class T>
    group_data(immutable<T> data) : held_(std::move(data)) {}

private:
    friend group;

    std::any held_;
};

/// The callbacks run in many isolates at once, and so can have no captures.
struct group_options {
    std::string name{};

    /// What `group::data` gives every member.
    group_data data{};

    /// Called inside each member, ahead of its entry and after each restart. What it throws is an
    /// uncaught error.
    void (*on_start)(group const&) = nullptr;

    /// Called for each member, however it ended: after its state is destroyed, ahead of its exit
    /// listeners, and outside any isolate. It may send.
    void (*on_exit)(group const&, exit_notice const&) = nullptr;
};

namespace detail {

struct group_state final : group_members {
    explicit group_state(group_options given) noexcept : options(std::move(given)) {}

    inline bool includes(isolate_cell const& cell) const noexcept override;

    group_options const options;
};

}  // namespace detail

/// Isolates of one runtime that share data and callbacks, and can be ended together.
///
/// An isolate joins by `spawn_options::group`, or else is in its spawner's group. The handle is
/// sendable and may be used from any thread; dropping it ends nothing. Using an empty one throws
/// `usage_error`.
class group {
public:
    group() = default;

    explicit group(group_options options)
        : inside_(std::make_shared<detail::group_state>(std::move(options))) {}

    /// The current isolate's group; empty if it is in none.
    static group current();

    explicit operator bool() const noexcept { return inside_ != nullptr; }

    friend bool operator==(group const&, group const&) = default;

    std::string const& name() const { return state().options.name; }

    /// The group's `.data`. Throws `usage_error` unless that is an `immutable<T>`.
    template <class T>
    T const& data() const {
        auto const* const held = std::any_cast<immutable<T>>(&state().options.data.held_);
        if (held == nullptr || !*held) {
            detail::throw_usage_error("group::data", "was asked for a type that the group lacks");
        }
        return **held;
    }

    /// How many members have not exited.
    std::size_t size() const { return state().size(); }

    /// Kills every member, and any child that one still spawns into the group.
    void kill(priority when = priority::before_next_event) const {
        state().kill(when);
        if (when == priority::immediate && detail::current_cell != nullptr && current() == *this) {
            detail::checkpoint(*detail::current_cell);
        }
    }

    /// Completes with `(error_code)` once no member is left. A member gets `would_deadlock`.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_join(Token&& token = {}) const {
        auto start = [self = *this](detail::runtime_state& runtime,
                                    detail::completion_ptr waiting) {
            detail::responder reply = detail::open_reply(runtime, std::move(waiting));
            if (detail::current_cell != nullptr && current() == self) {
                reply.fail(error::would_deadlock);
                return;
            }
            self.inside_->when_empty(detail::make_owned<detail::replying_joiner>(std::move(reply)));
        };
        return async_with_runtime<void>(std::move(start), std::forward<Token>(token));
    }

    /// Does for the members what `runtime::async_shutdown` does for all isolates. Work outside the
    /// group is not waited for. Completes with `(error_code, shutdown_report)`.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_shutdown(duration grace, Token&& token = {}) const {
        auto start = [state = inside_, grace](detail::runtime_state& runtime,
                                              detail::completion_ptr waiting) {
            // The runtime may be gone, and with it the clock that a shutdown runs on.
            if (state->size() == 0) {
                detail::open_reply(runtime, std::move(waiting)).succeed();
                return;
            }
            state->shutdown().begin(grace, std::move(waiting), state);
        };
        return async_with_runtime<shutdown_report>(std::move(start), std::forward<Token>(token));
    }

private:
    friend detail::access;

    detail::group_state& state() const {
        if (!inside_) {
            detail::throw_usage_error("a group handle", "was used while empty");
        }
        return *inside_;
    }

    /// A group that never had a member has no runtime, and nothing to wait for.
    template <class Result, class Start, class Token>
    auto async_with_runtime(Start start, Token&& token) const {
        state();
        return detail::async_operation<detail::result_of_envelope<Result>>(
            [state = inside_, start = std::move(start)](detail::completion_ptr waiting) {
                if (detail::runtime_state* const runtime = state->runtime()) {
                    start(*runtime, std::move(waiting));
                } else {
                    detail::complete_soon(std::move(waiting));
                }
            },
            std::forward<Token>(token));
    }

    std::shared_ptr<detail::group_state> inside_;
};

template <>
struct is_sendable<group> : std::true_type {};

namespace detail {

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
    for (auto const* each = &cell; each != nullptr; each = detail::parent_of(*each)) {
        auto const* const member = each->features().find<membership>();
        if (member != nullptr && access::inside(member->joined()).get() == this) {
            return true;
        }
    }
    return false;
}

}  // namespace detail

inline group group::current() {
    auto& features = detail::require_isolate("group::current").features();
    auto const* const member = features.find<detail::membership>();
    return member != nullptr ? member->joined() : group();
}

}  // namespace isolates
