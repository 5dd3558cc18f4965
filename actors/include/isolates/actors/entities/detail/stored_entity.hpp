// The manager of a stored entity, which does the I/O for its copy (entity_copy.hpp).
//
// A commit or a version check that succeeds releases its group's replies. A conflict, or a commit
// that fails, discards the copy with both groups. The mail that has not started goes to the next.
//
// Every event ends in `advance`, which starts whatever has become possible.
#pragma once

#include <isolates/actors/entities/detail/entity_base.hpp>
#include <isolates/actors/entities/detail/entity_copy.hpp>
#include <isolates/actors/entities/detail/set_registry.hpp>
#include <isolates/serialization/wire/error.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace isolates::detail::hosting {

class stored_entity : public entity_base {
public:
    static constexpr bool holds_replies = true;

    using entity_base::entity_base;

    /// What the running handler has changed. Throws outside one, naming `caller`.
    handler_changes& changes(char const* caller) {
        if (!is_in_handler() || !copy_->handler) {
            throw usage_error(std::string(caller) + " was called outside a handler of its entity, "
                                                    "where nothing would commit it; send the "
                                                    "entity a message, as send_after does");
        }
        return copy_->handler->changes;
    }

    void erase() {
        handler_changes& own = changes("entity::erase");
        decode_state(nullptr);
        own.state = stored::state_change::erase;
        copy_->reminders.forget_all_in(own.reminders);
    }

    void retire() final {
        if (copy_) {
            copy_->is_retiring = true;
            has_object() ? stop_object() : advance();
        }
    }

    void wake() final {
        if (!copy_ && (set().is_closed() || !is_here())) {
            return;
        }
        copy_ ? note_use() : activate();
        make_copy().inbox.note_news();
        copy_->alarm = stored::time::max();
        advance();
    }

protected:
    ~stored_entity() = default;

    // What needs the types. Each may throw.

    /// Null stands for a new key.
    virtual void decode_state(stored::value const* state) = 0;
    virtual stored::value encode_state() const = 0;

    /// Has the object handle a tell or a reminder.
    virtual void handle_stored(stored::value const& message) = 0;

    virtual reply_encoder encoder_for(managed_mail const& request) const = 0;
    virtual void repeat_reply(managed_mail& request, std::string const& reply) = 0;

private:
    /// After this many failed reads in a row, which take 1.5 s, the waiting requests fail.
    static constexpr unsigned patience = 5;

    /// A store that is back is noticed within 3.2 s.
    static constexpr unsigned most_counted_failures = 6;

    /// Keeps the tells of an entity whose commits fail from being tried in a tight loop.
    static constexpr std::chrono::milliseconds pause_after_loss{250};

    // Events for the present copy

    /// A function for any thread, which has `function(*this, args...)` called here, unless the copy
    /// has gone by then.
    template <class Function>
    auto bound(Function function) {
        return [target = ref_to(*this), number = copies_, function](auto... args) {
            target.post(
                [number, function, ... args = std::move(args)](stored_entity& self) mutable {
                    if (self.copy_ && self.copies_ == number) {
                        function(self, std::move(args)...);
                        self.advance();
                    }
                });
        };
    }

    template <class... Args>
    auto callback(void (stored_entity::*member)(Args...)) {
        return bound(
            [member](stored_entity& self, Args... args) { (self.*member)(std::move(args)...); });
    }

    void wake_at(stored::time due) {
        set().driver.post([alarm = stored::due_key{due, std::string(key())}](store_driver& driver) {
            driver.wake_at(alarm);
        });
    }

    stored::time store_time() const { return set().clock->now(); }

    void advance() {
        if (copy_ && copy_->is_retiring && !has_object() && copy_->is_settled()) {
            unload({});
        }
        if (!copy_ || copy_->is_lost) {
            return;
        }
        if (copy_->is_loaded) {
            advance_stored_work();
            advance_commits();
        }
        hold_mail(copy_->is_reading || copy_->awaits_own_id || copy_->open.is_full() ||
                  (copy_->wants_turn && !is_busy()) || (copy_->is_retiring && !has_object()));
        set_has_work(!copy_->is_settled());
    }

