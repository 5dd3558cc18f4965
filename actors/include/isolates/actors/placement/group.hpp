#pragma once

#include <isolates/actors/async/detail/completion.hpp>
#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/core/priority.hpp>
#include <isolates/actors/shutdown/shutdown_report.hpp>
#include <isolates/serialization/immutable.hpp>
#include <isolates/serialization/is_sendable.hpp>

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

struct group_state;

}  // namespace detail

/// Isolates of one runtime that share data and callbacks, and can be ended together.
///
/// An isolate joins by `spawn_options::group`, or else is in its spawner's group. The handle is
/// sendable and may be used from any thread; dropping it ends nothing. Using an empty one throws
/// `usage_error`.
class group {
public:
    group() = default;

    ISOLATES_COMPILED explicit group(group_options given);

    /// The current isolate's group; empty if it is in none.
    ISOLATES_COMPILED static group current();

    explicit operator bool() const noexcept { return inside_ != nullptr; }

    friend bool operator==(group const&, group const&) = default;

    std::string const& name() const { return options().name; }

    /// The group's `.data`. Throws `usage_error` unless that is an `immutable<T>`.
    template <class T>
    T const& data() const {
        auto const* const held = std::any_cast<immutable<T>>(&options().data.held_);
        if (held == nullptr || !*held) {
            detail::throw_usage_error("group::data", "was asked for a type that the group lacks");
        }
        return **held;
    }

    /// How many members have not exited.
    ISOLATES_COMPILED std::size_t size() const;

    /// Kills every member, and any child that one still spawns into the group.
    ISOLATES_COMPILED void kill(priority when = priority::before_next_event) const;

    /// Asks all present members at once to stop, as `isolate::stop` does. Unlike `async_shutdown`,
    /// it does not wait for their work first, keeps no order and kills nobody.
    ISOLATES_COMPILED void stop() const;

    /// Completes with `(error_code)` once no member is left. A member gets `would_deadlock`.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_join(Token&& token = {}) const {
        require_state();
        return detail::async_operation<detail::result_of_envelope<void>>(
            [self = *this](detail::completion_ptr waiting) { self.start_join(std::move(waiting)); },
            std::forward<Token>(token));
    }

    /// Does for the members what `runtime::async_shutdown` does for all isolates. Work outside the
    /// group is not waited for. Completes with `(error_code, shutdown_report)`.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_shutdown(duration grace, Token&& token = {}) const {
        require_state();
        return detail::async_operation<detail::result_of_envelope<shutdown_report>>(
            [self = *this, grace](detail::completion_ptr waiting) {
                self.start_shutdown(grace, std::move(waiting));
            },
            std::forward<Token>(token));
    }

private:
    friend detail::access;

    detail::group_state& require_state() const {
        if (!inside_) {
            detail::throw_usage_error("a group handle", "was used while empty");
        }
        return *inside_;
    }

    ISOLATES_COMPILED group_options const& options() const;
    ISOLATES_COMPILED void start_join(detail::completion_ptr waiting) const;
    ISOLATES_COMPILED void start_shutdown(duration grace, detail::completion_ptr waiting) const;

    std::shared_ptr<detail::group_state> inside_;
};

template <>
struct is_sendable<group> : std::true_type {};

namespace detail {

/// The feature of an isolate that is in `joined`. Throws if that belongs to another runtime.
ISOLATES_COMPILED owner_ptr<feature> make_membership(group joined, runtime_state& runtime);

/// Null if `cell` is in none.
ISOLATES_COMPILED group const* group_of(isolate_cell const& cell) noexcept;

}  // namespace detail

}  // namespace isolates

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/placement/detail/group.ipp>
#endif
