#pragma once

#include <isolates/actors/entities/detail/store_clock.hpp>
#include <isolates/actors/entities/entity_store.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace isolates::detail::hosting {

/// One pass over what a store has pending, a page at a time: its clock, the tells, the reminders,
/// and the request ids that have expired.
class store_scan {
public:
    bool is_under_way() const noexcept { return stage_ != stage::over; }

    void begin() noexcept {
        stage_ = stage::clock;
        last_key_.reset();
        last_due_.reset();
    }

    void abandon() noexcept { stage_ = stage::over; }

    /// Makes one call, and returns the keys that it has found, each with the time to wake it.
    std::vector<stored::due_key> next_page(entity_store& store, std::string_view name,
                                           store_clock& clock, stored::time horizon) {
        std::vector<stored::due_key> found;
        if (stage_ == stage::clock) {
            clock.set(store.now());
            stage_ = stage::tells;
        } else if (stage_ == stage::tells) {
            for (std::string& key : store.keys_with_tells(name, last_key_, page_size)) {
                found.push_back({stored::time::min(), std::move(key)});
            }
            if (found.size() < page_size) {
                stage_ = stage::reminders;
            } else {
                last_key_ = found.back().key;
            }
        } else if (stage_ == stage::reminders) {
            found = store.keys_with_reminders(name, horizon, last_due_, page_size);
            if (found.size() < page_size) {
                stage_ = stage::expiry;
            } else {
                last_due_ = found.back();
            }
        } else if (store.expire(name, clock.now(), expiry_page_size) < expiry_page_size) {
            stage_ = stage::over;
        }
        return found;
    }

private:
    enum class stage { clock, tells, reminders, expiry, over };

    /// A quarter of a batch, so that the entities that a scan wakes don't outrun their loads.
    static constexpr std::size_t page_size = 256;

    /// More than one batch of commits adds, or expiry would fall behind.
    static constexpr std::size_t expiry_page_size = 8192;

    stage stage_ = stage::over;
    std::optional<std::string> last_key_;
    std::optional<stored::due_key> last_due_;
};

}  // namespace isolates::detail::hosting
