// All that two ends of a link know of each other: ports, requests and credit. A session takes
// and gives frames, and does no I/O.
//
//   session_sending.ipp    Messages and replies become frames, on the sender's thread.
//   session_receiving.ipp  Frames become messages and replies, inside the link's isolate.
//   session_lifetime.ipp   Connections come and go, inside the link's isolate.
//
// One mutex guards the tables and the outbox. Dropping a port or answering a request may run other
// code that needs it, so neither is ever done under it.
#pragma once

#include <isolates/actors/ports/detail/watchers.hpp>
#include <isolates/transport/config.hpp>
#include <isolates/transport/link_limits.hpp>
#include <isolates/transport/protocol/detail/attributes.hpp>
#include <isolates/transport/protocol/detail/backlog_watch.hpp>
#include <isolates/transport/protocol/detail/context_attribute.hpp>
#include <isolates/transport/protocol/detail/credit.hpp>
#include <isolates/transport/protocol/detail/export_table.hpp>
#include <isolates/transport/protocol/detail/outbox.hpp>
#include <isolates/transport/protocol/detail/pump.hpp>
#include <isolates/transport/protocol/detail/remote_port.hpp>
#include <isolates/transport/wire/detail/relayed_message.hpp>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace isolates::detail {

class session {
public:
    /// Finds what the peer reaches under a name, inside the link. The target is null for nothing.
    using port_finder = std::function<port_offer(std::string_view name)>;

    /// Takes frames as soon as they are made, on the sender's thread. It must not throw.
    using frame_sink = std::function<void(byte_span frames)>;

    /// `home` owns this. `driver` is requested whenever `take_output` has something to do.
    session(isolate_cell& home, pump& driver, port_finder find_port, link_limits const& limits);
    ~session();

    /// The longest body that a peer within `limits` can send.
    static std::size_t largest_body(link_limits const& limits) noexcept {
        return limits.message_size + 4 * longest_name;
    }

    // Any thread

    /// The port that reaches whatever the peer, in any incarnation, has under that name.
    ref<remote_port> named_port(std::string const& name);

    /// Has `sink` take all frames, and `take_output` give none. The driver is still requested for
    /// them.
    /// @pre There has been no connection.
    void write_through(frame_sink sink) noexcept {
        std::lock_guard const lock(mutex_);
        BOOST_ASSERT(connections_ == 0);
        sink_ = std::move(sink);
    }

    /// From here on, a port that can't be reached says `closed` and not `disconnected`.
    void rule_out_reconnection() noexcept {
        may_reconnect_.store(false, std::memory_order_relaxed);
    }

    /// Refuses further messages if there is no connection, and nothing that another one would bring
    /// back. Returns true if so.
    bool give_up_if_down() noexcept;

    // Inside the link

    /// Accepts messages ahead of the first connection, from a peer that is known to have these
    /// limits.
    void open_early(link_limits const& peers_limits) noexcept;

    /// Says goodbye if no port is shared but by name, nothing is awaited or unhandled, and no
    /// message has been accepted since the last call. Returns true if so.
    bool leave_if_unused() noexcept;

    /// Begins a connection. `peer` are the peer's name and limits.
    void connect(std::string const& peer, link_limits const& peers_limits);

    /// Ends one: requests fail, and what has not been taken is lost. Returns how many bytes that
    /// is.
    std::size_t disconnect() noexcept;

    /// Closes the ports of a peer that won't come back, and releases those that it had.
    /// @pre There is no connection.
    void forget_peer() noexcept { forget(false); }

    /// The same, and closes the named ports too.
    void end() noexcept { forget(true); }

    /// Whether there is anything to resume: a port of either end, or an unhandled message.
    bool is_worth_keeping() noexcept;

    /// Whether the peer may be left with credit that is too little to trigger a report.
    bool may_owe_credit() const noexcept { return !ledger_.is_empty(); }

    /// Has the next output report that credit, or else the next that there is.
    void settle_credit() noexcept { ledger_.want(); }

    /// Whether a request, in either direction, has not been answered. If so, the driver is
    /// requested when none is left.
    bool awaits_answers() noexcept;

    /// From here on the peer's requests to exported ports are refused as `closed`, unless one of
    /// ours is waiting, whose answer may depend on them.
    void begin_draining() noexcept;

    /// Whether a request that was under way at the last `begin_draining`, in either direction, has
    /// not been answered.
    bool awaits_earlier_answers() noexcept;

    /// Refuses further messages, and tells the peer after all that it has accepted.
    void say_goodbye() noexcept;

    /// The same unless it `awaits_answers`, in one step, so that no request gets in between.
    /// Returns true if so.
    bool say_goodbye_if_answered() noexcept;

    /// Whether so much is unhandled that no more must be read.
    bool is_full() noexcept { return ledger_.is_full(); }

