#pragma once

// For its mending of Boost 1.81, which can't await a result of `(exception_ptr, T)`.
#include <isolates/actors/compute/compute.hpp>
#include <isolates/actors/streams/detail/arguments.hpp>
#include <isolates/actors/streams/detail/ends.hpp>
#include <isolates/actors/streams/detail/erased_stage.hpp>
#include <isolates/actors/streams/detail/exporter.hpp>
#include <isolates/actors/streams/detail/importer.hpp>
#include <isolates/actors/streams/detail/operation.hpp>
#include <isolates/serialization/sendable.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/deferred.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace isolates {

template <class T>
class stream;

namespace streams {

namespace detail {

/// Opens streams and pipelines to the rest of this folder.
struct access {
    /// Leaves `source` empty.
    template <class Source>
    static auto take_stage(Source& source) {
        auto stage = source.reading()->take_stage();
        source = Source();
        return stage;
    }

    template <class Source>
    static auto reading(Source& source) {
        return source.reading();
    }
};

[[noreturn]] inline void throw_empty_stream() {
    throw usage_error("a stream was used that is default-constructed, moved from or sent");
}

template <class...>
inline constexpr bool never = false;

template <class... Args>
constexpr auto refuse_temporary() {
    static_assert(never<Args...>,
                  "isolates: a stream must outlive its operation; put it in a variable first");
}

}  // namespace detail

/// The operations that read a `stream` or a `pipeline`. They run in the current isolate, one at a
/// time; a second one fails with `usage_error`.
///
/// Each completes with an `exception_ptr` first, and never inside the call. An error cancels all
/// that is upstream, and every later operation gives it again. A cancellation, or the stream's
/// destruction, gives a `system_error` with `operation_aborted`. All but `async_next` use the
/// stream up, so to cancel one of them is to cancel the stream.
///
/// An operation holds no mail back by itself. It lets other events run about every 50 microseconds,
/// or after each item if that takes longer.
template <class Derived, class T>
class stream_ends {
public:
    /// The type of the items.
    using value_type = T;

    /// Waits for the next item. Completes with `(exception_ptr, std::optional<T>)`, which is empty
    /// at the end.
    ///
    /// If it is cancelled it takes nothing, so it loses no item in Asio's `||` either. With more
    /// than two operands there, put any socket or Asio timer last.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_next(Token&& token = {}) & {
        return start(detail::next_end<T>{}, std::forward<Token>(token));
    }

    /// Calls `function(T&&)` with each item. If that gives an `asio::awaitable` or a deferred
    /// operation, the next item waits for it. Completes with `(exception_ptr)`.
    template <class Function, class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_for_each(Function&& function, Token&& token = {}) & {
        using kept = detail::passed<Function>;
        static_assert(std::is_invocable_v<kept&, T>,
                      "isolates: async_for_each's function can't be called with this stream's "
                      "items; take them by value or by const reference");
        using end = std::conditional_t<detail::needs_awaiting<std::invoke_result_t<kept&, T>>,
                                       detail::awaiting_for_each_end<T, kept>,
                                       detail::for_each_end<T, kept>>;
        return start<Function>(end{detail::pass(std::forward<Function>(function))},
                               std::forward<Token>(token));
    }

    /// Does `result = function(std::move(result), item)` for each item, beginning with `initial`.
    /// Completes with `(exception_ptr, result)`.
    template <class Initial, class Function, class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_fold(Initial&& initial, Function&& function, Token&& token = {}) & {
        using result = detail::passed<Initial>;
        using kept = detail::passed<Function>;
        static_assert(std::is_invocable_r_v<result, kept&, result, T>,
                      "isolates: async_fold's function must take the result so far and an item, "
                      "and return the new result");
        using end = detail::fold_end<T, result, kept>;
        return start<Function, Initial>(end{detail::pass(std::forward<Initial>(initial)),
                                            detail::pass(std::forward<Function>(function))},
                                        std::forward<Token>(token));
    }

    /// Completes with `(exception_ptr, std::vector<T>)`, which has all the items.
    template <class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_to_vector(Token&& token = {}) & {
        return start(detail::to_vector_end<T>{}, std::forward<Token>(token));
    }

