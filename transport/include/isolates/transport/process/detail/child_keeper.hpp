#pragma once

#include <isolates/actors/control/detail/ping.hpp>
#include <isolates/actors/placement/group.hpp>
#include <isolates/actors/ports/raw_receive_port.hpp>
#include <isolates/actors/runtime/runtime.hpp>
#include <isolates/transport/links/detail/link_cell.hpp>
#include <isolates/transport/process/detail/journal_streams.hpp>
#include <isolates/transport/process/detail/launch.hpp>
#include <isolates/transport/process/detail/own_process.hpp>

#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace isolates::detail {

/// The isolate in a child that answers its parent, and exits when the entry's isolates have. Those
/// are a group, which tells them from this one and from the link.
class child_keeper {
public:
    /// Opens the port that launches the entry.
    using port_opener = std::function<port_offer(child_keeper&)>;

    explicit child_keeper(duration grace) : grace_(grace) {}

    /// Inside its isolate. `open_launch_port` is null if there is no such entry.
    void start(descriptor socket, output_journal shared, link_limits const& limits,
               port_opener const& open_launch_port) {
        auto const parent = std::make_shared<host>();
        if (open_launch_port) {
            parent->launch = open_launch_port(*this);
        }
        parent->stop = offer_of(open_port<wind_up>([this](wind_up) { on_wind_up(); }).sender());
        parent->on_loss = open_port<close_notice>([this](close_notice) { abort(); }).sender();

        auto stream = std::make_unique<stream_to_parent>(current_cell->schedules(),
                                                         std::move(socket), std::move(shared));
        auto const link = link_cell::make(current_cell->runtime(), "link to the parent",
                                          settings_for_process(limits), parent);
        ref<remote_port> const errors = link->named_port(last_error_name);
        errors->peer().write_through(stream->writer);
        link->start(std::move(stream));
        parents_errors_ = errors->as<error_notice>();
    }

    template <class Entry, class... Args>
    void launch(Entry entry, request<launch_request<Args...>> asked) {
        auto& [settings, arguments] = asked.message();
        if (root_ || !agree(settings.argument_names, argument_names<Args...>())) {
            asked.fail(transport_error::bad_arguments);
            return;
        }
        if (settings.memory_limit != 0) {
            limit_memory(settings.memory_limit);
        }

        // Arguments that have been decoded are the entry's own, and need no copy.
        event_ptr first = make_entry(
            [entry, sent = std::move(arguments)]() mutable { return call_entry(entry, sent); });
        spawn_root(std::move(settings.name), std::move(first));
        asked.reply(root_);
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

    /// Whether it was not killed, has not failed, and has not lost its parent.
    bool has_ended_normally() const noexcept { return !was_aborted_ && status_ == EXIT_SUCCESS; }

private:
    struct host final : link_host {
        port_offer find_port(link_cell&, std::string_view name) override {
            return name == launch_name ? launch : name == wind_up_name ? stop : port_offer{};
        }

        bool on_notice(link_cell&, link_notice const&) noexcept override { return true; }

        void on_end(link_cell&, bool) noexcept override {
            message_factory::notice(on_loss, close_notice{}).post();
        }

        port_offer launch;
        port_offer stop;
        send_port<close_notice> on_loss;
    };

    static bool agree(std::vector<std::string> const& given,
                      std::vector<std::string> const& taken) {
        return std::ranges::equal(given, taken, [](std::string const& a, std::string const& b) {
            return a.empty() || b.empty() || a == b;
        });
    }

    void spawn_root(std::string name, event_ptr first) {
        auto const exits =
            open_port<exit_notice>([this](exit_notice const& told) { on_exit(told); });
        spawn_setup setup(current_cell->runtime(), spawn_options{.name = std::move(name),
                                                                 .paused = true,
                                                                 .on_exit = exits.sender(),
                                                                 .group = members_});
        setup.basics.features.find_or_make<answers_for_process>();
        isolate_cell& cell = *new isolate_cell(setup.basics);
        root_ = access::make<isolate>(cell);
        setup.start(cell, std::move(first));
    }

    void on_exit(exit_notice const& root) {
        root_has_exited_ = true;
        if (root.reason != exit_reason::normal) {
            abort();
        } else if (is_winding_up_) {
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

    void on_wind_up() {
        is_winding_up_ = true;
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
    bool is_winding_up_ = false;
    bool is_shutting_down_ = false;
    bool was_aborted_ = false;
    int status_ = EXIT_SUCCESS;

    std::mutex unheard_mutex_;  // Guards unheard_error_.
    std::string unheard_error_;
};

}  // namespace isolates::detail