    /// Throws `system_error` if the peer has broken the protocol.
    void receive(frame const& received);

    /// Follows the frames of one read.
    void end_batch() noexcept;

    enum class output { none, ready, awaits_credit };

    /// Moves about `room` bytes of frames to `out`, and returns what is left. Throws `system_error`
    /// if the connection can't go on.
    output take_output(wire::buffer& out, std::size_t room);

private:
    friend remote_port;

    class remote_call;
    class export_watcher;
    class incoming_body;
    struct outgoing_body;

    enum class attachment_kind : std::uint8_t { port = 1, returned_port = 2, caller = 3 };

    static constexpr std::size_t payload_length_size = 4;
    static constexpr std::size_t most_attachments = 100'000;

    struct pending_call {
        responder caller;
        envelope_reader read_reply = nullptr;
        bool is_awaited = false;  // A join is not, nor one that has been abandoned.
        bool relays_reply = false;
    };

    /// Whom the last ordinary message was for, which `message_again` refers to.
    struct address {
        random_id port{};
        std::string name{};
        std::string type{};
    };

    /// What an address comes to. A route keeps its actor alive, and so is dropped after a batch.
    struct route {
        port_ref target;
        accepted_type type;  // Has no codec if this program does not know the type.
        credit_ledger::account* account = nullptr;
        error refusal = no_error;
        bool is_for_notices = false;
        bool is_relayed = false;  // To another process.
    };

    /// Calls `change` under the mutex, and wakes the driver for the frames that it has added.
    template <class Change>
    void locked(Change change) noexcept {
        std::unique_lock lock(mutex_);
        bool has_output = false;
        try {
            change();
            has_output = outbox_.has_ready(credited_);
            feed_sink_locked();
        } catch (std::exception const&) {
            failure_ = boost::asio::error::no_memory;  // The gap ends the connection.
        }
        if (backlog_.is_overrun(outbox_.size())) {
            failure_ = transport_error::peer_is_not_reading;
        }
        if (failure_ || (driver_awaits_answers_ && unanswered_ == 0) ||
            (has_output && !std::exchange(driver_knows_, true))) {
            lock.unlock();
            driver_.request();
        }
    }

    /// Adds a frame of bookkeeping, which a peer that isn't connected has no need of.
    template <class... Values>
    void tell_locked(frame_kind kind, Values const&... values) {
        if (state_ == state::open || (state_ == state::leaving && is_urgent(kind))) {
            outbox_.add_values(kind, values...);
        }
    }

    static std::uint32_t capacity_of(port const& target) noexcept {
        return target.is_gateway ? default_capacity : target.capacity();
    }

    wire::limits wire_limits() const noexcept {
        return {own_limits_.message_size, own_limits_.nesting};
    }

    // session_sending.ipp
    admission admit(remote_port& to) noexcept;
    error send(remote_port& to, envelope& mail, urgency lane) noexcept;
    error send_locked(remote_port& to, message_codec const& codec, outgoing_body& sent,
                      urgency lane);
    void answer(remote_call& call, error_code failure, envelope_ptr value) noexcept;
    bool is_congested_locked() const noexcept { return outbox_.size() >= agreed_.waiting; }
    std::vector<ref<remote_call>> shed_locked(remote_call const& answered);
    error pack(outgoing_body& packed, void (*write)(wire::writer&, envelope&),
               envelope* mail) const noexcept;
    static void add_attributes(outgoing_body& packed, envelope const& mail);
    frame_kind address_locked(remote_port const& to, std::string_view type, outgoing_body& sent,
                              urgency lane);
    void tell_failure_locked(remote_call const& call, error_code why);
    bool fits_locked(outgoing_body const& sent, urgency lane) const noexcept;
    void attach_locked(outgoing_body& sent, urgency lane);
    void attach_port_locked(outgoing_body& sent, port_offer const& offer);
    void attach_caller_locked(outgoing_body& sent, outgoing_attachments::item& attached,
                              urgency lane);
    void watch_new_exports(outgoing_body& sent) noexcept;
    void on_export_closed(random_id const& id) noexcept;
    void on_import_dropped(remote_port& dropped) noexcept;
    void stop_awaiting_locked(bool& is_awaited) noexcept;
    void report_locked(std::vector<credit> const& report);
    void ask_for_capacity_locked(remote_port const& named);
    void feed_sink_locked();

