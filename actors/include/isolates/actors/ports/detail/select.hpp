// `||` over receives, such that it loses no message whatever its other operands are.
//
// Asio takes `a || b || c` as `(a || b) || c`. If `a` wins, then `c` is cancelled only when `b` has
// come back from its own cancellation, and if `c` completes in between, one result is dropped. Our
// own operations come back before the next event (see wait.hpp), but a socket or an Asio timer
// takes a trip through the context.
//
// So a receive gives an awaitable with an `||` of its own. That is Asio's, over operands that share
// one `race`: the first to succeed wins, and the ports of the others give out nothing meanwhile.
#pragma once

#include <isolates/actors/async/moved.hpp>
#include <isolates/actors/ports/detail/port_stream.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/intrusive/list.hpp>
#include <boost/system/system_error.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace isolates::detail {

/// One `||`. Those of one expression act as the outermost. Used inside one isolate only.
class race {
public:
    /// An operand, from its start to its end.
    class entrant : public unlinking_hook {
    public:
        /// `read` is null unless the operand is a receive.
        entrant(race& entered, port_stream* read) noexcept
            : race_(entered.outermost()), read_(read) {
            race_.is_decided_ ? withhold() : race_.entrants_.push_back(*this);
        }

        entrant(entrant const&) = delete;
        entrant& operator=(entrant const&) = delete;

        ~entrant() {
            if (is_withholding_) {
                read_->end_withholding();
            }
        }

        /// The operand has succeeded. If another was first, this throws as a cancellation does.
        void finish() {
            if (std::exchange(race_.is_decided_, true)) {
                throw boost::system::system_error(boost::asio::error::operation_aborted);
            }
            unlink();
            for (entrant& loser : race_.entrants_) {
                loser.withhold();
            }
        }

    private:
        void withhold() noexcept {
            if (read_ != nullptr) {
                read_->begin_withholding();
                is_withholding_ = true;
            }
        }

        race& race_;
        port_stream* read_;
        bool is_withholding_ = false;
    };

    /// @pre No operand has started.
    void join(std::shared_ptr<race> outer) noexcept {
        BOOST_ASSERT(entrants_.empty() && !is_decided_);
        outer_ = std::move(outer);
    }

private:
    race& outermost() noexcept { return outer_ ? outer_->outermost() : *this; }

    std::shared_ptr<race> outer_;
    boost::intrusive::list<entrant, boost::intrusive::constant_time_size<false>> entrants_;
    bool is_decided_ = false;
};

/// The operator has a namespace of its own, where it hides no other. This base leads to it.
namespace select_lookup {
struct base {};
}  // namespace select_lookup

/// A receive, or an `||` that has one among its operands.
template <class T, class Executor>
class [[nodiscard]] selectable : public boost::asio::awaitable<T, Executor>, select_lookup::base {
public:
    selectable(boost::asio::awaitable<T, Executor> receive, ref<port_stream> stream) noexcept
        : boost::asio::awaitable<T, Executor>(std::move(receive)), read(std::move(stream)) {}

    selectable(boost::asio::awaitable<T, Executor> either, std::shared_ptr<race> run) noexcept
        : boost::asio::awaitable<T, Executor>(std::move(either)), own_race(std::move(run)) {}

    ref<port_stream> read;
    std::shared_ptr<race> own_race;
};

template <class T>
inline constexpr bool is_selectable = false;

template <class T, class Executor>
inline constexpr bool is_selectable<selectable<T, Executor>> = true;

template <class T, class Executor>
inline constexpr bool is_awaitable<selectable<T, Executor>> = true;

template <class T, class Executor>
boost::asio::awaitable<T, Executor> run_as_entrant(boost::asio::awaitable<T, Executor> operand,
                                                   std::shared_ptr<race> entered,
                                                   ref<port_stream> read) {
    race::entrant own(*entered, read.get());
    if constexpr (std::is_void_v<T>) {
        co_await std::move(operand);
        own.finish();
    } else {
        T result = co_await std::move(operand);
        own.finish();
        co_return result;
    }
}

template <class T, class Executor>
boost::asio::awaitable<T, Executor> enter_race(boost::asio::awaitable<T, Executor>&& operand,
                                               std::shared_ptr<race> const& entered) {
    return detail::run_as_entrant(std::move(operand), entered, nullptr);
}

template <class T, class Executor>
boost::asio::awaitable<T, Executor> enter_race(selectable<T, Executor>&& operand,
                                               std::shared_ptr<race> const& entered) {
    boost::asio::awaitable<T, Executor>& plain = operand;
    if (!operand.own_race) {
        return detail::run_as_entrant(std::move(plain), entered, operand.read);
    }
    operand.own_race->join(entered);
    return std::move(plain);
}

namespace select_lookup {

template <class Left, class Right>
    requires(is_awaitable<Left> && is_awaitable<Right> &&
             (is_selectable<Left> || is_selectable<Right>))
auto operator||(Left left, Right right) {
    auto const run = std::make_shared<race>();
    return selectable(
        boost::asio::experimental::awaitable_operators::operator||(
            detail::enter_race(std::move(left), run), detail::enter_race(std::move(right), run)),
        run);
}

}  // namespace select_lookup

}  // namespace isolates::detail

/// Lets `co_spawn` take a function that returns one, as it would an awaitable.
template <class T, class Executor>
struct boost::asio::detail::awaitable_signature<isolates::detail::selectable<T, Executor>>
    : awaitable_signature<awaitable<T, Executor>> {};