    bool is_quiet() const final {
        return entity_base::is_quiet() && copy_->is_settled() && !copy_->is_reading &&
               !copy_->inbox.has_work() && !copy_->is_turn_posted;
    }

    // Loading and unloading

    entity_copy& make_copy() {
        if (!copy_) {
            copy_ = std::make_unique<entity_copy>();
            ++copies_;
            copy_->is_reading = true;
            read();
        }
        return *copy_;
    }

    void read() {
        if (copy_->is_loaded) {
            look_up_ids();
        } else {
            set().driver->submit(load_job{std::string(key()), callback(&stored_entity::on_loaded)});
        }
    }

    void on_loaded(std::optional<stored::snapshot> found) {
        if (!found) {
            on_read_failed();
            return;
        }
        try {
            if (found->error.empty()) {
                decode_state(found->state ? &*found->state : nullptr);
            }
        } catch (std::exception const& thrown) {
            found->error = std::string("its state can't be decoded: ") + thrown.what();
        }
        if (!found->error.empty()) {
            report(diagnostic_kind::external, "can't be loaded: " + found->error);
            reject_waiting_mail(error::load_failed);
            give_up_loading();
            return;
        }
        copy_->load(std::move(*found));
    }

    /// Plain sends go on waiting, since nobody would repeat them.
    void on_read_failed() {
        copy_->failed_reads = std::min(copy_->failed_reads + 1, most_counted_failures);
        if (copy_->failed_reads >= patience) {
            reject_waiting_requests(error::load_failed);
        }
        if (!copy_->is_loaded && !has_mail()) {
            give_up_loading();
            return;
        }
        set().driver.post([delay = back_off(copy_->failed_reads),
                           again = callback(&stored_entity::read)](store_driver&) {
            after(delay, [again] { again(); });
        });
    }

    /// A later scan finds its tells and reminders.
    void give_up_loading() {
        copy_->inbox = {};
        unload({});
    }

    /// @pre There is no object.
    void unload(duration pause) {
        if (copy_->leaves_work() || has_due_reminder()) {
            wake_at(later(store_time(), pause));
        }
        copy_.reset();
        decode_state(nullptr);
        deactivate();
        hold_mail(false);
        set_has_work(false);
    }

    // Mail

    void on_mail(managed_mail& mail) final {
        if (!accept(mail)) {
            return;
        }
        if (!make_copy().is_loaded) {
            mail.put_back();
        } else if (request_id const* const id = mail.id()) {
            check_id(mail, id->view());
        }
    }

    void check_id(managed_mail& mail, std::string_view id) {
        stored::reply const* const known = copy_->replies.find(id);
        if (encoder_for(mail) == nullptr) {
            mail.reject(error::id_refused);
        } else if (copy_->has_uncommitted_id(id)) {
            copy_->awaits_own_id = true;
            mail.put_back();
        } else if (known == nullptr) {
            // The look-up goes behind the queued mail, so that it takes all their ids along.
            copy_->is_reading = true;
            callback (&stored_entity::read)();
            mail.put_back();
        } else if (!known->error.empty()) {
            report(diagnostic_kind::external, "can't read a stored reply: " + known->error);
            mail.reject(error::load_failed);
        } else if (known->bytes) {
            repeat_reply(mail, *known->bytes);
        }
    }

    void look_up_ids() {
        known_replies& known = copy_->replies;
        known.begin_look_up();
        for_each_waiting_id([&](request_id const& id) {
            return copy_->has_uncommitted_id(id.view()) || known.add_to_look_up(id.view());
        });
        copy_->is_reading = known.is_looking_up();

        known.for_each_id([this](std::string const& id) {
            auto note = [id](stored_entity& self, std::optional<stored::reply> reply) {
                self.on_looked_up(id, std::move(reply));
            };
            set().driver->submit(reply_job{{std::string(key()), id}, bound(std::move(note))});
        });
    }

    void on_looked_up(std::string const& id, std::optional<stored::reply> reply) {
        bool const has_worked = reply.has_value();
        copy_->replies.note_answer(id, std::move(reply));
        if (!copy_->replies.is_looking_up()) {
            has_worked ? copy_->end_read() : on_read_failed();
        }
    }

