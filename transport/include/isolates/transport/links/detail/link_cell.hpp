// A link is an isolate that moves frames between a session and one connection after another.
//
//   greeting   The link has a connection, and waits for the peer's hello.
//   connected  Frames flow. A goodbye in each direction ends that cleanly.
//   down       The end that dials waits out a back-off, and the other one waits to be called.
//   ended
//
// The link does no I/O: bytes come from a `byte_stream` and time from the scheduler, so a
// simulation runs the very same code.
#pragma once

#include <isolates/actors/async/timer.hpp>
#include <isolates/actors/runtime/runtime_metrics.hpp>
#include <isolates/actors/shutdown/detail/stop_roles.hpp>
#include <isolates/transport/config.hpp>
#include <isolates/transport/control/detail/callbacks.hpp>
#include <isolates/transport/links/detail/connection.hpp>
#include <isolates/transport/links/detail/link_host.hpp>
#include <isolates/transport/links/detail/start_backlog.hpp>
#include <isolates/transport/links/link.hpp>
#include <isolates/transport/protocol/detail/session.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace isolates::detail {

/// The categories of errors that a request may fail with by our doing.
inline void add_own_error_categories() {
    [[maybe_unused]] static bool const are_added = [] {
        wire::add_error_category(error_category());
        wire::add_error_category(transport_category());
        wire::add_error_category(boost::asio::error::get_misc_category());
        wire::add_error_category(boost::asio::error::get_netdb_category());
        wire::add_error_category(boost::asio::error::get_addrinfo_category());
        return true;
    }();
}

class link_cell final : public link_interface, pump {
public:
    using isolate_cell::operator new;
    using isolate_cell::operator delete;

    /// The link does nothing until `start`.
    static ref<link_cell> make(runtime_state& runtime, std::string name, link_settings settings,
                               std::shared_ptr<link_host> host) {
        add_own_error_categories();
        settings.own.link = make_random_id(runtime);
        cell_basics basics{runtime};
        basics.set_name(std::move(name));
        basics.add_async_state();
        basics.features.find_or_make<stops_last>();
        return new link_cell(basics, std::move(settings), std::move(host));
    }

    /// Dials, or answers `caller`. `first_result` is answered with `on_success` on connecting,
    /// or else with the failure, which ends the link.
    void start(stream_ptr caller = nullptr, responder first_result = {},
               envelope_ptr on_success = nullptr) noexcept {
        work_started();
        first_result_ = std::move(first_result);
        on_success_ = std::move(on_success);
        first_caller_ = std::move(caller);
        isolate_cell::start(std::move(entry_));
    }

    // Any thread

    /// See `session::named_port`.
    ref<remote_port> named_port(std::string const& name) { return session_.named_port(name); }

    ref<foreign_port> foreign_port_for(std::string const& name) override {
        return named_port(name);
    }

    /// Sends what has been accepted, and ends.
    void close() noexcept override { close_by(time_point::min()); }

    /// The same, after waiting until `deadline` for the answers to requests in both directions.
    void close_by(time_point deadline) noexcept {
        call_inside(*this, [this, deadline] { attempt_if_live([&] { begin_closing(deadline); }); });
    }

    /// Refuses the peer's new requests to exported ports, and otherwise stays open. Keeps
    /// `token` until the requests that are under way now have been answered, or the `deadline`.
    void drain(time_point deadline, drain_token token) noexcept {
        call_inside(*this, [this, deadline, token = std::move(token)]() mutable {
            attempt_if_live([&] { begin_drain(deadline, std::move(token)); });
        });
    }

    /// Ends the link if it is waiting to reconnect, and a new link would do as well.
    void close_if_down() noexcept {
        if (session_.give_up_if_down()) {
            close();
        }
    }

    /// The peer is gone: the link takes what has already arrived, even past its limit, and ends.
    void finish_input() noexcept {
        call_inside(*this, [this] {
            is_finishing_ = true;
            if (connection_) {
                connection_->close_input();
                request();
            }
        });
    }

    void add_listener(send_port<link_notice> port) noexcept override {
        call_inside(*this, [this, port = std::move(port)] {
            listeners_.merge(make_listener(port));
            if (phase_ != phase::connected) {
                send_notice(port, last_notice_);
            }
        });
    }

    void remove_listener(port_ref port) noexcept override {
        call_inside(*this, [this, port = std::move(port)] { listeners_.remove(port.get()); });
    }

    /// Empty until the link has connected.
    std::string peer_name() const override {
        std::lock_guard const lock(peer_name_mutex_);
        return peer_ ? peer_->name : std::string();
    }

private:
    enum class phase : std::uint8_t { greeting, connected, down, ended };

    static constexpr std::chrono::milliseconds shortest_backoff{10};
    static constexpr std::chrono::milliseconds longest_backoff{1000};

    /// The timeout of a greeting is counted in ticks. Several that are late count as one, and none
    /// counts while other links wait for their first turn, of which the peer may be one. So a link
    /// whose own runtime is busy with many callers does not drop a sound peer.
    static constexpr int greeting_ticks = 8;

