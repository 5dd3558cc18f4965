// What a stored entity holds while it is active: a copy of what the store has, and what its
// handlers have changed since. It does no I/O; stored_entity.hpp does that.
//
// Handlers run ahead of the store. Each one that ends joins the `open` group, whose replies are
// held. One group at a time is `sent`, as a commit on the copy's version, or as a version check if
// it wrote nothing.
#pragma once

#include <isolates/actors/entities/detail/commit_group.hpp>
#include <isolates/actors/entities/detail/commit_pace.hpp>
#include <isolates/actors/entities/detail/known_replies.hpp>
#include <isolates/actors/entities/detail/reminder_set.hpp>
#include <isolates/actors/entities/detail/tell_inbox.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace isolates::detail::hosting {

/// Null for a request whose reply can't be stored.
using reply_encoder = std::string (*)(held_reply const&);

/// Where a handler's message has come from.
enum class source : std::uint8_t { mail, tell, reminder };

struct running_handler {
    handler_changes changes;
    reply_encoder encode_reply = nullptr;
};

struct entity_copy {
    void load(stored::snapshot found) {
        version = found.version;
        state = std::move(found.state);
        for (stored::reminder const& each : found.reminders) {
            reminders.set(each.name, each);
        }
        is_loaded = true;
        end_read();
    }

    void end_read() noexcept {
        is_reading = false;
        failed_reads = 0;
    }

    /// Whether all that its handlers have done is committed and answered.
    bool is_settled() const noexcept { return !sent && open.empty(); }

    bool has_uncommitted_id(std::string_view id) const {
        return open.has_id(id) || (sent && sent->has_id(id));
    }

    /// Whether the store still has tells that have been handled.
    bool has_uncommitted_tells() const noexcept {
        return open.consumes_tells() || (sent && sent->consumes_tells());
    }

    /// Whether the store has, or may have, work that this copy would have seen to.
    bool leaves_work() const noexcept {
        return is_lost || inbox.has_work() || origin != source::mail;
    }

    /// Adds the running handler to the open group. `left` is the state, if it has changed that.
    void keep_handler(std::optional<stored::value> left, held_reply reply) {
        handler_changes& made = handler->changes;
        if (made.state != stored::state_change::keep && left == state) {
            made.state = stored::state_change::keep;
        } else if (made.state != stored::state_change::keep) {
            state = std::move(left);
        }
        for (auto const& [name, reminder] : made.reminders) {
            reminders.set(name, reminder);
        }
        if (origin == source::tell) {
            made.consumed = inbox.pop();
        }
        open.add(std::move(made), std::move(reply),
                 std::exchange(origin, source::mail) == source::mail);
        handler.reset();
    }

    /// Drops the running handler's changes. Its error depends on the copy as any answer does, so it
    /// waits as one does.
    void undo_handler(held_reply error) {
        handler.reset();
        open.add({}, std::move(error), true);
    }

    /// The store has answered for it.
    commit_group take_sent() {
        awaits_own_id = false;
        return *std::exchange(sent, std::nullopt);
    }

    bool is_loaded = false;
    bool is_reading = false;  ///< Mail waits for the load, or for a look-up of ids.
    unsigned failed_reads = 0;
    bool is_retiring = false;
    bool is_lost = false;  ///< It is out of date, or may be, and goes once its object has.

    stored::version version = 0;
    std::optional<stored::value> state;  ///< As the last handler that has ended left it.
    reminder_set reminders;
    stored::time alarm = stored::time::max();  ///< The driver will wake it by then.
    tell_inbox inbox;

    known_replies replies;
    bool awaits_own_id = false;  ///< The first waiting request repeats one that is uncommitted.

    source origin = source::mail;  ///< Of the handler, or of the object's start.
    std::optional<running_handler> handler;
    bool is_turn_posted = false;
    bool wants_turn = false;  ///< A tell or a reminder has found the object busy.

    commit_group open;
    std::optional<commit_group> sent;
    bool is_send_posted = false;
    commit_pace pace;
};

}  // namespace isolates::detail::hosting
