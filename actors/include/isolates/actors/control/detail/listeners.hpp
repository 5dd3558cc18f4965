#pragma once

#include <isolates/actors/async/detail/reply.hpp>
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
    enum class topic { exits, errors, restarts };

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

inline void require_listener(any_sender const& port) {
    if (!port) {
        throw_usage_error("a listener", "was given an empty port");
    }
}

/// Sends a copy of `message` from the current isolate. One that can't be made is a dead letter.
template <class Port, class Message>
void send_notice(Port const& port, Message const& message) noexcept {
    try {
        message_factory::notice(port, message).post();
    } catch (...) {
        current_cell->runtime().reports.report(
            dead_letter{access::inside(port)->owner().id(), &typeid(Message), error::dropped});
    }
}

/// A listener that may be told many times, and so makes each message when it is.
template <class Port>
class repeating_listener : public listener {
public:
    explicit repeating_listener(Port port) : port_(std::move(port)) { require_listener(port_); }

    void const* key() const noexcept final { return access::inside(port_).get(); }

    bool has_lost_interest() const noexcept final { return access::inside(port_)->is_closed(); }

protected:
    Port port_;
};

template <class Notice>
class notice_listener final : public repeating_listener<send_port<Notice>> {
public:
    using repeating_listener<send_port<Notice>>::repeating_listener;
    using listener::hear;

    /// Overrides only for the notices that `listener` knows.
    void hear(Notice const& notice) noexcept { send_notice(this->port_, notice); }
};

/// The ports that listen for one kind of notice. The set can be copied.
template <class Notice>
using listeners_for = basic_listener_set<std::shared_ptr<notice_listener<Notice>>>;

/// A set of one, for `merge`. Throws `usage_error` if `port` is empty.
template <class Notice>
listeners_for<Notice> make_listener(send_port<Notice> const& port) {
    return listeners_for<Notice>(std::make_shared<notice_listener<Notice>>(port));
}

template <class Port, class Response>
class response_listener final : public repeating_listener<Port> {
public:
    response_listener(Port port, Response response)
        : repeating_listener<Port>(std::move(port)), response_(std::move(response)) {}

    using listener::hear;

    void hear(restart_notice const&) noexcept override { send_notice(this->port_, response_); }

private:
    Response response_;
};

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

/// Has `waiting` told of the exit of `cell`.
inline void start_join(isolate_cell& cell, completion_ptr waiting) {
    auto joiner = make_owned<join_listener>();
    responder& slot = joiner->waiting;
    event_ptr request = listeners::make_add(listeners::topic::exits, std::move(joiner));
    slot = open_reply(cell.runtime(), std::move(waiting), {resource::role::join, cell.id()});
    cell.post_control(*request.release());
}

}  // namespace isolates::detail
