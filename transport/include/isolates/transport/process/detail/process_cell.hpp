// A child process, as its parent's runtime sees it: an ordinary isolate whose entry starts the
// process, and which ends when that has. So listeners, supervisors, groups and shutdowns need to
// know nothing of processes.
//
// Updates from the process arrive on the control lane, for they must also reach an isolate that is
// paused or ending. The process counts as a coroutine: the exit notice waits until it has been
// reaped and its last message has been delivered.
#pragma once

#include <isolates/actors/control/detail/pauses.hpp>
#include <isolates/actors/control/this_isolate.hpp>
#include <isolates/transport/links/detail/link_cell.hpp>
#include <isolates/transport/process/detail/child_process.hpp>
#include <isolates/transport/process/detail/journal_streams.hpp>
#include <isolates/transport/process/detail/launch.hpp>
#include <isolates/transport/process/detail/process_control.hpp>
#include <isolates/transport/process/process_options.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace isolates::detail {

class process_cell final : public isolate_cell, resource {
public:
    explicit process_cell(cell_basics& basics) noexcept : isolate_cell(basics) {
        control_.set_id(id());
    }

    /// Before the start.
    void follow(std::unique_ptr<process_plan> plan) noexcept { plan_ = std::move(plan); }

    /// The isolate must be spawned with this.
    static owner_ptr<feature> make_feature() { return make_owned<process_feature>(); }

    /// The entry of each incarnation.
    static void begin() {
        auto& self = static_cast<process_cell&>(*current_cell);
        try {
            self.start_process();
        } catch (boost::system::system_error const& failed) {
            self.fail_start(failed.code());
        }
    }

private:
    /// What is known of one process.
    struct run {
        std::optional<child_process> process;
        ref<link_cell> link;  // Null once it has ended.
        std::optional<process_status> status;
        std::optional<exit_notice> root_exit;
        std::optional<error_notice> fatal_error;
        std::optional<error_notice> unheard_error;  // Of another isolate than the entry's.

        bool has_started = false;
        bool was_cut_off = false;  // `link` has ended without a goodbye.
        bool awaits_start = false;
        bool awaits_exit = false;
    };

    /// Passes the link's calls on to the process's isolate.
    class host final : public link_host {
    public:
        explicit host(process_cell& parent) noexcept : parent_(parent), keeps_parent_(&parent) {}

    private:
        port_offer find_port(link_cell&, std::string_view name) override {
            auto keep = [&parent = parent_](error_notice const& told) {
                parent.post_update([what = told.what](process_cell& self) {
                    self.run_->unheard_error = {self.id(), what};
                });
            };
            return name == last_error_name
                       ? offer_of(make_callback_port<error_notice>(parent_, keep))
                       : port_offer{};
        }

        bool on_notice(link_notice const& notice) noexcept override {
            if (notice.state == link_state::connected) {
                parent_.post_update([](process_cell& self) { self.launch(); });
            } else if (notice.cause) {
                parent_.post_update([](process_cell& self) { self.run_->was_cut_off = true; });
            }
            return true;  // The exit notice will say what has happened.
        }

        void on_end(link_cell&, bool) noexcept override {
            parent_.post_update([](process_cell& self) { self.on_link_ended(); });
        }

        process_cell& parent_;
        cell_ref keeps_parent_;
    };

    /// How long a process whose entry has failed or been killed is given to exit by itself.
    static constexpr std::chrono::seconds exit_timeout{5};

    /// A process may be sent to until it ends, so a shutdown stops unreferenced isolates first.
    bool is_referred_to() const noexcept override { return is_live(); }

    /// Has `update(*this)` called inside, unless the process has been given up on. Any thread.
    template <class Update>
    void post_update(Update update) noexcept {
        call_inside(*this, [this, update = std::move(update)]() mutable {
            if (run_) {
                run_guarded(*this, [&] { update(*this); });
            }
        });
    }

    // Starting

