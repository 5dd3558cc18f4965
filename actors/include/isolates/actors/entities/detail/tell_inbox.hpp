#pragma once

#include <isolates/actors/entities/detail/store_clock.hpp>
#include <isolates/actors/entities/entity_store.hpp>

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail::hosting {

/// Counts the failures of a tell or a reminder.
struct retry {
    void note_failure(stored::time now) noexcept { at = later(now, back_off(++failures)); }

    unsigned failures = 0;
    stored::time at{};
};

/// Pages through the tells that the store has for one entity. A pass starts at the first of them,
/// so each sender's come in order. Once one of a sender's is left out, so are the rest in that
/// pass.
class tell_inbox {
public:
    /// The store may have tells that no pass has seen.
    void note_news() noexcept { has_news_ = true; }

    bool is_reading() const noexcept { return is_reading_; }
    bool has_ready() const noexcept { return !ready_.empty(); }

    /// Whether the next page is due, provided that the store no longer has what `pop` has taken.
    bool wants_page() const noexcept {
        return !is_reading_ && ready_.empty() && (has_news_ || after_);
    }

    bool has_work() const noexcept { return is_reading_ || has_ready() || wants_page(); }

    stored::tell_query begin_page(std::string key) {
        is_reading_ = true;
        if (!after_) {
            has_news_ = false;
        }
        return {std::move(key), std::exchange(after_, std::nullopt), page_size};
    }

    /// A page that could not be read is given as an empty one. The next scan makes up for it.
    void end_page(std::vector<stored::incoming_tell> page, stored::time now) {
        is_reading_ = false;
        if (page.size() >= page_size) {
            after_ = page.back().id;
        }
        for (stored::incoming_tell& each : page) {
            auto const blocked = blocked_.find(sender_of(each.id));
            if (blocked != blocked_.end() && blocked->second.at > now) {
                skip_rest_of(each.id);
            } else {
                ready_.push_back(std::move(each));
            }
        }
    }

    /// @pre `has_ready()`, here and for `pop` and `block`.
    stored::incoming_tell const& front() const noexcept { return ready_.front(); }

    /// The front has been handled.
    stored::tell_id pop() {
        stored::tell_id id = std::move(ready_.front().id);
        ready_.pop_front();
        if (!blocked_.empty()) {
            blocked_.erase(sender_of(id));
        }
        return id;
    }

    /// The front has failed. Returns when its sender's tells are to be tried again.
    stored::time block(stored::time now) {
        sender const from = sender_of(front().id);
        skip_rest_of(front().id);
        ready_.remove_if([&](auto const& each) { return sender_of(each.id) == from; });
        blocked_[from].note_failure(now);
        return blocked_[from].at;
    }

private:
    using sender = std::pair<std::string, std::string>;

    /// Bounds the memory of an entity that has many waiting, and is as many as one commit takes.
    static constexpr std::size_t page_size = 256;

    static sender sender_of(stored::tell_id const& id) { return {id.from_name, id.from_key}; }

    void skip_rest_of(stored::tell_id const& id) {
        if (after_ && sender_of(*after_) == sender_of(id)) {
            after_->from_version = INT64_MAX;
            after_->index = INT32_MAX;
        }
    }

    std::list<stored::incoming_tell> ready_;  // Unlike a deque, it is small when empty.
    std::optional<stored::tell_id> after_;    // Empty unless a pass has a further page.
    std::map<sender, retry> blocked_;
    bool has_news_ = false;
    bool is_reading_ = false;
};

}  // namespace isolates::detail::hosting
