// Keeps the table of members by the announcements of the others, and makes this node's own. Each
// node speaks only of itself, and nothing is agreed on.
//
// A node becomes a member here only by its profile in answer to a recent question of ours, and
// stays one by announcements whose stamps grow. So a recording admits nobody, and no clocks are
// compared.
//
//   A node that has connected asks everybody. Those that don't know it ask back with their answer.
//   A heartbeat from an unknown node, or with a newer revision of its names, prompts a question.
//   A change of names is a profile for everybody.
//   A node whose certificate is renewed asks everybody, for a question has the certificate.
//   A node that has said farewell goes on listening, until each member has sent it a release.
#pragma once

#include <isolates/transport/cluster/detail/announcer.hpp>
#include <isolates/transport/cluster/detail/member_table.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// The mutex of `presence` guards the tracker.
class peer_tracker {
public:
    /// `warn` is given a sentence about a node that is refused.
    peer_tracker(announcer& own_announcer, member_table& members, authenticator const& trust,
                 link_settings const& own, std::function<void(std::string const&)> warn)
        : announcer_(own_announcer),
          members_(members),
          authenticator_(trust),
          heartbeat_(std::chrono::milliseconds(own.own.heartbeat_ms)),
          peer_timeout_(own.peer_timeout.as_ticks()),
          warn_(std::move(warn)) {}

    /// Sets this node's names, which are sorted.
    void publish(std::vector<std::string> names) {
        if (announcer_.set_names(std::move(names))) {
            announcer_.send_profile(std::nullopt, 0, members_.size(), false);
            elect(announcer_.self()->who.name);
        }
    }

    void receive(announcement_codec::unproven const& heard) {
        announcement const& said = heard.said;
        if (said.to && *said.to != announcer_.self()->id) {
            return;
        }
        if (auto const known = peers_.find({said.name, said.id}); known != peers_.end()) {
            hear_known_peer(known->second, heard);
        } else if (said.about == topic::question || (said.to && said.page)) {
            hear_unknown_peer(heard);
        } else if (said.about == topic::heartbeat) {
            announcer_.ask(said.id);
        }
    }

    /// Silence is counted in heartbeats, so a node that was held up itself does not blame the
    /// others.
    void on_heartbeat() {
        for (auto each = peers_.begin(); each != peers_.end();) {
            peer& other = each->second;
            other.silence += heartbeat_;
            if (other.silence <= std::max(peer_timeout_, other.peer_timeout)) {
                ++each;
                continue;
            }
            lose(each++);
        }
    }

    /// Loses the members whose certificates have expired. With `all`, it checks the others too.
    void check_certificates(bool all) {
        for (auto each = peers_.begin(); each != peers_.end();) {
            auto& [key, other] = *each;
            if (all || other.proofs->has_expired()) {
                authenticator::admission again = authenticator_.admit(key.first, other.certificate);
                if (!again.proofs) {
                    warn_("has lost the member " + with_reason(key.first, again.refusal));
                    lose(each++);
                    continue;
                }
                other.proofs = std::move(again.proofs);
            }
            ++each;
        }
    }

    /// For a node that has said farewell, how many others may still send to it.
    struct pending_releases {
        std::size_t will_tell = 0;
        std::size_t will_not_tell = 0;
    };

    pending_releases count_pending_releases() const {
        pending_releases count;
        for (auto const& [key, other] : peers_) {
            bool const is_member = other.record && youngest(key.first) == other.record;
            if (other.sends_releases && !other.has_released && (is_member || other.has_left)) {
                ++count.will_tell;
            } else if (!other.sends_releases && is_member) {
                ++count.will_not_tell;
            }
        }
        return count;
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
        std::string certificate;
        time_point joined_at;  // On our clock.
        duration::ticks peer_timeout{};
        duration::ticks silence{};

        // The two subjects may overtake each other.
        std::uint64_t last_stamp_to_all = 0;
        std::uint64_t last_stamp_to_us = 0;

        member_ptr record{};  // Null until a whole profile has come.
        std::uint64_t revision = 0;
        std::vector<std::string> pages{};
        std::uint64_t revision_of_pages = 0;
        bool has_left = false;  // The entry stays, or a late answer could admit the peer again.
        bool sends_releases = false;
        bool has_released = false;
    };

    using peer_map = std::map<peer_key, peer>;

    void lose(peer_map::iterator place) {
        auto const gone = peers_.extract(place);
        members_.remove(gone.key().first, gone.key().second, member_state::lost);
        elect(gone.key().first);
    }

    static std::string with_reason(std::string const& name, error_code const& refusal) {
        return '"' + printable(name.substr(0, longest_name)) + "\": " +
               (refusal ? "its certificate is refused: " + refusal.message()
                        : "it has another key, or no trusted certificate for that name");
    }

