#pragma once

#include <isolates/transport/cluster/detail/announcement.hpp>
#include <isolates/transport/cluster/detail/broker.hpp>
#include <isolates/transport/cluster/detail/member_table.hpp>
#include <isolates/transport/cluster/detail/subjects.hpp>
#include <isolates/transport/links/detail/link_host.hpp>

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// Stamps, proves and sends this node's announcements. The mutex of `presence` guards the
/// announcer. That keeps them in the order of their stamps; a peer would ignore one out of order.
class announcer {
public:
    announcer(broker& client, subjects const& names, announcement_codec const& codec,
              authenticator const& prover, scheduler const& clock, link_settings const& own,
              random_id const& id)
        : broker_(client),
          subjects_(names),
          codec_(codec),
          authenticator_(prover),
          clock_(clock),
          peer_timeout_(std::chrono::ceil<std::chrono::milliseconds>(own.peer_timeout.as_ticks())),
          self_(
              std::make_shared<member_record>(member_record{{own.own.name}, id, own.own.limits})) {}

    member_ptr const& self() const noexcept { return self_; }
    time_point joined_at() const noexcept { return joined_at_; }

    /// How long ago this node used `stamp`.
    duration::ticks age_of(std::uint64_t stamp) const noexcept {
        return stamp <= last_stamp_ ? time_since(stamp) - joined_at_ : duration::ticks::max();
    }

    /// The moment that lies `stamp` nanoseconds back.
    time_point time_since(std::uint64_t stamp) const noexcept {
        return clock_.now() - std::chrono::nanoseconds(std::min(stamp, std::uint64_t{1} << 62U));
    }

    /// Zero while the broker is out of reach.
    void set_largest_message(std::size_t size) noexcept { largest_message_ = size; }

    /// Returns false if nothing has changed.
    bool set_names(std::vector<std::string> names) {
        if (revision_ != 0 && names == self_->who.published) {
            return false;
        }
        self_ = std::make_shared<member_record>(
            member_record{{self_->who.name, std::move(names)}, self_->id, self_->limits});
        ++revision_;
        return true;
    }

    /// From here on no profile is sent, so that nobody admits this node again.
    void begin_leaving() noexcept { is_leaving_ = true; }

    bool is_leaving() const noexcept { return is_leaving_; }

    /// A node that is leaving repeats its farewell instead.
    void send_heartbeat() {
        send({.about =
                  is_leaving_ ? announcement::topic::farewell : announcement::topic::heartbeat});
    }

    /// To one node, or to everybody. Returns its stamp.
    std::uint64_t send_release(std::optional<random_id> const& to) {
        send({.about = announcement::topic::release, .to = to});
        return last_stamp_;
    }

    /// Asks one node, or everybody, for its profile.
    void ask(std::optional<random_id> const& whom) {
        send({.about = announcement::topic::question,
              .to = whom,
              .certificate = authenticator_.certificate()});
    }

    void send_profile(std::optional<random_id> const& to, std::uint64_t answers,
                      std::size_t members, bool asks_back) {
        if (is_leaving_) {
            return;
        }
        std::string certificate = to ? authenticator_.certificate() : std::string();
        std::size_t first = 0;
        do {
            profile_page page{.first = first,
                              .total = self_->who.published.size(),
                              .names = names_from(first, certificate.size()),
                              .limits = self_->limits,
                              .patience_ms = static_cast<std::uint64_t>(peer_timeout_.count()),
                              .members = members,
                              .asks_back = asks_back,
                              .sends_releases = true};
            first += page.names.size();
            send({.about = announcement::topic::profile,
                  .to = to,
                  .answers = answers,
                  .certificate = std::exchange(certificate, {}),
                  .page = std::move(page)});
        } while (largest_message_ != 0 && first < self_->who.published.size());
    }

private:
    /// As many as fit one message, and at least one.
    std::vector<std::string> names_from(std::size_t first, std::size_t certificate_size) const {
        constexpr std::size_t other_fields = 512;  // With the longest name.
        constexpr std::size_t length_field = 2;
        std::vector<std::string> const& all = self_->who.published;
        std::vector<std::string> page;
        std::size_t size = other_fields + certificate_size + authenticator_.longest_proof();
        for (std::size_t i = first; i < all.size(); ++i) {
            size += length_field + all[i].size();
            if (size > largest_message_ && !page.empty()) {
                break;
            }
            page.push_back(all[i]);
        }
        return page;
    }

    void send(announcement said) {
        if (largest_message_ == 0) {
            return;
        }
        std::chrono::nanoseconds const age = clock_.now() - joined_at_;
        last_stamp_ = std::max(last_stamp_ + 1, static_cast<std::uint64_t>(age.count()));
        said.name = self_->who.name;
        said.id = self_->id;
        said.stamp = last_stamp_;
        said.revision = revision_;
        broker_.publish(said.to ? subjects_.inbox_of(*said.to) : subjects_.everybody(),
                        codec_.seal(said, authenticator_).bytes());
    }

    broker& broker_;
    subjects const& subjects_;
    announcement_codec const& codec_;
    authenticator const& authenticator_;
    scheduler const& clock_;
    std::chrono::milliseconds const peer_timeout_;
    time_point const joined_at_ = clock_.now();

    member_ptr self_;
    std::uint64_t revision_ = 0;
    std::uint64_t last_stamp_ = 0;
    std::size_t largest_message_ = 0;
    bool is_leaving_ = false;
};

}  // namespace isolates::detail
