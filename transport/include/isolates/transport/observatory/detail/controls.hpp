#pragma once

#include <isolates/actors/control/isolate.hpp>
#include <isolates/actors/inspection/detail/survey.hpp>
#include <isolates/transport/observatory/detail/http_messages.hpp>

#include <map>
#include <vector>

namespace isolates::detail::observing {

/// Pauses, resumes and kills by id. Pauses use `key_`, so a resume can't end a pause
/// that the application relies on. All three throw `http_error` if the isolate has exited, or is
/// internal: a paused link, say, would hold back the control and the exit of all behind it.
class controls {
public:
    explicit controls(runtime_state& observed) noexcept : observed_(observed) {}

    /// Nobody else could resume them.
    ~controls() {
        for (auto const& [id, each] : paused_) {
            each.resume(key_);
        }
    }

    void pause(isolate_id id) {
        std::erase_if(paused_,
                      [](auto const& each) { return access::inside(each.second)->has_exited(); });
        paused_.try_emplace(id, find(id)).first->second.pause(key_);
    }

    void resume(isolate_id id) {
        find(id).resume(key_);
        paused_.erase(id);
    }

    void kill(isolate_id id) { find(id).kill(priority::immediate); }

    bool has_paused(isolate_id id) const { return paused_.contains(id); }

private:
    isolate find(isolate_id id) const {
        selection chosen({.id = id});
        survey(observed_, duration::max(), {}).run({&chosen, 1});
        std::vector<isolate_snapshot> const found = chosen.take();
        if (found.empty()) {
            throw http_error(status::not_found, "there is no such isolate");
        }
        if (is_internal(*found.front().cell)) {
            throw http_error(status::forbidden, "the library's own isolates take no control");
        }
        return access::make<isolate>(*found.front().cell);
    }

    runtime_state& observed_;
    capability const key_;
    std::map<isolate_id, isolate> paused_;
};

}  // namespace isolates::detail::observing
