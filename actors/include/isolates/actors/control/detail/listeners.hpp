#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/actors/control/detail/control_request.hpp>
#include <isolates/actors/core/notices.hpp>
#include <isolates/actors/ports/send_port.hpp>

#include <list>
#include <map>
#include <memory>

namespace isolates::detail {

/// Somebody who wants to hear of an isolate's exit or errors.
class listener : public recycled {
public:
    virtual ~listener() = default;

    /// What it is known by: its port.
    virtual void const* key() const noexcept = 0;

    virtual bool has_lost_interest() const noexcept = 0;

    virtual void hear(exit_notice const&) noexcept {}
    virtual void hear(error_notice const&) noexcept {}
};

/// Listeners in the order first added, one per key.
class listener_set {
public:
    listener_set() = default;

    explicit listener_set(std::unique_ptr<listener> only) {
        void const* const key = only->key();
        in_order_.push_back(std::move(only));
        by_key_.emplace(key, in_order_.begin());
    }

    /// Takes over the one listener of `added`, without allocating.
    void merge(listener_set& added) noexcept {
        auto const [place, is_new, node] =
            by_key_.insert(added.by_key_.extract(added.by_key_.begin()));
        if (is_new) {
            in_order_.splice(in_order_.end(), added.in_order_);
        } else {
            *place->second = std::move(added.in_order_.front());
        }
        if (in_order_.size() >= prune_at_) {
            prune();
        }
    }

    void remove(void const* key) noexcept {
        if (auto const found = by_key_.find(key); found != by_key_.end()) {
            in_order_.erase(found->second);
            by_key_.erase(found);
        }
    }

    /// Returns whether anybody was interested.
    template <class Notice>
    bool tell(Notice const& notice) noexcept {
        bool heard = false;
        for (auto const& each : in_order_) {
            heard |= !each->has_lost_interest();
            each->hear(notice);
        }
        return heard;
    }

    void clear() noexcept {
        by_key_.clear();
        in_order_.clear();
    }

private:
    using list = std::list<std::unique_ptr<listener>>;

    /// Closed ports and cancelled joins don't pile up in a long-lived isolate.
    void prune() noexcept {
        for (auto each = in_order_.begin(); each != in_order_.end();) {
            listener const& looked_at = **each++;
            if (looked_at.has_lost_interest()) {
                remove(looked_at.key());
            }
        }
        prune_at_ = 2 * in_order_.size() + 16;
    }

    list in_order_;
    std::map<void const*, list::iterator> by_key_;
    std::size_t prune_at_ = 16;
};

/// An isolate's exit and error listeners.
class listeners final : public feature {
public:
    static constexpr feature_key key = feature_key::listeners;

    enum class topic { exits, errors };

    listeners() noexcept : feature(key) {}

    static event_ptr make_add(topic about, std::unique_ptr<listener> added) {
        // All that serving it could need is allocated here, where the sender hears of a failure.
        return make_control("add listener",
                            [about, spare = std::make_unique<listeners>(),
                             one = listener_set(std::move(added))](isolate_cell& cell) mutable {
                                if (!cell.has_exited()) {
                                    cell.features().find_or(std::move(spare)).of(about).merge(one);
                                } else if (about == topic::exits) {
                                    one.tell(cell.notice());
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
        return errors_.tell(uncaught.notice);
    }

    void on_exit(exit_notice const& notice) noexcept override {
        exits_.tell(notice);
        exits_.clear();
        errors_.clear();
    }

private:
    listener_set& of(topic about) noexcept { return about == topic::exits ? exits_ : errors_; }

    listener_set exits_;
    listener_set errors_;
};

/// Fills in a letter that holds an `exit_notice`.
inline void write_notice(letter& mail, exit_notice const& notice) noexcept {
    auto& written = content_of<exit_notice>(mail);
    written.id = notice.id;
    written.reason = notice.reason;
    try {
        written.detail = notice.detail;
    } catch (std::bad_alloc const&) {  // It is told without its text.
    }
}

/// An exit listener's letter is made in advance, so that the exit can't fail to send it.
class exit_listener final : public listener {
public:
    explicit exit_listener(send_port<exit_notice> const& port)
        : sealed_(sealing::notice(port, exit_notice{})), holds_notice_(true) {}

    explicit exit_listener(envelope response) noexcept : sealed_(std::move(response)) {}

    void const* key() const noexcept override { return sealed_.target.get(); }

    bool has_lost_interest() const noexcept override { return !sealed_.target->is_open(); }

    using listener::hear;

    void hear(exit_notice const& notice) noexcept override {
        if (holds_notice_) {
            write_notice(*sealed_.mail, notice);
        }
        std::move(sealed_).post();
    }

private:
    envelope sealed_;
    bool holds_notice_ = false;
};

class error_listener final : public listener {
public:
    explicit error_listener(send_port<error_notice> port) : port_(std::move(port)) {
        if (!port_) {
            throw_usage_error("add_error_listener", "was given an empty port");
        }
    }

    void const* key() const noexcept override { return access::inside(port_).get(); }

    bool has_lost_interest() const noexcept override { return !access::inside(port_)->is_open(); }

    using listener::hear;

    void hear(error_notice const& notice) noexcept override {
        try {
            sealing::notice(port_, notice).post();
        } catch (...) {
            current_cell->runtime().reports.report(dead_letter{
                access::inside(port_)->owner().id(), &typeid(error_notice), error::dropped});
        }
    }

private:
    send_port<error_notice> port_;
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
    letter_ptr notice_ = make_letter<exit_notice>();
};

/// Has `waiting` told of the exit of `cell`.
inline void start_join(isolate_cell& cell, completion_ptr waiting) {
    auto joiner = std::make_unique<join_listener>();
    responder& slot = joiner->waiting;
    event_ptr request = listeners::make_add(listeners::topic::exits, std::move(joiner));
    slot = open_reply(cell.runtime(), std::move(waiting), {resident::role::join, cell.id()});
    cell.post_control(*request.release());
}

}  // namespace isolates::detail
