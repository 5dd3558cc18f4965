#pragma once

#include <isolates/actors/entities/detail/reminder_set.hpp>
#include <isolates/actors/entities/entity_store.hpp>
#include <isolates/actors/spawn/held_reply.hpp>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail::hosting {

/// What one handler has changed, but for the state's bytes.
struct handler_changes {
    bool empty() const noexcept {
        return state == stored::state_change::keep && tells.empty() && reminders.empty() &&
               !consumed && !request;
    }

    stored::state_change state = stored::state_change::keep;
    std::vector<stored::outgoing_tell> tells;
    reminder_changes reminders;
    std::optional<stored::tell_id> consumed;
    std::optional<stored::remembered_request> request;
};

/// The handlers of one entity that commit together, and the replies that wait for that.
class commit_group {
public:
    bool empty() const noexcept { return !writes_ && replies_.empty() && !checks_; }

    /// Has the copy's version checked, even if no reply depends on that.
    void add_check() noexcept { checks_ = true; }

    /// If not, its replies need only a version check.
    bool writes() const noexcept { return writes_; }

    bool consumes_tells() const noexcept { return consumes_tells_; }

    /// Whether the entity has to wait for the store, so that a slow one makes no memory grow.
    bool is_full() const noexcept { return weight_ >= most_weight; }

    /// How many of its handlers have changed something for a plain `send`.
    std::size_t sends() const noexcept { return sends_; }

    std::size_t callers() const noexcept { return replies_.size(); }

    bool has_id(std::string_view id) const { return ids_.contains(id); }

    /// `is_mail` is false for a tell or a reminder, which the store still has if this is lost.
    void add(handler_changes changes, held_reply reply, bool is_mail) {
        bool const wrote = !changes.empty();
        writes_ = writes_ || wrote;
        sends_ += wrote && is_mail && !reply ? 1U : 0U;
        weight_ += wrote || reply ? weight_of_record : 0;
        if (reply) {
            replies_.push_back({std::move(reply), wrote});
        }

        if (changes.state != stored::state_change::keep) {
            write_.change = changes.state;
        }
        for (stored::outgoing_tell& each : changes.tells) {
            weight_ += weight_of_record + each.message.bytes.size();
            receivers_.emplace(each.to_name, each.to_key);
            write_.tells.push_back(std::move(each));
        }
        for (auto& [name, reminder] : changes.reminders) {
            weight_ += reminder ? reminder->message.bytes.size() : 0;
            reminders_.insert_or_assign(name, std::move(reminder));
        }
        if (changes.consumed) {
            consumes_tells_ = true;
            write_.consumed.push_back(std::move(*changes.consumed));
        }
        if (changes.request) {
            weight_ += changes.request->reply.size();
            ids_.insert(changes.request->id);
            write_.requests.push_back(std::move(*changes.request));
        }
    }

    /// `state` is what the last of its handlers has left.
    stored::write take_write(std::string key, stored::version expected,
                             std::optional<stored::value> const& state) {
        write_.key = std::move(key);
        write_.expected = expected;
        if (state && write_.change == stored::state_change::put) {
            write_.state = *state;
        }
        for (auto& [name, reminder] : std::exchange(reminders_, {})) {
            reminder ? write_.reminders.push_back(std::move(*reminder))
                     : write_.forgotten.push_back(name);
        }
        return std::exchange(write_, {});
    }

    /// The name and the key of each entity that it has a tell for.
    auto const& receivers() const noexcept { return receivers_; }

    void release_replies() noexcept {
        for (waiting_reply& each : replies_) {
            each.reply.release();
        }
    }

    /// Requests that have changed something fail with `why`, and the others with `not_committed`.
    void fail_replies(error why) noexcept {
        for (waiting_reply& each : replies_) {
            each.reply.set_error(each.wrote ? why : error::not_committed);
        }
        release_replies();
    }

private:
    struct waiting_reply {
        held_reply reply;
        bool wrote;
    };

    /// In bytes, roughly. It lets some 16,000 small handlers share a sync.
    static constexpr std::size_t most_weight = std::size_t{4} << 20;
    static constexpr std::size_t weight_of_record = 256;

    stored::write write_;
    reminder_changes reminders_;
    std::vector<waiting_reply> replies_;
    std::set<std::string, std::less<>> ids_;
    std::set<std::pair<std::string, std::string>> receivers_;
    std::size_t weight_ = 0;
    std::size_t sends_ = 0;
    bool writes_ = false;
    bool checks_ = false;
    bool consumes_tells_ = false;
};

}  // namespace isolates::detail::hosting