    // session_receiving.ipp
    void on_bookkeeping(frame_kind kind, body_reader body);
    void on_message(frame const& received);
    port_offer offer_at(random_id const& id);
    static route route_through(port_offer const& offer, std::string_view type) noexcept;
    route find_route(address const& to);
    error refusal_of_request(address const& to);
    void deliver(incoming_body& arrived, address const& to, route const& via);
    void report_undecoded(std::string_view type, isolate_id target, error why) const;
    void on_reply(byte_span body);
    void on_failure(body_reader& body);
    pending_call take_call(std::uint64_t number);
    void on_capacity_wanted(random_id const& id, std::string const& name);
    void on_credit(credit const& given);
    void on_abandon(std::uint64_t number);
    void on_release(random_id const& id, std::uint64_t count);
    void on_claim(random_id const& id);
    void on_claims_done();
    void on_closed(random_id const& id);
    ref<remote_port> import_port(random_id const& id, std::uint32_t capacity);

    // session_lifetime.ipp
    void agree_locked(link_limits const& peers_limits) noexcept;
    bool has_shared_state_locked() const noexcept;
    void forget(bool for_good) noexcept;
    void wake_blocked_senders() noexcept;

    enum class state : std::uint8_t { down, open, leaving, ended };

    isolate_cell& home_;
    pump& driver_;
    port_finder const find_port_;
    link_limits const own_limits_;
    std::atomic<bool> may_reconnect_{true};  // Relaxed: it only chooses between two errors.

    // The link's own.
    credit_ledger ledger_;
    std::string peer_;
    address last_received_;
    std::optional<route> last_route_;
    boost::unordered_flat_set<std::uint64_t> abandoned_early_;  // Ahead of their requests.
    bool has_new_credit_ = false;
    bool is_draining_ = false;

    std::mutex mutex_;  // Guards all below.
    state state_ = state::down;
    std::uint64_t connections_ = 0;
    link_limits agreed_;
    error_code failure_;

    outbox outbox_;
    backlog_watch backlog_;
    frame_sink sink_;
    wire::buffer for_sink_;
    bool driver_knows_ = false;  // That the outbox has something.
    bool was_used_ = false;
    random_id last_port_{};
    std::string last_type_;

    export_table exports_;
    boost::unordered_flat_map<random_id, remote_port*, random_id_hash> imports_;
    std::map<std::string, remote_port*> named_;

    credit_rule rule_;
    std::int64_t sent_ = 0;  // The cost of all messages so far.
    std::int64_t credited_ = 0;
    std::int64_t in_doubt_ = 0;  // Sent on earlier connections, until the peer has said its part.
    std::vector<ref<remote_port>> blocked_;  // Refused since the last credit.

    std::uint64_t last_call_ = 0;
    std::uint64_t last_call_before_drain_ = 0;
    boost::unordered_flat_map<std::uint64_t, pending_call> our_calls_;
    boost::unordered_flat_map<std::uint64_t, ref<remote_call>> peers_calls_;
    std::size_t unanswered_ = 0;
    bool driver_awaits_answers_ = false;
};

/// A request of the peer's. The request has one reference, and the session's table another.
class session::remote_call final : public foreign_caller, public recycled {
public:
    remote_call(session& from, std::uint64_t given, urgency lane) noexcept
        : number(given),
          connection(from.connections_),
          is_awaited(lane == urgency::in_order),
          session_(from),
          link_(&from.home_) {}

    void settle(error_code const& failure, envelope_ptr value) noexcept override {
        session_.answer(*this, refusal != no_error ? refusal : failure, std::move(value));
        release();
    }

    using foreign_caller::abandon;

    void add_ref() noexcept { refs_.add(); }

    void release() noexcept {
        if (refs_.drop()) {
            delete this;
        }
    }

    std::uint64_t const number;
    std::uint64_t const connection;
    bool is_awaited;                     // Guarded by the session's mutex.
    bool precedes_drain = false;         // Likewise.
    bool was_considered = false;         // Likewise, by `shed_locked`.
    bool is_shed = false;                // Likewise.
    error refusal = error::undecodable;  ///< The answer, until the message has been decoded.

    /// The port that the request was sent to; null for a join. Relaxed: it is only compared.
    std::atomic<port const*> target{nullptr};

private:
    ~remote_call() = default;

    session& session_;
    cell_ref link_;
    ref_count refs_;
};

inline error remote_port::send(envelope& mail, urgency lane) noexcept {
    return session_.send(*this, mail, lane);
}

inline error remote_port::why_closed() const noexcept {
    return is_open() && session_.may_reconnect_.load(std::memory_order_relaxed)
               ? error::disconnected
               : error::closed;
}

inline admission remote_port::admit_past_capacity() noexcept {
    return session_.admit(*this);
}

inline void remote_port::on_unreferenced() noexcept {
    session_.on_import_dropped(*this);
    delete this;
}

}  // namespace isolates::detail

#if !defined(ISOLATES_SEPARATE_TRANSPORT)
#include <isolates/transport/protocol/detail/session_lifetime.ipp>
#include <isolates/transport/protocol/detail/session_receiving.ipp>
#include <isolates/transport/protocol/detail/session_sending.ipp>
#endif
