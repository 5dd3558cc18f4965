// How the members that have one set of entities move its keys. This is the logic, and does no I/O.
//
// A member's view is the list of those that it can hear and that are not leaving. It sends a key's
// mail straight to the owner in that view. When the view changes, it takes three steps, and tells
// the others of each. Keys that keep their owner are served throughout.
//
//   1. Flush. It holds the mail of the keys that move from another member. Its status travels on
//      the link that the earlier mail has taken, so whoever hears `flushed` has all of that.
//   2. Release, once all have flushed for the same view. Its own keys that move have had their last
//      mail. Their entities handle that and retire, and until then its status lists them as busy.
//   3. Settle, once all have released. It routes by the new view, but holds the mail of busy keys.
//
// So a key has one entity at a time, and no message overtakes an earlier one that went to the old
// host. No step waits for a handler, which may itself be waiting for a key that moves.
//
// Members that can't agree in time go on alone. Mail may then reach a member that has another owner
// for it, and is passed on. That can't loop: a host is in its own view, so it passes mail only to a
// member with a higher score for the key, and whoever hears from a leaving member stops choosing
// it.
#pragma once

#include <isolates/transport/cluster/detail/key_routes.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

class handover {
public:
    /// Keeps a status far below a link's limit. A member with more has not released yet.
    static constexpr std::size_t most_busy_keys = 4096;

    /// Another member that has the set.
    struct peer {
        key_host_ptr host;
        std::optional<handover_status> status{};
    };

    explicit handover(std::string const& own_name)
        : self_(std::make_shared<key_host const>(key_host{own_name})) {}

    // What has happened

    void meet(key_host_ptr const& other) { peers_.emplace(other->name, peer{other}); }
    void forget(std::string const& name) { peers_.erase(name); }

    /// A member that is not known yet is asked for its status when it is met.
    void hear(handover_status told) {
        if (auto const found = peers_.find(told.member); found != peers_.end()) {
            found->second.status = std::move(told);
        }
    }

    void begin_leaving() noexcept { is_leaving_ = true; }

    /// The change that is under way waits for nobody any more.
    void hurry() noexcept { is_hurried_ = true; }

    /// Nor does any later one, and busy keys are not held.
    void stop_waiting() noexcept { has_stopped_waiting_ = true; }

    /// Goes as far as it can, and returns whether the routes have changed. Unless it `is_hurried`,
    /// the set must have been refreshed with the last routes.
    ///
    /// `departing` has the sorted hashes of the keys whose entities have yet to retire. One more
    /// than `most_busy_keys` of them will do.
    bool advance(std::vector<std::uint64_t> departing) {
        bool has_changed = take_step(departing.size());
        while (has_changed && is_hurried() && take_step(departing.size())) {
        }

        // A key that became free in the middle of a flush might be free only for some members.
        if (stage_ >= stage::released) {
            own_busy_keys_ = std::move(departing);
        }
        std::vector<std::uint64_t> busy = all_busy_keys();
        has_changed = has_changed || busy != routes_.busy_keys;
        routes_.busy_keys = std::move(busy);
        return has_changed;
    }

    // What follows from it

    key_routes const& routes() const noexcept { return routes_; }
    std::map<std::string, peer> const& peers() const noexcept { return peers_; }

    handover_status status() const {
        return {.member = self_->name,
                .is_leaving = is_leaving_,
                .view = routes_.target.digest,
                .reached = stage_ >= stage::released  ? step::released
                           : stage_ >= stage::flushed ? step::flushed
                                                      : step::begun,
                .settled_view = routes_.used.front().digest,
                .busy_keys = own_busy_keys_};
    }

    bool is_hurried() const noexcept { return is_hurried_ || has_stopped_waiting_; }
    bool is_settled() const noexcept { return stage_ == stage::settled; }