    void start_process() {
        process_options const& options = plan_->options;
        control_.set_errors_fatal(options.errors_are_fatal);

        this_isolate::on_stop([this] { stop_process(); });

        auto [ours, theirs] = open_socket_pair();
        child_descriptors const passed{std::move(theirs),
                                       output_journal::make_file(child_journal + 1)};
        auto kept = std::make_shared<std::pair<descriptor, output_journal>>(std::move(ours),
                                                                            passed.journal.get());
        if (passed.journal && !kept->second) {
            throw boost::system::system_error(last_system_error(), "mmap");
        }

        link_settings settings = settings_for_process(options.limits);
        settings.dial = [kept](std::size_t, which_key) {
            return std::make_unique<stream_to_child>(
                current_cell->schedules(), std::move(kept->first), std::move(kept->second));
        };

        auto started = std::make_unique<run>();
        started->process.emplace(schedules().context(), options, passed);
        await_end_of(*started->process);
        started->link = link_cell::make(runtime(), "link to the process of " + describe(),
                                        std::move(settings), std::make_shared<host>(*this));

        run_ = std::move(started);
        ++async_state().coroutines;
        async_state().resources.push_back(*this);
        async_state().set_pending(pending_work::unfinished, run_->awaits_start, true);
        run_->link->start();
    }

    void await_end_of(child_process& process) {
        process.on_end([self = ref<process_cell>(this)] {
            self->post_update([](process_cell& reached) { reached.on_process_ended(); });
        });
    }

    void launch() {
        if (!is_live()) {
            return;
        }
        context_scope const values(plan_->context);
        ref<remote_port> const port = run_->link->named_port(launch_name);
        envelope_ptr const mail = plan_->write_launch(*port);
        responder& caller = *mail->caller();
        caller = make_callback_responder(
            [self = ref<process_cell>(this)](error_code const& failure, envelope_ptr root) {
                self->post_update([failure, root = std::move(root)](process_cell& reached) {
                    root ? reached.on_started(content_of<isolate>(*root))
                         : reached.fail_start(as_start_failure(failure));
                });
            });
        if (error const refusal = port->send(*mail, urgency::in_order); refusal != no_error) {
            caller.fail(refusal);
        }
    }

    static error_code as_start_failure(error_code const& failure) noexcept {
        if (failure == error::unknown_name) {
            return transport_error::unknown_entry;
        }
        if (failure == error::undecodable) {
            return transport_error::bad_arguments;
        }
        return failure == error::disconnected || failure == error::closed
                   ? transport_error::not_a_child
                   : failure;
    }

    /// A spawn that fails leaves no trace. A restart that fails is an error like any other.
    void fail_start(error_code const& why) {
        if (!is_live()) {
            return;
        }
        if (plan_->spawner) {
            first_failure_ = why;
            forbid_restart(*this);
            exit_normally();
        } else {
            fail("the process could not be started: " + why.message());
        }
    }

    void on_started(isolate const& root) {
        if (!is_live()) {
            return;
        }
        relay const* const remote = root ? relay::of(*access::inside(root)) : nullptr;
        if (remote == nullptr || !remote->is_proxy() || !root.pause_capability()) {
            fail_start(transport_error::protocol_violated);
            return;
        }
        if (plan_->spawner && !answer_spawner()) {
            fail_start(boost::asio::error::operation_aborted);
            return;
        }

        run_->has_started = true;
        auto const listener =
            make_callback_port<error_notice, exit_notice>(*this, [this](auto notice) {
                post_update([notice](process_cell& self) mutable { self.on_notice(notice); });
            });
        root.add_error_listener(listener);
        root.add_exit_listener(listener);
        control_.attach(root);

        // As any entry does, the child's waits while the handle is paused.
        auto resume_root = [this, root, started_in = incarnation_of(*this)] {
            if (started_in == incarnation_of(*this)) {
                root.resume(*root.pause_capability());
                async_state().set_pending(pending_work::unfinished, run_->awaits_start, false);
            }
        };
        post(*make_event<event_kind::duty>(std::move(resume_root)).release());
    }

    /// Returns false if the spawner has cancelled. The options apply before it gets the handle.
    bool answer_spawner() {
        process_options& options = plan_->options;
        auto const handle = access::make<isolate>(static_cast<isolate_cell&>(*this));
        envelope_ptr answer = make_envelope<isolate>(handle);
        if (!plan_->spawner.try_commit()) {
            return false;
        }
        if (options.on_exit) {
            handle.add_exit_listener(std::exchange(options.on_exit, {}));
        }
        if (options.on_error) {
            handle.add_error_listener(std::exchange(options.on_error, {}));
        }
        if (options.paused) {
            pauses::make_pause().release()->run();
        }
        plan_->spawner.succeed(std::move(answer));
        return true;
    }

    // Running

    /// A fatal one is kept for the end, so that it is told once.
    void on_notice(error_notice& notice) {
        notice.id = id();
        raise_kept_error(false);
        run_->fatal_error = std::move(notice);
        if (!control_.errors_are_fatal()) {
            raise_kept_error(false);
        }
    }

