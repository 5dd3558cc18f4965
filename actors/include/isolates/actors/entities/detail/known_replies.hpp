#pragma once

#include <isolates/actors/entities/entity_store.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace isolates::detail::hosting {

/// What the store has said of the request ids in an entity's waiting mail. An id that it lacked
/// stays new for as long as the entity's copy is current.
class known_replies {
public:
    /// Null if the store has not been asked.
    /// @pre No look-up is under way.
    stored::reply const* find(std::string_view id) const {
        auto const found = replies_.find(id);
        return found != replies_.end() ? &found->second : nullptr;
    }

    void forget(std::string const& id) { replies_.erase(id); }

    void begin_look_up() noexcept { replies_.clear(); }

    /// Returns whether the look-up has room for another.
    bool add_to_look_up(std::string_view id) {
        replies_.emplace(id, stored::reply());
        unanswered_ = replies_.size();
        return replies_.size() < most_ids;
    }

    /// Calls `visit(id)` for each id of the look-up.
    template <class Visit>
    void for_each_id(Visit visit) const {
        for (auto const& entry : replies_) {
            visit(entry.first);
        }
    }

    /// `reply` is empty if the call has failed.
    void note_answer(std::string const& id, std::optional<stored::reply> reply) {
        --unanswered_;
        if (reply) {
            replies_[id] = std::move(*reply);
        } else {
            forget(id);
        }
    }

    bool is_looking_up() const noexcept { return unanswered_ != 0; }

private:
    /// As many as one call of the store takes.
    static constexpr std::size_t most_ids = 1024;

    std::map<std::string, stored::reply, std::less<>> replies_;
    std::size_t unanswered_ = 0;
};

}  // namespace isolates::detail::hosting