    void hear_unknown_peer(announcement_codec::unproven const& heard) {
        announcement const& said = heard.said;
        if (said.page && said.page->first != 0) {
            return;
        }
        authenticator::admission admitted = authenticator_.admit(said.name, said.certificate);
        std::optional<which_key> const key = heard.check_with(admitted.proofs.get());
        if (!key) {
            warn_("ignores a node that calls itself " + with_reason(said.name, admitted.refusal));
        } else if (said.about == topic::question) {
            announcer_.send_profile(said.id, said.stamp, members_.size(), true);
            if (announcer_.is_leaving() && !said.to) {
                announcer_.ask(
                    said.id);  // That node may take over a name that this node still needs.
            }
        } else if (said.page && announcer_.age_of(said.answers) < peer_timeout_) {
            peer met{std::move(admitted.proofs), said.certificate,
                     announcer_.time_since(said.stamp)};
            met.last_stamp_to_all = met.last_stamp_to_us = said.stamp;
            take_page(peers_.emplace(peer_key(said.name, said.id), std::move(met)).first->second,
                      said, *key);
        }
    }

    void hear_known_peer(peer& other, announcement_codec::unproven const& heard) {
        announcement const& said = heard.said;
        std::uint64_t& last_stamp = said.to ? other.last_stamp_to_us : other.last_stamp_to_all;
        if (said.stamp <= last_stamp) {
            return;
        }
        std::optional<which_key> const key = check_proof(other, heard);
        if (!key) {
            return;
        }
        last_stamp = said.stamp;
        other.silence = {};

        if (said.about == topic::release) {
            other.has_released = other.has_released || !said.to || announcer_.is_leaving();
        } else if (said.about == topic::farewell) {
            other.has_left = true;
            members_.remove(said.name, said.id, member_state::left);
            elect(said.name);
        } else if (other.has_left) {
            return;
        } else if (said.page) {
            take_page(other, said, *key);
        } else if (said.about == topic::question) {
            announcer_.send_profile(said.id, said.stamp, members_.size(),
                                    said.revision > other.revision);
        } else if (said.revision > other.revision) {
            announcer_.ask(said.id);
        } else if (other.record && youngest(said.name) != other.record) {
            warn_("has two nodes called \"" + printable(said.name) +
                  "\", and uses the one that joined last");
        }
    }

    /// Takes up a renewed certificate, or asks for the one that the proof may need.
    std::optional<which_key> check_proof(peer& other, announcement_codec::unproven const& heard) {
        announcement const& said = heard.said;
        if (!said.certificate.empty() && said.certificate != other.certificate) {
            authenticator::admission renewed = authenticator_.admit(said.name, said.certificate);
            std::optional<which_key> const key = heard.check_with(renewed.proofs.get());
            if (key) {
                other.proofs = std::move(renewed.proofs);
                other.certificate = said.certificate;
            } else if (renewed.refusal) {
                warn_("ignores a node that calls itself " +
                      with_reason(said.name, renewed.refusal));
            }
            return key;
        }

        std::optional<which_key> const key = heard.check_with(other.proofs.get());
        if (!key && said.about == topic::heartbeat && !other.certificate.empty()) {
            announcer_.ask(said.id);
        }
        return key;
    }

    /// A profile that lacks a page is dropped, and the next heartbeat shows that it is needed.
    void take_page(peer& other, announcement const& said, which_key key) {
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
                member_record{std::move(who), said.id, page.limits, key});
            other.sends_releases = page.sends_releases;
            other.revision = said.revision;
            other.peer_timeout =
                duration(std::chrono::duration<std::uint64_t, std::milli>(page.patience_ms))
                    .as_ticks();
            most_members_ = std::max(most_members_, page.members);
            elect(said.name);
        }
        if (page.asks_back) {
            announcer_.send_profile(said.id, said.stamp, members_.size(), false);
        }
    }

    /// A node that has restarted replaces its earlier self at once.
    void elect(std::string const& name) {
        if (member_ptr const winner = youngest(name)) {
            members_.put(winner);
        }
    }

    member_ptr youngest(std::string const& name) const {
        bool const is_own = name == announcer_.self()->who.name;
        member_ptr winner = is_own ? announcer_.self() : nullptr;
        time_point latest = is_own ? announcer_.joined_at() : time_point::min();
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

    announcer& announcer_;
    member_table& members_;
    authenticator const& authenticator_;
    duration::ticks const heartbeat_;
    duration::ticks const peer_timeout_;
    std::function<void(std::string const&)> const warn_;

    peer_map peers_;
    std::uint64_t most_members_ = 0;
};

}  // namespace isolates::detail
