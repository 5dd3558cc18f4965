// Keeps the table of members by the announcements of the others, and makes this node's own. Each
// node speaks only of itself, and nothing is agreed on.
//
// A node becomes a member here only by its profile in answer to a recent question of ours, and
// stays one by announcements whose stamps grow. So a recording admits nobody, and no clocks are
// compared.
//
//   A node that has connected asks everybody. Those that don't know it ask back with their answer.
//   A heartbeat from a stranger, or with a newer revision of its names, earns it a question.
//   A change of names is a profile for everybody.
#pragma once

#include <isolates/transport/cluster/detail/announcer.hpp>
#include <isolates/transport/cluster/detail/member_table.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// Its owner guards it.
class peer_tracker {
public:
    /// `complain` is given a sentence about a node that is refused.
    peer_tracker(announcer& voice, member_table& members, notary const& trust,
                 link_settings const& own, std::function<void(std::string const&)> complain)
        : voice_(voice),
          members_(members),
          notary_(trust),
          heartbeat_(std::chrono::milliseconds(own.own.heartbeat_ms)),
          patience_(own.patience.as_ticks()),
          complain_(std::move(complain)) {}

    /// Sets this node's names, which are sorted.
    void publish(std::vector<std::string> names) {
        if (voice_.set_names(std::move(names))) {
            voice_.send_profile(std::nullopt, 0, members_.size(), false);
            elect(voice_.self()->who.name);
        }
    }

    void receive(announcement_codec::unproven const& heard) {
        announcement const& said = heard.said;
        if (said.to && *said.to != voice_.self()->id) {
            return;
        }
        if (auto const known = peers_.find({said.name, said.id}); known != peers_.end()) {
            hear_peer(known->second, heard);
        } else if (said.about == topic::question || said.to) {
            hear_stranger(heard);
        } else if (said.about == topic::heartbeat) {
            voice_.ask(said.id);
        }
    }

    /// Silence is counted in heartbeats, so a node that was held up itself does not blame the
    /// others.
    void on_heartbeat() {
        for (auto each = peers_.begin(); each != peers_.end();) {
            peer& other = each->second;
            other.silence += heartbeat_;
            if (other.silence <= std::max(patience_, other.patience)) {
                ++each;
                continue;
            }
            auto const gone = peers_.extract(each++);
            members_.remove(gone.key().first, gone.key().second, member_state::lost);
            elect(gone.key().first);
        }
    }

    /// Whether somebody has answered, and as many as any answer has told of.
    bool has_met_everybody() const noexcept {
        return most_members_ != 0 && members_.size() > most_members_;
    }

private:
    using topic = announcement::topic;
    using peer_key = std::pair<std::string, random_id>;

    struct peer {
        std::shared_ptr<verifier const> proofs;
        time_point joined_at;  // On our clock.
        duration::ticks patience{};
        duration::ticks silence{};

        // The two subjects may overtake each other.
        std::uint64_t last_stamp_to_all = 0;
        std::uint64_t last_stamp_to_us = 0;

        member_ptr record{};  // Null until a whole profile has come.
        std::uint64_t revision = 0;
        std::vector<std::string> pages{};
        std::uint64_t revision_of_pages = 0;
        bool has_left = false;  // It is kept until its answers are too old to admit it again.
    };

    void hear_stranger(announcement_codec::unproven const& heard) {
        announcement const& said = heard.said;
        if (said.page && said.page->first != 0) {
            return;
        }
        auto proofs = notary_.verifier_for(said.name, said.certificate);
        if (!heard.is_accepted_by(proofs.get())) {
            complain_("ignores a node that calls itself \"" + printable(said.name.substr(0, 255)) +
                      "\": it has another key, or no trusted certificate for that name");
        } else if (said.about == topic::question) {
            voice_.send_profile(said.id, said.stamp, members_.size(), true);
        } else if (said.page && voice_.age_of(said.answers) < patience_) {
            peer met{std::move(proofs), voice_.time_since(said.stamp)};
            met.last_stamp_to_all = met.last_stamp_to_us = said.stamp;
            take_page(peers_.emplace(peer_key(said.name, said.id), std::move(met)).first->second,
                      said);
        }
    }

    void hear_peer(peer& other, announcement_codec::unproven const& heard) {
        announcement const& said = heard.said;
        std::uint64_t& last_stamp = said.to ? other.last_stamp_to_us : other.last_stamp_to_all;
        if (other.has_left || said.stamp <= last_stamp ||
            !heard.is_accepted_by(other.proofs.get())) {
            return;
        }
        last_stamp = said.stamp;
        other.silence = {};

        if (said.about == topic::farewell) {
            other.has_left = true;
            members_.remove(said.name, said.id, member_state::left);
            elect(said.name);
        } else if (said.page) {
            take_page(other, said);
        } else if (said.about == topic::question) {
            voice_.send_profile(said.id, said.stamp, members_.size(),
                                said.revision > other.revision);
        } else if (said.revision > other.revision) {
            voice_.ask(said.id);
        } else if (other.record && youngest(said.name) != other.record) {
            complain_("has two nodes called \"" + printable(said.name) +
                      "\", and uses the one that joined last");
        }
    }

    /// A profile that lacks a page is dropped, and the next heartbeat shows that it is needed.
    void take_page(peer& other, announcement const& said) {
        profile_page const& page = *said.page;
        if (page.first == 0) {
            other.pages.clear();
            other.revision_of_pages = said.revision;
        } else if (page.first != other.pages.size() || said.revision != other.revision_of_pages) {
            return;
        }
        other.pages.insert(other.pages.end(), page.names.begin(), page.names.end());
        if (other.pages.size() < page.total) {
            return;
        }

        member who{said.name, std::exchange(other.pages, {})};
        if (said.revision > other.revision) {
            std::ranges::sort(who.published);
            other.record = std::make_shared<member_record>(
                member_record{std::move(who), said.id, page.limits});
            other.revision = said.revision;
            other.patience =
                duration(std::chrono::duration<std::uint64_t, std::milli>(page.patience_ms))
                    .as_ticks();
            most_members_ = std::max(most_members_, page.members);
            elect(said.name);
        }
        if (page.asks_back) {
            voice_.send_profile(said.id, said.stamp, members_.size(), false);
        }
    }

    /// A node that has restarted replaces its earlier self at once.
    void elect(std::string const& name) {
        if (member_ptr const winner = youngest(name)) {
            members_.put(winner);
        }
    }

    member_ptr youngest(std::string const& name) const {
        bool const is_own = name == voice_.self()->who.name;
        member_ptr winner = is_own ? voice_.self() : nullptr;
        time_point latest = is_own ? voice_.joined_at() : time_point::min();
        for (auto each = peers_.lower_bound({name, {}});
             each != peers_.end() && each->first.first == name; ++each) {
            peer const& other = each->second;
            if (other.record && !other.has_left && other.joined_at >= latest) {
                winner = other.record;
                latest = other.joined_at;
            }
        }
        return winner;
    }

    announcer& voice_;
    member_table& members_;
    notary const& notary_;
    duration::ticks const heartbeat_;
    duration::ticks const patience_;
    std::function<void(std::string const&)> const complain_;

    std::map<peer_key, peer> peers_;
    std::uint64_t most_members_ = 0;
};

}  // namespace isolates::detail
