// Keeps a node and the other members informed of each other's patterns, for one set of topics.
//
// Each member that uses the topics publishes a port, and the others see its name among the
// member's. Two members then exchange all their patterns, in a request and its reply. They do so
// when one sees the other join, and again when its own patterns have changed. Only one exchange
// with each member is under way, so a burst of changes takes few, and one that fails is repeated.
//
// A member that has left is forgotten. One that is lost may still be running, so its patterns stay
// for the reconnect window: what it misses meanwhile becomes dead letters here.
#pragma once

#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/patterns/detail/subscription_table.hpp>
#include <isolates/actors/patterns/detail/topic_bridge.hpp>
#include <isolates/transport/cluster/detail/cluster_interface.hpp>
#include <isolates/transport/cluster/detail/topic_messages.hpp>
#include <isolates/transport/cluster/member.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// Used inside the cluster's isolate only, whose end destroys the callbacks that refer to it.
template <class M>
class topic_peers : public std::enable_shared_from_this<topic_peers<M>> {
public:
    using route_table = patterns::subscription_table<publication<M>>;

    /// It keeps `routes` filled with the other members' ports, under their patterns.
    topic_peers(cluster_interface& home, member_settings self, std::string name,
                std::shared_ptr<patterns::subscription_table<M>> local,
                std::shared_ptr<route_table> routes)
        : home_(home),
          self_(std::move(self)),
          name_(std::move(name)),
          incarnation_(make_random_id(home.runtime())),
          local_(std::move(local)),
          routes_(std::move(routes)) {}

    void on_member(member_notice const& notice) {
        std::string const& name = notice.who.name;
        peer_ptr const known = find(name);
        if (notice.state == member_state::lost) {
            lose(known);
        } else if (notice.state != member_state::left && uses_topics(notice.who)) {
            meet(name);
        } else if (notice.state != member_state::changed) {
            forget(known);  // It has left, or has restarted and not yet used the topics.
        }
        answer_flushes();
    }

    void on_own_change() {
        ++revision_;
        for (auto const& [name, each] : peers_) {
            exchange_with(each);
        }
    }

    void on_exchange(request<topic_exchange> asked) {
        topic_patterns const& theirs = asked.message().own;
        peer_ptr from = find(theirs.member);
        if (!from) {
            from = add(theirs.member);
            lose(from);  // Until its port's name is heard of, which may have been left behind.
        }
        learn(*from, theirs);
        asked.reply(own_patterns());
    }

    /// It takes an exchange that begins after this call, with each member.
    void on_flush(request<patterns::topic_flush> asked) {
        ++revision_;
        for (member const& each : home_.list_members()) {
            if (uses_topics(each)) {
                meet(each.name);
            }
        }
        flushes_.push_back({revision_, std::move(asked)});
        answer_flushes();
    }

private:
    static constexpr std::chrono::milliseconds first_retry{50};
    static constexpr std::chrono::milliseconds slowest_retry{2000};

    struct peer {
        std::string name;
        send_port<publication<M>, topic_exchange> port;

        // What it has told this node.
        random_id incarnation{};
        std::uint64_t revision = 0;
        std::set<std::string> patterns{};

        std::uint64_t confirmed = 0;  // The latest revision of this node's that it has answered.
        std::uint64_t changes = 0;    // How often it has been lost, or met again.
        std::chrono::milliseconds retry = first_retry;
        bool is_busy = false;  // An exchange is under way, or waits to be repeated.
        bool is_lost = false;
    };

    using peer_ptr = std::shared_ptr<peer>;

    struct waiting_flush {
        std::uint64_t revision;
        request<patterns::topic_flush> asked;
    };

    // Members

    bool uses_topics(member const& who) const {
        return who.name != self_.member_name &&
               std::ranges::binary_search(who.published, port_name_of(who.name));
    }

    std::string port_name_of(std::string const& member_name) const {
        return topics_port_name(name_, self_.cluster_name, member_name);
    }

    peer_ptr find(std::string const& name) const {
        auto const found = peers_.find(name);
        return found != peers_.end() ? found->second : nullptr;
    }