    /// Or an endless flood of callers would keep the silent ones for ever.
    static constexpr int most_extra_ticks = 9 * greeting_ticks;

    link_cell(cell_basics& basics, link_settings settings, std::shared_ptr<link_host> host)
        : link_interface(basics),
          pump(static_cast<isolate_cell&>(*this)),
          settings_(std::move(settings)),
          host_(std::move(host)),
          session_(*this, *this, std::bind_front(&link_cell::find_port, this),
                   settings_.own.limits) {
        if (settings_.reconnect == reconnect_policy::never) {
            session_.rule_out_reconnection();
        }
        if (settings_.on_demand) {
            session_.open_early(settings_.on_demand->peers_limits);
            expire_after(settings_.peer_timeout);
        }
    }

    port_offer find_port(std::string_view name) { return host_->find_port(*this, name); }

    /// Whatever `step` throws ends the connection.
    template <class Step>
    void attempt(Step step) noexcept {
        try {
            step();
        } catch (boost::system::system_error const& failed) {
            lose(failed.code());
        } catch (std::exception const&) {
            lose(boost::asio::error::no_memory);
        }
    }

    /// The same on the control lane, which is served after the end too.
    template <class Step>
    void attempt_if_live(Step step) noexcept {
        if (is_live()) {
            attempt(std::move(step));
        }
    }

    template <class Step>
    void set_timer(duration delay, Step step) {
        timer_.cancel();
        timer_ = after(delay, [this, step] { attempt(step); });
    }

    bool buffers_early_messages() const noexcept { return settings_.on_demand && !peer_; }
    void expire_after(duration length) noexcept { expiry_ = length.after(schedules().now()); }

    // link_connecting.ipp
    void open(stream_ptr stream);
    void await_greeting();
    void dial();
    bool try_other_key(error_code const& cause) noexcept;
    void say_hello();
    void on_hello(frame const& first);
    void check(hello const& peer);
    void take_over(std::unique_ptr<connection> called, hello const& peer);
    void begin_flow(hello const& peer);
    void lose(error_code const& cause) noexcept;
    bool should_reconnect(error_code const& cause, bool peer_has_left) noexcept;
    void explain_loss(error_code const& cause) noexcept;
    void end_flow(error_code const& cause) noexcept;
    void await_next_connection(bool peer_has_left);
    void tell(link_notice notice, std::size_t unsent = 0) noexcept;

    // link_flowing.ipp
    void turn() override;
    void read();
    void write();
    void schedule_cleanup();
    void on_beat();
    void drop_early_messages() noexcept;
    duration grace_left(time_point deadline) noexcept;
    void begin_drain(time_point deadline, drain_token token);
    void end_drain() noexcept;
    void note_cut_off() noexcept;
    void begin_closing(time_point deadline);
    void say_goodbye() noexcept;
    void finish() noexcept;
    void begin_draining() noexcept override;
    void destroy_state() noexcept override;

    link_settings settings_;
    std::shared_ptr<link_host> host_;
    session session_;
    event_ptr entry_ = make_event(
        [this] { attempt([this] { first_caller_ ? open(std::move(first_caller_)) : dial(); }); });
    stream_ptr first_caller_;
    responder first_result_;
    envelope_ptr on_success_;

    phase phase_ = phase::down;
    std::unique_ptr<connection> connection_;
    timer timer_;  // The deadline of the greeting, of the back-off or of the grace period.
    timer cleanup_timer_;
    start_backlog backlog_{runtime()};
    int ticks_left_ = 0;  // Of the greeting.
    int extra_ticks_left_ = 0;
    std::size_t attempts_ = 0;
    bool has_changed_key_ = false;  // In this attempt.
    std::string failure_details_;   // Of the last connection.
    std::chrono::milliseconds backoff_ = shortest_backoff;

    mutable std::mutex peer_name_mutex_;  // Guards peer_ against other threads' reading.
    std::optional<hello> peer_;

    std::int64_t most_silent_beats_ = 0;
    std::int64_t silent_beats_ = 0;
    std::int64_t stalled_beats_ = 0;  // Since its goodbye, in which it has got nowhere.

    // For a link on demand.
    time_point expiry_;  // Of its attempts to connect, or of its idleness.

    // For its end.
    std::vector<drain_token> drain_tokens_;
    timer drain_timer_;
    std::optional<time_point> deadline_;  // The earliest end of a grace period.
    bool is_closing_ = false;
    bool is_finishing_ = false;
    bool has_said_goodbye_ = false;
    bool has_heard_goodbye_ = false;
    bool is_flushed_ = true;
    bool was_clean_ = true;

    listeners_for<link_notice> listeners_;
    std::shared_ptr<link_counts> const counts_ = runtime().services.use<link_counts>();
    link_notice last_notice_{.state = link_state::disconnected};
};

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/links/detail/link_connecting.ipp>
#include <isolates/transport/links/detail/link_flowing.ipp>
#endif
