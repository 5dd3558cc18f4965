#pragma once

#include <isolates/actors/core/notices.hpp>

#include <boost/intrusive/list.hpp>

namespace isolates::detail {

class local_port;

using unlinking_hook =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// Something that an isolate owns and that must end with the isolate: a port, a timer, a coroutine
/// or a wait. The isolate calls these members only inside its own turns.
class resource : public unlinking_hook {
public:
    /// The kind of resource, for a shutdown's report or an inspection to name.
    enum class role {
        other,
        port,
        timer,
        sleep,
        receive,
        receiving_coroutine,
        request,
        send,
        join,
        coroutine,
    };

    virtual role current_role() const noexcept { return role::other; }

    /// The isolate whose reply or exit this waits for, or zero.
    virtual isolate_id awaited() const noexcept { return 0; }

    virtual local_port const* as_port() const noexcept { return nullptr; }

    /// Whether a message, or what a timer has begun, would be lost with it.
    virtual bool has_work_in_progress() const noexcept { return false; }

    /// The isolate has begun to end. Its coroutines and its state still exist.
    virtual void interrupt() noexcept = 0;

    /// The isolate's state is gone, and this resource has been taken off its list.
    virtual void on_state_destroyed() noexcept {}

protected:
    resource() = default;
    ~resource() = default;
};

using resource_list = boost::intrusive::list<resource, boost::intrusive::constant_time_size<false>>;

}  // namespace isolates::detail