    /// Sends each item to a `send_port` or an `actor_ref`, and waits while that is full. Of a
    /// `std::variant` that the port does not take itself, it sends the alternative. As with
    /// `async_send`, an actor's handler does not wait for room in its own mailbox.
    ///
    /// Completes with `(exception_ptr)` once the last item is in the port's queue. Fails with the
    /// error of a send, and with `error::closed` if the port closes while the source is silent.
    template <class Port, class Token = boost::asio::deferred_t>
    [[nodiscard]] auto async_send_to(Port const& port, Token&& token = {}) & {
        static_assert(
            requires { port.remove_close_listener(port); },
            "isolates: async_send_to takes a send_port or an actor_ref; for a port of "
            "your own, pass its sender()");
        return start(detail::send_end<T, Port>(port), std::forward<Token>(token));
    }

    /// @cond
    auto async_next(auto&&... args) && { detail::refuse_temporary<T, decltype(args)...>(); }
    auto async_for_each(auto&&... args) && { detail::refuse_temporary<T, decltype(args)...>(); }
    auto async_fold(auto&&... args) && { detail::refuse_temporary<T, decltype(args)...>(); }
    auto async_to_vector(auto&&... args) && { detail::refuse_temporary<T, decltype(args)...>(); }
    auto async_send_to(auto&&... args) && { detail::refuse_temporary<T, decltype(args)...>(); }
    /// @endcond

private:
    friend Derived;

    stream_ends() = default;

    /// `Function` and `Value` are arguments as the caller wrote them.
    template <class Function = int, class Value = int, class End, class Token>
    auto start(End end, Token&& token) {
        auto read = detail::access::reading(static_cast<Derived&>(*this));
        auto const initiate = [&] {
            return boost::asio::async_initiate<Token, typename End::signature>(
                detail::start_operation{}, token, std::move(read), std::move(end));
        };
        detail::require_safe_function<decltype(initiate()), Function>();
        detail::require_safe_value<decltype(initiate()), Value>();
        return initiate();
    }
};

/// What a source or `|` gives: a stream whose type names its steps, so that they fuse into one
/// loop.
///
/// Hold it in an `auto` variable. It works as a `stream` does, but in its own isolate only, which
/// it does not keep alive. To send it, return it or store it, convert it to a `stream`.
template <class Stage>
class [[nodiscard]] pipeline : public stream_ends<pipeline<Stage>, detail::item_of<Stage>> {
public:
    pipeline() = default;

    /// @cond
    explicit pipeline(Stage stage) : owner_(detail::closable<Stage>(std::move(stage))) {}
    /// @endcond

private:
    friend detail::access;

    std::shared_ptr<detail::cursor<Stage>> reading() const {
        if (!owner_.get()) {
            detail::throw_empty_stream();
        }
        return owner_.get();
    }

    detail::cursor_owner<Stage> owner_;
};

}  // namespace streams

/// A sequence of items that come over time, for one consumer. `streams::stream_ends` has the
/// operations that read it.
///
/// It is pulled: nothing runs before the first operation, and the source goes only as fast as items
/// are taken. Destroying it cancels all that is upstream. Items move through it in batches, so the
/// steps before it may run up to 256 items ahead of those after it, but never for more items than
/// `async_next` or a `take` has asked for.
///
/// If `T` is sendable then so is the stream, also after some of it has been read. (So if `T` is
/// sent by a deep copy, include deep_copy.hpp even for a stream that is never sent.) It crosses a
/// link if `T` is `wire::encodable`, for which `T` needs no name. Its steps stay in the isolate
/// that attached them, which it keeps alive until it is destroyed, or has been read to its end
/// elsewhere. From the first operation on, they run up to 1,024 items ahead of a consumer in
/// another isolate. If their isolate ends first, or the link is cut, the consumer gets a
/// `system_error` with `error::died` or `error::disconnected`. An exception of another process
/// arrives as a `system_error` if it was Boost's, and otherwise as a `remote_error`.
template <class T>
class stream : public streams::stream_ends<stream<T>, T> {
public:
    /// Using it throws `usage_error`, as does using one that has been moved from.
    stream() = default;

    /// Throws `usage_error` outside an isolate.
    template <class Stage>
        requires std::same_as<typename Stage::item_type, T>
    stream(streams::pipeline<Stage>&& source)
        : stream(stage(std::in_place, streams::detail::access::take_stage(source))) {}

