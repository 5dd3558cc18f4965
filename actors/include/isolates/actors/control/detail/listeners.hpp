#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/control/detail/notice_listeners.hpp>
#include <isolates/actors/control/detail/relay.hpp>
#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/core/notices.hpp>
#include <isolates/actors/ports/detail/listener_set.hpp>
#include <isolates/actors/ports/send_port.hpp>

#include <array>
#include <memory>

namespace isolates::detail {

/// An isolate's exit, error and restart listeners.
class listeners final : public keyed_feature<"listeners"> {
public:
    using topic = listener_topic;

    static event_ptr make_add(topic about, owner_ptr<listener> added) {
        // All that serving it could need is allocated here, where the sender hears of a failure.
        return make_control(
            "add listener", [about, spare = make_owned<listeners>(),
                             one = listener_set(std::move(added))](isolate_cell& cell) mutable {
                relay* const remote = relay::of(cell);
                if (!cell.has_exited() || (remote != nullptr && remote->is_proxy())) {
                    cell.features().find_or(std::move(spare)).of(about).merge(std::move(one));
                } else if (about == topic::exits) {
                    one.tell(exit_notice_of(cell));
                }
                if (remote != nullptr && about == topic::exits) {
                    remote->watch_exit();
                }
            });
    }

    /// The request keeps `port`, so that no other one can take its address meanwhile.
    static event_ptr make_remove(topic about, port_ref port) {
        return make_control("remove listener", [about, port = std::move(port)](isolate_cell& cell) {
            if (auto* const present = cell.features().find<listeners>()) {
                present->of(about).remove(port.get());
            }
        });
    }

    bool on_error(uncaught_error const& uncaught) noexcept override {
        return of(topic::errors).tell(uncaught.notice);
    }

    void on_restart(restart_notice const& notice) noexcept override {
        of(topic::restarts).tell(notice);
    }

    void on_exit(exit_notice const& notice) noexcept override {
        of(topic::exits).tell(notice);
        of(topic::exits).clear();

        // An isolate that is only out of reach may be heard of again.
        if (notice.reason != exit_reason::disconnected) {
            of(topic::errors).clear();
            of(topic::restarts).clear();
        }
    }

private:
    listener_set& of(topic about) noexcept { return by_topic_[static_cast<std::size_t>(about)]; }

    std::array<listener_set, 3> by_topic_;
};

/// Fills in a message that holds an `exit_notice`.
inline void write_notice(envelope& mail, exit_notice const& notice) noexcept {
    auto& written = content_of<exit_notice>(mail);
    written.id = notice.id;
    written.reason = notice.reason;
    try {
        written.detail = notice.detail;
    } catch (std::bad_alloc const&) {  // It is told without its text.
    }
}

class exit_listener final : public one_shot_listener {
public:
    explicit exit_listener(send_port<exit_notice> const& port)
        : one_shot_listener(message_factory::notice(port, exit_notice{})) {}

    using one_shot_listener::hear;

    void hear(exit_notice const& notice) noexcept override {
        write_notice(*prepared_.mail, notice);
        one_shot_listener::hear(notice);
    }
};

/// The ports that listen for one kind of notice. The set can be copied.
template <class Notice>
using listeners_for = basic_listener_set<std::shared_ptr<notice_listener<Notice>>>;

/// A set of one, for `merge`. Throws `usage_error` if `port` is empty.
template <class Notice>
listeners_for<Notice> make_listener(send_port<Notice> const& port) {
    return listeners_for<Notice>(std::make_shared<notice_listener<Notice>>(port));
}

/// An `async_join`.
class join_listener final : public listener {
public:
    void const* key() const noexcept override { return this; }

    bool has_lost_interest() const noexcept override { return waiting.is_abandoned(); }

    using listener::hear;

    void hear(exit_notice const& notice) noexcept override {
        write_notice(*notice_, notice);
        notice_->is_notice = true;
        waiting.succeed(std::move(notice_));
    }

    responder waiting;

private:
    envelope_ptr notice_ = make_envelope<exit_notice>();
};

}  // namespace isolates::detail