    // Tells and reminders

    bool takes_stored_work() const {
        return !copy_->is_retiring && !is_stopping() && !set().is_closed() &&
               !copy_->open.is_full();
    }

    bool has_due_reminder() const {
        stored::time const next = copy_->reminders.next_time();
        return next != stored::time::max() && next <= store_time();
    }

    void advance_stored_work() {
        // An alarm for one that is due would ring again and again while a handler is suspended.
        stored::time const next = copy_->reminders.next_time();
        if (next < copy_->alarm && !has_due_reminder()) {
            copy_->alarm = next;
            wake_at(next);
        }
        if (!takes_stored_work()) {
            copy_->wants_turn = false;
            return;
        }
        if (copy_->inbox.wants_page() && !copy_->has_uncommitted_tells()) {
            set().driver->submit(tell_job{copy_->inbox.begin_page(std::string(key())),
                                          callback(&stored_entity::on_tells_read)});
        }
        bool const has_message = copy_->inbox.has_ready() || has_due_reminder();
        copy_->wants_turn =
            has_message && (copy_->wants_turn || is_busy()) && copy_->origin == source::mail;
        if (has_message && !is_busy() && !std::exchange(copy_->is_turn_posted, true)) {
            callback (&stored_entity::take_turn)();
        }
    }

    void on_tells_read(std::optional<std::vector<stored::incoming_tell>> page) {
        copy_->inbox.end_page(std::move(page).value_or(std::vector<stored::incoming_tell>()),
                              store_time());

        // What has woken it may be a reminder that another copy has stored. Without a check, an
        // entity that gets no request would never learn of that.
        if (!copy_->inbox.has_ready() && !has_due_reminder()) {
            copy_->open.add_check();
        }
    }

    /// Handles one tell or reminder. What this throws ends in `on_restart`, as a handler's error
    /// does.
    void take_turn() {
        copy_->is_turn_posted = false;
        bool const is_reminder = has_due_reminder();
        if (is_busy() || !takes_stored_work() || !(is_reminder || copy_->inbox.has_ready())) {
            return;
        }
        copy_->wants_turn = false;
        copy_->origin = is_reminder ? source::reminder : source::tell;
        note_use();
        if (!has_object()) {
            start_object();
        }
        if (is_busy() || is_ending()) {
            return;
        }
        if (!is_reminder && !copy_->inbox.front().error.empty()) {
            throw std::runtime_error("a tell can't be read: " + copy_->inbox.front().error);
        }
        handle_stored(is_reminder ? copy_->reminders.front().message
                                  : copy_->inbox.front().message);
    }

    // Handlers

    void on_handler_begin(managed_mail const* mail) final {
        running_handler& begun = copy_->handler.emplace(running_handler{});
        allow_stash(copy_->origin == source::mail);
        if (copy_->origin == source::reminder) {
            stored::reminder const& fired = copy_->reminders.front();
            begun.changes.reminders[fired.name] = after_firing(fired, store_time());
        }
        if (request_id const* const id = mail != nullptr ? mail->id() : nullptr) {
            begun.changes.request = {.id = std::string(id->view())};
            begun.encode_reply = encoder_for(*mail);
            copy_->replies.forget(begun.changes.request->id);
        }
    }

    void on_handler_end() final {
        allow_stash(true);
        running_handler& ended = *copy_->handler;
        handler_changes& made = ended.changes;
        std::optional<stored::value> state;
        held_reply reply = take_reply();
        try {
            if (made.state == stored::state_change::put) {
                state = encode_state();
            }
            if (made.request) {
                made.request->reply = ended.encode_reply(reply);
                made.request->expires = later(store_time(), set().remember);
            }
        } catch (boost::system::system_error const& failure) {
            bool const is_large =
                failure.code() == wire::error::too_large || failure.code() == wire::error::too_deep;
            reply.set_error(is_large ? error::too_large : error::not_serializable);
            copy_->undo_handler(std::move(reply));
            throw boost::system::system_error(
                failure.code(), "its state or its reply can't be stored, and the limit is 16 MiB");
        }

        copy_->keep_handler(std::move(state), std::move(reply));
        advance();
    }