    /// Whether the others send it nothing more, and its entities have retired.
    bool has_left() const {
        return has_stopped_waiting_ || (is_leaving_ && is_settled() && own_busy_keys_.empty() &&
                                        routes_.target.digest == present_view().digest);
    }

    /// Whether it needs to hear from `other`.
    bool waits_for(peer const& other) const noexcept {
        return !other.status || !other.status->busy_keys.empty() || holds_up(other);
    }

    /// Whether the next step waits for `other`.
    bool holds_up(peer const& other) const noexcept {
        step const needed = stage_ < stage::released ? step::flushed : step::released;
        return !is_settled() && (!other.status || other.status->view != routes_.target.digest ||
                                 other.status->reached < needed);
    }

private:
    using step = handover_status::step;

    enum class stage : std::uint8_t { flushing, flushed, releasing, released, settled };

    /// Returns at the first change of the routes, and says whether there was one.
    bool take_step(std::size_t departing) {
        if (host_view view = present_view(); view.digest != routes_.target.digest) {
            routes_.target = std::move(view);
            routes_.is_releasing = false;
            stage_ = stage::flushing;
            return true;
        }
        if (stage_ == stage::flushing) {
            stage_ = stage::flushed;
        }
        if (stage_ == stage::flushed && may_go_on()) {
            catch_up();
            routes_.used.push_back(routes_.target);
            routes_.is_releasing = true;
            stage_ = stage::releasing;
            return true;
        }

        bool has_changed = false;
        if (stage_ == stage::releasing && (departing <= most_busy_keys || is_hurried())) {
            routes_.is_releasing = false;
            stage_ = stage::released;
            has_changed = true;
        }
        if (stage_ == stage::released && may_go_on()) {
            routes_.used = {routes_.target};
            stage_ = stage::settled;
            is_hurried_ = false;
            has_changed = true;
        }
        return has_changed;
    }

    bool may_go_on() const noexcept {
        return is_hurried() || std::ranges::none_of(peers_, [this](auto const& each) {
                   return holds_up(each.second);
               });
    }

    /// If all are leaving, each serves its own senders.
    host_view present_view() const {
        host_view view;
        for (auto const& [name, each] : peers_) {
            if (!each.status || !each.status->is_leaving) {
                view.hosts.push_back(each.host);
            }
        }
        if (!is_leaving_) {
            view.hosts.push_back(self_);
        }
        std::ranges::sort(view.hosts, {}, &key_host::name);

        for (key_host_ptr const& each : view.hosts) {
            view.digest = mix_bits(view.digest + each->hash);
        }
        view.digest |= 1U;
        if (view.hosts.empty()) {
            view.hosts.push_back(self_);
        }
        return view;
    }

    /// A member may have settled on a view that this one has left before it could. Then all had
    /// released for that view, and the mail that has come by it is this member's to handle.
    void catch_up() {
        auto& used = routes_.used;
        for (auto const& [name, each] : peers_) {
            std::uint64_t const theirs = each.status ? each.status->settled_view : 0;
            if (auto const found = std::ranges::find(used, theirs, &host_view::digest);
                found != used.end()) {
                used.erase(used.begin(), found);
            }
        }
    }

    std::vector<std::uint64_t> all_busy_keys() const {
        if (has_stopped_waiting_) {
            return {};
        }
        std::vector<std::uint64_t> all = own_busy_keys_;
        for (auto const& [name, each] : peers_) {
            if (each.status) {
                all.insert(all.end(), each.status->busy_keys.begin(), each.status->busy_keys.end());
            }
        }
        std::ranges::sort(all);
        return all;
    }

    key_host_ptr const self_;
    std::map<std::string, peer> peers_;
    key_routes routes_;
    std::vector<std::uint64_t> own_busy_keys_;
    stage stage_ = stage::flushing;
    bool is_leaving_ = false;
    bool is_hurried_ = false;
    bool has_stopped_waiting_ = false;
};

}  // namespace isolates::detail