    void raise_kept_error(bool is_fatal) noexcept {
        if (std::optional<error_notice> kept = std::exchange(run_->fatal_error, {})) {
            report_error(*this, {std::move(*kept), nullptr, is_fatal});
        }
    }

    /// The process goes on if that has ended normally, and left other isolates behind.
    void on_notice(exit_notice& notice) {
        if (notice.reason == exit_reason::disconnected) {
            return;
        }
        if (control_.on_root_exit() && notice.reason == exit_reason::normal) {
            notice.reason = exit_reason::killed;
            run_->process->kill();
        }
        if (notice.reason != exit_reason::normal && is_live()) {
            after(exit_timeout, [this] { run_->process->kill(); });
        }
        run_->root_exit = std::move(notice);
    }

    void stop_process() {
        if (run_) {
            async_state().set_pending(pending_work::unfinished, run_->awaits_exit, true);
            control_.lift_pauses();
        }
        if (run_ && run_->link) {
            message_factory::notice(run_->link->named_port(stop_request_name)->as<stop_request>(),
                                    stop_request{})
                .post();
        }
    }

    // Ending

    void interrupt() noexcept override {
        control_.detach();
        if (run_) {
            run_->process->kill();
        }
    }

    void on_process_ended() {
        if (!run_->process->has_ended()) {
            await_end_of(*run_->process);
            return;
        }
        run_->status = run_->process->await_status();
        run_->link ? run_->link->finish_input() : conclude();
    }

    void on_link_ended() {
        run_->link = nullptr;
        if (!run_->has_started) {
            fail_start(transport_error::not_a_child);
        }
        if (run_->status) {
            conclude();
        }
    }

    void conclude() {
        control_.detach();
        exit_reason const root_reason = run_->root_exit.value_or(exit_notice{}).reason;
        process_status const status = *run_->status;
        bool const has_failed =
            status.is_known ? status.code != 0 || status.signal != 0 : run_->was_cut_off;
        if (has_failed || root_reason != exit_reason::normal) {
            run_->process->kill();
        }

        std::optional<error_notice> fatal;
        if (root_reason == exit_reason::error) {
            fatal = run_->fatal_error.value_or(error_notice{id(), run_->root_exit->detail});
        } else if (run_->unheard_error && root_reason == exit_reason::normal) {
            fatal = run_->unheard_error;
        } else if (is_live()) {
            raise_kept_error(false);
        }
        forget_run();

        if (!is_live()) {
            return;
        }
        if (fatal) {
            report_error(*this, {std::move(*fatal), nullptr, true});
        } else if (root_reason == exit_reason::killed) {
            make_kill(priority::immediate).release()->run();
        } else if (std::size_t const limit = plan_->options.memory_limit;
                   limit != 0 && status.code == out_of_memory_status) {
            fail("the process went past its memory limit of " + std::to_string(limit) + " bytes");
        } else if (has_failed) {
            fail(status.describe());
        } else {
            exit_normally();
        }
    }

    /// No process is left to stop. A shutdown that has just asked this isolate to stop would
    /// otherwise find the hook unrun, and report that as lost work.
    void exit_normally() noexcept {
        delete async_state().stop_hooks.pop();
        request_exit(exit_reason::normal);
    }

    void fail(std::string why) noexcept {
        report_error(*this, {{id(), std::move(why)}, nullptr, true});
    }

    void forget_run() noexcept {
        if (run_) {
            async_state().set_pending(pending_work::unfinished, run_->awaits_start, false);
            async_state().set_pending(pending_work::unfinished, run_->awaits_exit, false);
            run_.reset();
            --async_state().coroutines;
        }
    }

    /// Also lets go of the plan at the last end. If the `cancellation_timeout` has run out, as it
    /// does when nobody runs a borrowed context, the process is reaped the blocking way.
    class process_feature final : public process_control {
    public:
        void on_exit(exit_notice const&) noexcept override {
            auto& cell = static_cast<process_cell&>(*current_cell);
            cell.forget_run();
            std::exchange(cell.plan_, nullptr)->spawner.fail(cell.first_failure_);
        }
    };

    std::unique_ptr<process_plan> plan_;
    process_control& control_ = *features().find<process_control>();
    std::unique_ptr<run> run_;
    error_code first_failure_ = error::died;
};

}  // namespace isolates::detail