    void on_resumed() final {
        // If it is still set, the object has only started, and the message is yet to be handled.
        if (std::exchange(copy_->origin, source::mail) != source::mail) {
            copy_->wants_turn = true;
        }
        advance();
    }

    void on_restart(exit_reason why) final {
        allow_stash(true);
        held_reply reply = take_reply();
        if (!copy_) {
            entity_base::on_restart(why);
            return;
        }
        if (copy_->is_lost) {
            reply.set_error(error::not_committed);
            reply.release();
            unload(pause_after_loss);
            return;
        }
        if (copy_->handler) {
            copy_->undo_handler(std::move(reply));
        }
        if (copy_->is_loaded) {
            decode_state(copy_->state ? &*copy_->state : nullptr);
        }
        source const origin = std::exchange(copy_->origin, source::mail);
        if (origin == source::tell) {
            wake_at(copy_->inbox.block(store_time()));
        } else if (origin == source::reminder) {
            copy_->reminders.postpone_front(store_time());
            copy_->alarm = stored::time::max();
        }
        copy_->is_retiring = copy_->is_retiring || why == exit_reason::normal;
        advance();
    }

    void on_exit() noexcept final {
        copy_.reset();
        entity_base::on_exit();
    }

    // Commits

    void advance_commits() {
        if (copy_->sent || copy_->open.empty()) {
            return;
        }
        if (!copy_->open.writes() && set().has_exclusive_store()) {
            copy_->open.release_replies();
            copy_->open = {};
        } else if (!copy_->is_turn_posted && !copy_->is_send_posted && !waits_for_callers()) {
            copy_->is_send_posted = true;
            callback (&stored_entity::send_group)();  // Behind the queued mail, which joins it.
        }
    }

    bool waits_for_callers() {
        return !copy_->open.is_full() &&
               copy_->pace.waits(copy_->open.callers(), [this] { advance(); });
    }

    void send_group() {
        copy_->is_send_posted = false;
        commit_group& sent = copy_->sent.emplace(std::exchange(copy_->open, {}));
        if (sent.writes()) {
            copy_->pace.begin(sent.callers());
            set().driver->submit(
                commit_job{sent.take_write(std::string(key()), copy_->version, copy_->state),
                           callback(&stored_entity::on_committed)});
        } else {
            set().driver->submit(
                version_job{std::string(key()), callback(&stored_entity::on_checked)});
        }
    }

    void on_committed(std::optional<stored::outcome> outcome) {
        if (outcome != stored::outcome::committed) {
            lose_copy(outcome ? error::not_committed : error::outcome_unknown);
            return;
        }
        ++copy_->version;
        commit_group done = copy_->take_sent();
        copy_->pace.end(done.callers() + copy_->open.callers());
        for (auto const& [name, receiver] : done.receivers()) {
            if (name == set().name()) {
                set().announce(receiver);
            } else if (auto const other =
                           set_registry::instance().find(set().store_address, name)) {
                other->announce(receiver);
            }
        }
        done.release_replies();
    }

    void on_checked(std::optional<stored::version> version) {
        if (!version) {
            copy_->take_sent().fail_replies(error::not_committed);
        } else if (*version != copy_->version) {
            lose_copy(error::not_committed);
        } else {
            copy_->take_sent().release_replies();
        }
    }

    /// `on_restart` goes on, once the object and any suspended handler are gone.
    void lose_copy(error why) {
        if (std::size_t const sends = copy_->sent->sends() + copy_->open.sends(); sends != 0) {
            report(diagnostic_kind::external,
                   (why == error::not_committed ? "has lost the effects of "
                                                : "may have lost the effects of ") +
                       std::to_string(sends) + " message(s) that were no requests or tells: " +
                       make_error_code(why).message());
        }
        copy_->sent->fail_replies(why);
        copy_->open.fail_replies(error::not_committed);
        copy_->is_lost = true;
        kill_object();
    }

    std::unique_ptr<entity_copy> copy_;  // Null unless it is active.
    std::uint32_t copies_ = 0;           // How many it has had.
};

}  // namespace isolates::detail::hosting
