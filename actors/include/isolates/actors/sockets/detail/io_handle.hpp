// A real socket belongs to the runtime's context, and to no isolate: each operation takes the
// executor of whoever begins it. So sending one takes no system call, and leaves nothing behind.
#pragma once

#include <isolates/actors/async/executor.hpp>
#include <isolates/actors/sockets/detail/isolate_tie.hpp>
#include <isolates/actors/sockets/detail/simulated_io.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/system/system_error.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace isolates::detail {

using context_executor = boost::asio::io_context::executor_type;
using real_socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, context_executor>;
using real_acceptor = boost::asio::basic_socket_acceptor<boost::asio::ip::tcp, context_executor>;

/// Makes the throwing form of a member from the one that takes an `error_code`.
template <class Call>
auto or_throw(char const* what, Call call) {
    error_code failure;
    auto const check = [&] {
        if (failure) {
            throw boost::system::system_error(failure, what);
        }
    };
    if constexpr (std::is_void_v<decltype(call(failure))>) {
        call(failure);
        check();
    } else {
        auto result = call(failure);
        check();
        return result;
    }
}

/// Owns a `Real` or a `Simulated` socket or acceptor, or none.
template <class Real, class Simulated>
class io_handle {
public:
    io_handle() = default;

    explicit io_handle(Real io) : real_(io.is_open() ? new tied_io{std::move(io)} : nullptr) {}

    explicit io_handle(std::unique_ptr<Simulated> io) noexcept : simulated_(std::move(io)) {}

    explicit operator bool() const noexcept { return real_ || simulated_; }

    bool is_open() const noexcept {
        return real_ ? real_->io.is_open() : simulated_ && simulated_->is_open();
    }

    boost::asio::any_io_executor get_executor() const {
        if (current_cell != nullptr) {
            return isolate_executor(*current_cell);
        }
        return real_ ? real_->io.get_executor() : simulated().get_executor();
    }

    void cancel(error_code& failure) const {
        failure = {};
        if (*this) {
            use([&](auto& io) { static_cast<void>(io.cancel(failure)); });
        }
    }

    void close(error_code& failure) const {
        failure = {};
        if (*this) {
            use([&](auto& io) { static_cast<void>(io.close(failure)); });
        }
    }

    /// Returns `call(io)`.
    template <class Call>
    auto use(Call call) const {
        return real_ ? call(real_->claim()) : call(simulated());
    }

    /// The same for a call that could wait, which fails with `would_block` in place of that.
    template <class Call>
    auto use_without_blocking(Call call) const {
        if (real_ && !real_->claim().non_blocking() && real_->io.is_open()) {
            real_->io.non_blocking(true);
        }
        return use(call);
    }

    /// Calls `begin(io, handler)`. A handler without an executor will run in the current isolate.
    template <class Handler, class Begin>
    void start(Handler handler, Begin begin) const {
        using boost::asio::associated_executor_t;
        if (!real_) [[unlikely]] {
            begin(simulated(), std::move(handler));
        } else if constexpr (std::is_same_v<associated_executor_t<Handler, context_executor>,
                                            associated_executor_t<Handler, isolate_executor>>) {
            begin(real_->claim_and_tie(), std::move(handler));
        } else {
            begin(real_->claim_and_tie(),
                  boost::asio::bind_executor(get_executor(), std::move(handler)));
        }
    }

    /// The asynchronous operation that `start` begins.
    template <class Signature, class Token, class Begin>
    auto async(Token&& token, Begin begin) const {
        return boost::asio::async_initiate<Token, Signature>(initiation{this}, token,
                                                             std::move(begin));
    }

private:
    struct initiation {
        // Asio's `cancel_after` makes its timer on this.
        using executor_type = boost::asio::any_io_executor;
        executor_type get_executor() const { return self->get_executor(); }

        template <class Handler, class Begin>
        void operator()(Handler&& handler, Begin begin) const {
            self->start(std::forward<Handler>(handler), std::move(begin));
        }

        io_handle const* self;
    };

    struct tied_io {
        Real& claim() noexcept {
            if (tie && !tie->is_current()) [[unlikely]] {
                tie.reset();
            }
            return io;
        }

        Real& claim_and_tie() {
            claim();
            if (!tie && current_cell != nullptr) [[unlikely]] {
                tie.reset(new isolate_tie<Real>(*current_cell, io));
            }
            return io;
        }

        Real io;
        typename isolate_tie<Real>::pointer tie{};  // Last, so that it is cut first.
    };

    Simulated& simulated() const {
        if (!simulated_) {
            throw_usage_error("a socket or acceptor", "is empty: it was moved, or never opened");
        }
        return *simulated_;
    }

    std::unique_ptr<tied_io> real_;
    std::unique_ptr<Simulated> simulated_;
};

}  // namespace isolates::detail
