// The checks themselves: they must pass the test kit's store, and find a broken one's mistakes.

#include "records.hpp"

#include <isolates/actors/entities/faulty_store.hpp>

namespace store_checks_test {

using namespace harness;

/// Changes each write before a sound store gets it.
class broken_store final : public isolates::entity_store {
public:
    using mistake = void (*)(entity_store&, std::string_view, stored::write&);

    broken_store(store_ptr sound, mistake change) : sound_(std::move(sound)), change_(change) {}

    std::vector<stored::outcome> commit(std::string_view name,
                                        std::span<stored::write const> writes) override {
        std::vector changed(writes.begin(), writes.end());
        for (stored::write& each : changed) {
            change_(*sound_, name, each);
        }
        return sound_->commit(name, changed);
    }

    bool is_exclusive() const noexcept override { return true; }
    stored::time now() override { return sound_->now(); }

    std::vector<stored::snapshot> load(std::string_view name,
                                       std::span<std::string const> keys) override {
        return sound_->load(name, keys);
    }

    std::vector<stored::version> versions(std::string_view name,
                                          std::span<std::string const> keys) override {
        return sound_->versions(name, keys);
    }

    std::vector<stored::reply> replies(std::string_view name,
                                       std::span<stored::request_query const> queries) override {
        return sound_->replies(name, queries);
    }

    std::vector<std::vector<stored::incoming_tell>>
    tells(std::string_view name, std::span<stored::tell_query const> queries) override {
        return sound_->tells(name, queries);
    }

    std::vector<std::string> keys_with_tells(std::string_view name,
                                             std::optional<std::string> const& after,
                                             std::size_t limit) override {
        return sound_->keys_with_tells(name, after, limit);
    }

    std::vector<stored::due_key> keys_with_reminders(std::string_view name, stored::time until,
                                                     std::optional<stored::due_key> const& after,
                                                     std::size_t limit) override {
        return sound_->keys_with_reminders(name, until, after, limit);
    }

    std::size_t expire(std::string_view name, stored::time until, std::size_t limit) override {
        return sound_->expire(name, until, limit);
    }

private:
    store_ptr sound_;
    mistake change_;
};

std::string failures_of(broken_store::mistake change) {
    store_ptr const sound = isolates::testing::faulty_store();
    return isolates::testing::check_store(
        [&] { return std::make_shared<broken_store>(sound, change); });
}

TEST_CASE("the test kit's store keeps the contract") {
    store_ptr const store = isolates::testing::faulty_store();
    CHECK(isolates::testing::check_store([&] { return store_ptr(store); }) == "");
}

TEST_CASE("the checks find a store that ignores the expected version") {
    std::string const failures = failures_of([](auto& store, auto name, stored::write& write) {
        write.expected = store.versions(name, {&write.key, 1})[0];
    });
    check_has(failures, "versions: a write that expects an older version must conflict\n");
    check_has(failures, "random calls: commit has given the wrong outcome\n");
}

TEST_CASE("the checks find a store that cuts keys at a NUL, or keeps forgotten reminders") {
    std::string const failures = failures_of([](auto&, auto, stored::write& write) {
        write.forgotten.clear();
        if (write.key == std::string("a\0b", 3)) {
            write.key = "a";
        }
    });
    check_has(failures, "arbitrary bytes: ");
    check_has(failures, "random calls: ");
}

}  // namespace store_checks_test
