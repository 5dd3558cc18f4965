#pragma once

#include <isolates/actors/control/detail/ping.hpp>
#include <isolates/actors/placement/group.hpp>
#include <isolates/actors/spawn/detail/spawn_setup.hpp>
#include <isolates/transport/config.hpp>
#include <isolates/transport/links/detail/link_cell.hpp>
#include <isolates/transport/process/detail/journal_streams.hpp>
#include <isolates/transport/process/detail/own_process.hpp>
#include <isolates/transport/process/run_if_child.hpp>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace isolates::detail {

/// A child's controller: the isolate that answers its parent, and exits when the entry's isolates
/// have. Those are a group, which tells them from this one and from the link.
class child_controller {
public:
    explicit child_controller(duration grace) : grace_(grace) {}

    /// Inside the controller's isolate. `open_launch_port` is null if there is no such entry.
    void start(descriptor socket, output_journal shared, link_limits const& limits,
               launch_port_opener const& open_launch_port) {
        auto const parent = std::make_shared<host>();
        if (open_launch_port) {
            parent->launch = open_launch_port(std::bind_front(&child_controller::spawn_root, this));
        }
        parent->stop =
            offer_of(open_port<stop_request>([this](stop_request) { on_stop_request(); }).sender());
        parent->on_loss = open_port<close_notice>([this](close_notice) { abort(); }).sender();

        auto stream = std::make_unique<stream_to_parent>(current_cell->schedules(),
                                                         std::move(socket), std::move(shared));
        auto const link = link_cell::make(current_cell->runtime(), "link to the parent",
                                          settings_for_process(limits), parent);
        ref<remote_port> const errors = link->named_port(last_error_name);
        errors->peer().write_through(std::bind_front(&journal_writer::append, stream->writer));
        link->start(std::move(stream));
        parents_errors_ = errors->as<error_notice>();
    }

    /// Any thread.
    void note(diagnostic const& said) {
        if (said.kind == diagnostic_kind::uncaught_error) {
            std::lock_guard const lock(unheard_mutex_);
            unheard_error_ = said.text;
        }
    }

    /// What the process exits with.
    int status() const noexcept { return status_; }

    /// Whether the child was not killed, has not failed, and has not lost its parent.
    bool has_ended_normally() const noexcept { return !was_aborted_ && status_ == EXIT_SUCCESS; }

private:
    struct host final : link_host {
        port_offer find_port(link_cell&, std::string_view name) override {
            return name == launch_name ? launch : name == stop_request_name ? stop : port_offer{};
        }

        bool on_notice(link_notice const&) noexcept override { return true; }

        void on_end(link_cell&, bool) noexcept override {
            message_factory::notice(on_loss, close_notice{}).post();
        }

        port_offer launch;
        port_offer stop;
        send_port<close_notice> on_loss;
    };

    isolate spawn_root(launch_settings& settings, std::vector<std::string> const& parameter_names,
                       event_ptr first) {
        auto const agree = [](auto const& a, auto const& b) {
            return a.empty() || b.empty() || a == b;
        };
        if (root_ || !std::ranges::equal(settings.argument_names, parameter_names, agree)) {
            return {};
        }
        if (settings.memory_limit != 0) {
            limit_memory(settings.memory_limit);
        }

        auto const exits =
            open_port<exit_notice>([this](exit_notice const& told) { on_exit(told); });
        spawn_setup setup(current_cell->runtime(), spawn_options{.name = std::move(settings.name),
                                                                 .paused = true,
                                                                 .on_exit = exits.sender(),
                                                                 .group = members_});
        setup.basics.features.find_or_make<answers_for_process>();
        isolate_cell& cell = *new isolate_cell(setup.basics);
        root_ = access::make<isolate>(cell);
        setup.start(cell, std::move(first));
        return root_;
    }

    void on_exit(exit_notice const& root) {
        root_has_exited_ = true;
        if (root.reason != exit_reason::normal) {
            abort();
        } else if (is_stopping_) {
            shut_down();
        } else {
            members_.async_join([this](error_code const&) { on_all_exited(); });
        }
    }

    /// An entry may leave all its work to an actor, whose failure must not pass for a normal end.
    void on_all_exited() {
        std::unique_lock lock(unheard_mutex_);
        error_notice const last{0, unheard_error_};
        lock.unlock();
        if (!last.what.empty() && !is_shutting_down_) {
            status_ = EXIT_FAILURE;
            message_factory::notice(parents_errors_, last).post();
        }
        shut_down();
    }

    void on_stop_request() {
        is_stopping_ = true;
        root_ && !root_has_exited_ ? root_.stop() : shut_down();
    }

    void abort() {
        was_aborted_ = true;
        members_.kill(priority::immediate);
        shut_down();
    }

    void shut_down() {
        if (std::exchange(is_shutting_down_, true)) {
            return;
        }
        members_.async_shutdown(grace_, [this](error_code const&, shutdown_report const& report) {
            for (killed_isolate const& victim : report.killed) {
                status_ = EXIT_FAILURE;
                current_cell->runtime().reports.report(diagnostic_kind::discarded_work, victim.id,
                                                       [&] { return describe_kill(victim); });
            }
            current_cell->request_exit(exit_reason::normal);
        });
    }

    duration grace_;
    group members_{group_options{}};
    send_port<error_notice> parents_errors_;
    isolate root_;
    bool root_has_exited_ = false;
    bool is_stopping_ = false;
    bool is_shutting_down_ = false;
    bool was_aborted_ = false;
    int status_ = EXIT_SUCCESS;

    std::mutex unheard_mutex_;  // Guards unheard_error_.
    std::string unheard_error_;
};

}  // namespace isolates::detail

ISOLATES_TRANSPORT_COMPILED std::optional<int>
isolates::run_if_child(int argc, char const* const* argv,
                       std::initializer_list<child_entry> entries, runtime_options options) {
    char const* const wanted = std::getenv(detail::child_variable);
    if (wanted == nullptr || argc != 2 || std::string_view(argv[1]) != detail::child_argument) {
        return std::nullopt;
    }
    auto const* const entry = std::ranges::find(entries, wanted, &child_entry::name);
    detail::name_this_thread(wanted);
    ::unsetenv(detail::child_variable);

    detail::adopt_orphans();
    detail::output_journal shared = detail::take_parents_journal();
    detail::parent_watch const watch;
    link_limits const limits = detail::parents_limits();
    detail::child_controller controller(options.grace);
    options.on_diagnostic = [&controller,
                             given = std::move(options.on_diagnostic)](diagnostic const& said) {
        controller.note(said);
        given ? given(said) : detail::print_diagnostic(said);
    };
    runtime rt(std::move(options));
    rt.run([&] {
        controller.start(detail::take_parents_socket(), std::move(shared), limits,
                         entry != entries.end() ? detail::access::inside(*entry) : nullptr);
    });

    // The parent may be slow to take what is left, and kills the process if it has no more time.
    rt.shutdown(duration::max());
    if (!controller.has_ended_normally()) {
        detail::kill_own_descendants();
    }
    return controller.status();
}
