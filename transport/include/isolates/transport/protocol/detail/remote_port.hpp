#pragma once

#include <isolates/transport/protocol/detail/credit.hpp>
#include <isolates/transport/wire/detail/attachments.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

namespace isolates::detail {

class session;

enum class urgency { in_order, overtakes };

/// A port of the peer, which belongs to the link's isolate here. Messages address it by the id that
/// the peer gave it, or else by a name that the peer looks up for each message.
class remote_port final : public foreign_port, public recycled {
public:
    /// Sends without asking for credit.
    inline error send(envelope& mail, urgency lane) noexcept;

    inline error why_closed() const noexcept override;

    /// Whether the last send left credit for another. Relaxed: it is a hint.
    bool had_room() const noexcept { return had_room_.load(std::memory_order_relaxed); }

    session& peer() const noexcept { return session_; }

    /// For a control port: the isolate that stands for the peer's here, or null.
    struct {
        std::mutex mutex;
        isolate_cell* cell = nullptr;
    } proxy;

private:
    friend session;

    remote_port(session& with, isolate_cell& link, random_id const& id, std::string name) noexcept
        : foreign_port(link),
          session_(with),
          link_(&link),
          id_(id),
          name_(std::move(name)),
          may_have_capacity_(has_users_name()) {}

    ~remote_port() = default;

    error forward(envelope_ptr& mail) noexcept override { return send(*mail, urgency::in_order); }

    inline admission admit_past_capacity() noexcept override;
    inline admission admit_to_reserve(std::uint8_t& weight) noexcept override;
    inline void on_unreferenced() noexcept override;

    /// Null if the port is being destroyed.
    ref<remote_port> try_refer() noexcept { return refs.try_add() ? adopt(this) : nullptr; }

    bool has_users_name() const noexcept {
        return !name_.empty() && !name_.starts_with("isolates.");
    }

    using foreign_port::mark_closed;
    using foreign_port::offer_room;

    session& session_;
    cell_ref const link_;  // Which owns the session.
    random_id const id_;
    std::string const name_;
    std::atomic<bool> had_room_{false};
    std::atomic<bool> had_large_message_{false};  // The last one. Relaxed: it is a hint.

    // The session's mutex guards these.
    std::uint64_t times_received_ = 0;
    std::uint32_t peers_capacity_ = default_capacity;
    detail::load unhandled_;
    bool is_blocked_ = false;
    bool may_have_capacity_;  // For a named port, until the peer says that there is none.

    /// Such a port keeps itself while it has unhandled messages. Otherwise a sender that asks for
    /// it anew for each message would never find it full.
    ref<remote_port> while_loaded_;
};

}  // namespace isolates::detail
