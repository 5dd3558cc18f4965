#pragma once

#include <isolates/actors/core/detail/core.hpp>
#include <isolates/actors/core/notices.hpp>

namespace isolates::detail {

/// Somebody who wants to hear of an isolate's exit, errors or restarts, or of a port's closing.
class listener : public recycled {
public:
    virtual ~listener() = default;

    /// Identifies the listener in a set. It is usually the address of the listener's port.
    virtual void const* key() const noexcept = 0;

    virtual bool has_lost_interest() const noexcept = 0;

    virtual void hear(exit_notice const&) noexcept {}
    virtual void hear(error_notice const&) noexcept {}
    virtual void hear(restart_notice const&) noexcept {}
    virtual void hear(close_notice const&) noexcept {}
};

/// A listener whose message is made in advance, so that telling it can't fail. It hears once.
class one_shot_listener : public listener {
public:
    explicit one_shot_listener(addressed_message prepared) noexcept
        : prepared_(std::move(prepared)) {}

    void const* key() const noexcept final { return prepared_.target.get(); }

    bool has_lost_interest() const noexcept final { return prepared_.target->is_closed(); }

    using listener::hear;

    void hear(exit_notice const&) noexcept override { std::move(prepared_).post(); }
    void hear(close_notice const&) noexcept override { std::move(prepared_).post(); }

protected:
    addressed_message prepared_;
};

}  // namespace isolates::detail