    peer_ptr add(std::string const& name) {
        std::string const port_name = port_name_of(name);
        auto port = open_route<publication<M>, topic_exchange>(home_, port_name, port_name);
        return peers_[name] = std::make_shared<peer>(peer{name, std::move(port)});
    }

    void meet(std::string const& name) {
        peer_ptr met = find(name);
        if (!met) {
            met = add(name);
        } else if (std::exchange(met->is_lost, false)) {
            ++met->changes;
            met->confirmed = 0;
        }
        exchange_with(met);
    }

    void lose(peer_ptr const& lost) {
        if (!lost) {
            return;
        }
        lost->is_lost = true;
        after(self_.reconnect_window,
              [self = this->shared_from_this(), lost, changes = ++lost->changes] {
                  if (lost->changes == changes) {
                      self->forget(lost);
                  }
              });
    }

    void forget(peer_ptr const& gone) {
        if (gone && is_known(gone)) {
            routes_->unsubscribe(gone->port);
            peers_.erase(gone->name);
        }
    }

    bool is_known(peer_ptr const& which) const { return find(which->name) == which; }

    // Patterns

    topic_patterns own_patterns() const {
        return {self_.member_name, incarnation_, revision_, local_->patterns()};
    }

    void exchange_with(peer_ptr const& other) {
        if (other->is_busy || other->is_lost || other->confirmed == revision_ || !is_known(other)) {
            return;
        }
        other->is_busy = true;
        auto on_reply = [self = this->shared_from_this(), other, revision = revision_,
                         changes = other->changes](error_code failure, topic_patterns theirs) {
            if (failure || other->changes != changes) {
                self->retry_later(other);
            } else {
                self->on_reply(other, revision, theirs);
            }
        };
        auto start = message_factory::request(other->port, topic_exchange{own_patterns()},
                                              default_request_timeout);
        start.prepared.mail->is_notice = true;  // It is repeated, so a failure is no dead letter.
        async_operation<result_of_envelope<topic_patterns>>(std::move(start), std::move(on_reply));
    }

    void on_reply(peer_ptr const& other, std::uint64_t revision, topic_patterns const& theirs) {
        if (!is_known(other)) {
            return;
        }
        other->is_busy = false;
        other->confirmed = revision;
        other->retry = first_retry;
        learn(*other, theirs);
        exchange_with(other);
        answer_flushes();
    }

    void retry_later(peer_ptr const& other) {
        after(other->retry, [self = this->shared_from_this(), other] {
            other->is_busy = false;
            self->exchange_with(other);
        });
        other->retry = std::min(2 * other->retry, slowest_retry);
    }

    /// Requests and replies take different links, so `told` may be older than what is known.
    void learn(peer& other, topic_patterns const& told) {
        if (told.incarnation == other.incarnation && told.revision < other.revision) {
            return;
        }
        other.incarnation = told.incarnation;
        other.revision = told.revision;

        // The new ones come first, so that a topic which both old and new match has no gap.
        std::set<std::string> wanted;
        for (std::string const& each : told.patterns) {
            if (patterns::fault_of(each, patterns::syntax::pattern) == nullptr) {
                wanted.insert(each);
                if (other.patterns.erase(each) == 0) {
                    routes_->subscribe(each, other.port);
                }
            }
        }
        for (std::string const& each : std::exchange(other.patterns, std::move(wanted))) {
            routes_->unsubscribe(each, other.port);
        }
    }

    void answer_flushes() {
        auto const has_confirmed = [this](auto const& each) {
            return each.second->is_lost || each.second->confirmed >= flushes_.front().revision;
        };
        while (!flushes_.empty() && std::ranges::all_of(peers_, has_confirmed)) {
            flushes_.front().asked.reply();
            flushes_.pop_front();
        }
    }

    cluster_interface& home_;
    member_settings const self_;
    std::string const name_;
    random_id const incarnation_;
    std::shared_ptr<patterns::subscription_table<M>> const local_;
    std::shared_ptr<route_table> const routes_;

    std::uint64_t revision_ = 1;
    std::map<std::string, peer_ptr> peers_;
    std::deque<waiting_flush> flushes_;
};

}  // namespace isolates::detail
