#pragma once

#include <isolates/actors/entities/entity_store.hpp>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bank {

namespace stored = isolates::stored;

/// A store for one set that breaks the contract on purpose, to show that the checks would notice.
/// It tells a copy that is out of date that it is not.
class unfenced_store final : public isolates::entity_store {
public:
    enum class gap {
        reads,  ///< Every version check passes.
        all,    ///< A commit also overwrites whatever version it finds.
    };

    unfenced_store(std::shared_ptr<entity_store> real, gap missing)
        : real_(std::move(real)), missing_(missing) {}

    std::vector<stored::snapshot> load(std::string_view name,
                                       std::span<std::string const> keys) override {
        std::vector<stored::snapshot> found = real_->load(name, keys);
        for (std::size_t i = 0; i < keys.size(); ++i) {
            believed_[keys[i]] = found[i].version;
        }
        return found;
    }

    std::vector<stored::version> versions(std::string_view,
                                          std::span<std::string const> keys) override {
        std::vector<stored::version> found;
        for (std::string const& key : keys) {
            found.push_back(believed_[key]);
        }
        return found;
    }

    std::vector<stored::outcome> commit(std::string_view name,
                                        std::span<stored::write const> writes) override {
        std::vector<stored::write> passed(writes.begin(), writes.end());
        for (stored::write& each : passed) {
            believed_[each.key] = each.expected + 1;
            if (missing_ == gap::all) {
                each.expected = real_->versions(name, {&each.key, 1}).front();
            }
        }
        return real_->commit(name, passed);
    }

    // The rest is the real store's.

    bool is_exclusive() const noexcept override { return real_->is_exclusive(); }
    stored::time now() override { return real_->now(); }

    std::vector<stored::reply> replies(std::string_view name,
                                       std::span<stored::request_query const> queries) override {
        return real_->replies(name, queries);
    }

    std::vector<std::vector<stored::incoming_tell>>
    tells(std::string_view name, std::span<stored::tell_query const> queries) override {
        return real_->tells(name, queries);
    }

    std::vector<std::string> keys_with_tells(std::string_view name,
                                             std::optional<std::string> const& after,
                                             std::size_t limit) override {
        return real_->keys_with_tells(name, after, limit);
    }

    std::vector<stored::due_key> keys_with_reminders(std::string_view name, stored::time until,
                                                     std::optional<stored::due_key> const& after,
                                                     std::size_t limit) override {
        return real_->keys_with_reminders(name, until, after, limit);
    }

    std::size_t expire(std::string_view name, stored::time until, std::size_t limit) override {
        return real_->expire(name, until, limit);
    }

private:
    std::shared_ptr<entity_store> real_;
    gap missing_;
    std::map<std::string, stored::version>
        believed_;  // What each key's copy takes its version for.
};

}  // namespace bank