    stream(stream&& other) noexcept
        : offer_(std::exchange(other.offer_, std::nullopt)),
          home_(std::exchange(other.home_, std::nullopt)) {}

    stream& operator=(stream&& other) noexcept {
        stream replaced(std::move(other));
        offer_.swap(replaced.offer_);
        home_.swap(replaced.home_);
        return *this;
    }

    /// In the isolate that has the steps, they are gone when this returns. Elsewhere they go soon.
    // NOLINTNEXTLINE(bugprone-exception-escape): a pending request can always be answered.
    ~stream() {
        if (auto const own = find_cursor()) {
            own->drop();
        }
    }

    /// False if it is default-constructed or moved from.
    explicit operator bool() const noexcept { return offer_.has_value(); }

private:
    friend streams::detail::access;
    friend wire::codec<stream>;

    using stage = streams::detail::erased_stage<T>;
    using cursor = streams::detail::cursor<stage>;

    /// Lets the isolate that has the stages read them directly.
    struct shortcut {
        isolate_executor owner;
        std::weak_ptr<cursor> stages;
    };

    /// The lease's handler owns the stages. So they end in their own isolate, and no later than it.
    explicit stream(stage first) {
        streams::detail::cursor_owner<stage> owner{
            streams::detail::closable<stage>(std::move(first))};
        home_ = shortcut{this_isolate::executor(), owner.get()};

        offer_.emplace();
        if constexpr (sendable<T>) {
            offer_->first = streams::detail::make_first_ticket<T>(owner.get());
        }
        offer_->held = make_request(streams::detail::lease{},
                                    [owner = std::move(owner)](boost::system::error_code) {});
    }

    std::shared_ptr<cursor> find_cursor() const noexcept {
        return home_ && home_->owner.running_in_this_thread() ? home_->stages.lock() : nullptr;
    }

    /// A stream of another isolate first becomes the source of one that belongs to this.
    std::shared_ptr<cursor> reading() {
        if (auto own = find_cursor()) {
            return own;
        }
        if constexpr (sendable<T>) {
            if (offer_) {
                *this =
                    stream(stage(std::in_place, streams::detail::importer<T>(std::move(*offer_))));
                return find_cursor();
            }
        }
        streams::detail::throw_empty_stream();
    }

    std::optional<streams::detail::offer<T>> offer_;
    mutable std::optional<shortcut> home_;  // Empty once it has been written to a link.
};

template <class Stage>
stream(streams::pipeline<Stage>&&) -> stream<typename Stage::item_type>;

template <class T>
struct is_sendable<stream<T>> : std::bool_constant<sendable<T>> {};

template <class Stage>
struct is_sendable<streams::pipeline<Stage>> {
    static_assert(streams::detail::never<Stage>,
                  "isolates: a pipeline is sent as a stream; write iso::stream(pipeline), or give "
                  "the variable the type iso::stream<T>");
};

/// A stream crosses a link as its two requests, so only where the transport's headers are included.
template <class T>
struct wire::codec<stream<T>> {
    static constexpr std::string_view name = "isolates.stream";
    using parts = std::tuple<std::vector<T>, request<streams::detail::lease>>;

    /// The link takes the lease over, so destroying `sent` must no longer cancel it.
    static void write(auto& out, stream<T> const& sent) {
        sent.home_.reset();
        out.write(sent.offer_);
    }

    static void read(auto& in, stream<T>& received) {
        received = {};
        in.read(received.offer_);
    }
};

namespace streams::detail {

/// A `stream` or a `pipeline`.
template <class Source>
concept readable = std::derived_from<
    std::remove_cvref_t<Source>,
    stream_ends<std::remove_cvref_t<Source>, typename std::remove_cvref_t<Source>::value_type>>;

/// `Source` is as a forwarding reference deduced it.
template <class Source>
auto take_stage(Source&& source) {
    static_assert(!std::is_lvalue_reference_v<Source>,
                  "isolates: a stream has one consumer, so this takes it over; write "
                  "std::move(stream)");
    return access::take_stage(source);
}

inline std::size_t at_least_one(std::size_t count, char const* step) {
    if (count == 0) {
        throw usage_error(std::string(step) + " needs a count of at least 1");
    }
    return count;
}

}  // namespace streams::detail

}  // namespace isolates
