// Cancels the operations of a real socket when the isolate that began them ends, even if they are
// out of reach of its coroutines' cancellation, or their own handlers own the socket.
//
// Sending a socket can't be noticed, so the tie stays until the socket is next used. Until then the
// sender's end cancels an idle socket, which does nothing. The next user first cuts the tie, under
// the mutex, and then posts it to the sender, which alone may take it off its list.
#pragma once

#include <isolates/actors/core/detail/core.hpp>

#include <memory>
#include <mutex>

namespace isolates::detail {

template <class Io>
class isolate_tie final : public event, resource {
public:
    struct cut {
        void operator()(isolate_tie* tie) const noexcept {
            if (tie->home_->is_current()) {
                delete tie;
                return;
            }
            {
                std::lock_guard const lock(tie->mutex_);
                tie->io_ = nullptr;
            }
            cell_ref const home = tie->home_;  // The tie may be gone before `post` returns.
            home->post(*tie);
        }
    };

    using pointer = std::unique_ptr<isolate_tie, cut>;

    isolate_tie(isolate_cell& home, Io& io) : home_(&home), io_(&io) {
        home.make_async_state().resources.push_back(*this);
    }

    /// Whether it is to the current isolate, in its current incarnation.
    bool is_current() const noexcept { return home_->is_current() && is_linked(); }

private:
    void run() override { delete this; }

    void interrupt() noexcept override {
        std::lock_guard const lock(mutex_);
        if (boost::system::error_code ignored; io_ != nullptr) {
            static_cast<void>(io_->cancel(ignored));
        }
    }

    void on_state_destroyed() noexcept override {
        interrupt();
        std::lock_guard const lock(mutex_);
        io_ = nullptr;
    }

    cell_ref const home_;
    std::mutex mutex_;  // Guards io_.
    Io* io_;
};

}  // namespace isolates::detail
