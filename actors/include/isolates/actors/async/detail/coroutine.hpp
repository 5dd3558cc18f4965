#pragma once

#include <isolates/actors/async/detail/cancel.hpp>
#include <isolates/actors/async/detail/wait.hpp>
#include <isolates/actors/async/executor.hpp>
#include <isolates/actors/async/moved.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/system/system_error.hpp>

#include <type_traits>

namespace isolates::detail {

/// What a coroutine is started from, and what has to live as long as it does.
class coroutine_source : public recycled {
public:
    virtual ~coroutine_source() = default;
    virtual boost::asio::awaitable<void> start() = 0;

    /// `void` unless it is the handler of a message.
    virtual std::type_info const& message_type() const noexcept = 0;
};

template <class Callable, class Message>
class coroutine_source_of final : public coroutine_source {
public:
    explicit coroutine_source_of(Callable&& callable) : callable_(std::move(callable)) {}

    boost::asio::awaitable<void> start() override { return callable_(); }
    std::type_info const& message_type() const noexcept override { return typeid(Message); }

private:
    Callable callable_;
};

/// Asio's `||` and `&&` wrap the exceptions of their operands when more than one has thrown.
inline bool is_cancellation(std::exception_ptr const& thrown) noexcept {
    try {
        std::rethrow_exception(thrown);
    } catch (boost::system::system_error const& failure) {
        return failure.code() == boost::asio::error::operation_aborted;
    } catch (boost::asio::multiple_exceptions const& several) {
        return several.first_exception() && is_cancellation(several.first_exception());
    } catch (...) {
        return false;
    }
}

/// What a coroutine is for, which decides whether the end of its isolate waits for it.
enum class purpose : std::uint8_t {
    background,  ///< It may go on for ever, so nothing does.
    message,     ///< A shutdown does. For an actor's handler, its host makes any stop wait too.
    timer,       ///< Any stop does.
};

class coroutine;

/// An actor, whose mail waits for its coroutine handlers. Since `co_spawn` costs more than most
/// handlers do, a coroutine that has run one stays as a spare if the next is near.
class coroutine_host {
public:
    virtual bool expects_handler() const noexcept = 0;

    inline void finish_needless_spare();

    coroutine* spare = nullptr;

protected:
    ~coroutine_host() = default;
};

/// A coroutine that an isolate owns, and can therefore cancel and destroy. It keeps the isolate
/// alive while it has a source.
class coroutine final : public resource, public recycled {
public:
    /// Runs the coroutine up to its first suspension. With a host, the result may be null.
    // `Host` is `coroutine_host*` or `nullptr_t`, so that programs compile only what they use.
    template <class Host, class Executor = isolate_executor>
    static ref<coroutine> start(isolate_cell& cell, owner_ptr<coroutine_source> source, purpose aim,
                                Host possible_host);

    /// Whether a timer's callback is suspended in `cell`.
    static bool runs_for_timer(isolate_cell const& cell) noexcept {
        bool is_found = false;
        for_each_resource(cell, [&](resource const& each) {
            is_found = is_found || (each.current_role() == role::coroutine &&
                                    static_cast<coroutine const&>(each).aim_ == purpose::timer);
        });
        return is_found;
    }

    isolate_cell& owner() const noexcept { return *cell_; }

    /// Has a spare coroutine run `source`, or with null, finish.
    ISOLATES_INLINE void resume_with(owner_ptr<coroutine_source> source) {
        take(std::move(source));
        host_->spare = nullptr;
        parked_.release()->run();
    }

    void cancel() {
        if (source_) {
            cancelled_ = true;
            emit_cancellation(signal_);
        }
    }

    void join(completion_ptr waiting) {
        auto* const joiner = new listed_wait(*cell_, std::move(waiting), role::other);
        if (source_) {
            joiners_.push_back(*joiner);
        } else {
            joiner->complete_later(outcome_);
        }
    }

    void add_ref() noexcept { refs_.add(); }

    void release() noexcept {
        if (refs_.drop()) {
            delete this;
        }
    }

    role current_role() const noexcept override { return source_ ? role::coroutine : role::other; }

    bool has_work_in_progress() const noexcept override {
        return source_ && aim_ != purpose::background;
    }

    void interrupt() noexcept override {
        if (parked_) {
            host_->spare = nullptr;
            parked_.reset();
        } else {
            run_guarded(*cell_, [this] { cancel(); });
        }
    }

private:
    /// The handler that `co_spawn` keeps in its bottom frame, and so destroys after all the others.
    /// It also keeps the signal alive, to which Boost 1.81 has a raw pointer.
    class frame_watch {
    public:
        explicit frame_watch(ref<coroutine> watched) noexcept : watched_(std::move(watched)) {
            async_state& own = watched_->cell_->async_state();
            ++own.coroutines;
            own.resources.push_back(*watched_);
        }

        frame_watch(frame_watch&&) noexcept = default;
        frame_watch& operator=(frame_watch&&) = delete;

        ~frame_watch() {
            if (watched_) {
                watched_->finish(error::died);
                watched_->unlink();
                --watched_->cell_->async_state().coroutines;
            }
        }

        using cancellation_slot_type = boost::asio::cancellation_slot;

        cancellation_slot_type get_cancellation_slot() const noexcept {
            return watched_->signal_.slot();
        }

        /// `drive` lets nothing escape, so an exception here is Asio's own.
        void operator()(std::exception_ptr const& thrown) const {
            if (thrown && !watched_->cancelled_) {
                run_guarded(*watched_->cell_, [&] { std::rethrow_exception(thrown); });
            }
        }

    private:
        ref<coroutine> watched_;
    };

    /// Begins the operation in which a spare waits. That needs no `completion`, for it has no
    /// error, cancellation, executor or zone to look after.
    struct parking {
        template <class Handler>
        ISOLATES_HOT void operator()(Handler&& resume) const {
            spare->parked_ = make_event(std::forward<Handler>(resume));
            spare->host_->spare = spare;
        }

        coroutine* spare;
    };

    struct launch_scope {
        explicit launch_scope(coroutine& started) noexcept : launched(started) {
            launched.is_launching_ = is_spawning_coroutine = true;
        }

        ~launch_scope() {
            launched.is_launching_ = is_spawning_coroutine = false;
            launched.cell_->handlers_go_first = false;
        }

        coroutine& launched;
    };

    coroutine(isolate_cell& cell, owner_ptr<coroutine_source> source, purpose aim,
              coroutine_host* host) noexcept
        : cell_(&cell), host_(host), aim_(aim) {
        take(std::move(source));
        set_counted(host == nullptr && aim != purpose::background);
    }

    ~coroutine() = default;

    void set_counted(bool owes) noexcept {
        pending_work const kind =
            aim_ == purpose::timer ? pending_work::unfinished : pending_work::in_progress;
        cell_->async_state().set_pending(kind, is_counted_, owes);
    }

    void take(owner_ptr<coroutine_source> source) noexcept {
        source_ = std::move(source);
        if (source_) {
            cell_->work_started();
        }
    }

    /// Acts on the outcome at once; `co_spawn` would report it an event later.
    template <class Host>
    boost::asio::awaitable<void> drive() {
        is_spawning_coroutine = false;
        while (source_) {
            error_code outcome;
            try {
                co_await source_->start();
            } catch (std::exception const& thrown) {
                outcome = handle_current_exception(thrown.what());
            } catch (...) {
                outcome = handle_current_exception(nullptr);
            }
            finish(outcome);

            if constexpr (!std::is_null_pointer_v<Host>) {
                if (!host_->expects_handler() || !cell_->is_live()) {
                    break;
                }
                // `void_t` keeps this from being compiled for a coroutine without a host.
                co_await boost::asio::async_initiate<boost::asio::deferred_t const&,
                                                     std::void_t<Host>()>(parking{this},
                                                                          boost::asio::deferred);
                // The next handler must not inherit what the last one has set.
                co_await boost::asio::this_coro::reset_cancellation_state();
                co_await boost::asio::this_coro::throw_if_cancelled(true);
            }
        }
        // If it never suspended, `co_spawn` now posts its own end, which need not wait behind mail.
        cell_->handlers_go_first = is_launching_;
        co_await boost::asio::this_coro::throw_if_cancelled(false);
    }

    BOOST_NOINLINE error_code handle_current_exception(char const* what) noexcept {
        if (cancelled_ && is_cancellation(std::current_exception())) {
            return boost::asio::error::operation_aborted;
        }
        zone_scope const own(zone_);
        if (source_->message_type() != typeid(void)) {
            failed_message = &source_->message_type();
        }
        report_current_exception(*cell_, what);
        return error::handler_threw;
    }

    ISOLATES_HOT void finish(error_code const& outcome) noexcept {
        if (source_) {
            outcome_ = outcome;
            source_.reset();
            if (is_counted_) {
                set_counted(false);
            }
            cell_->work_finished();
            while (!joiners_.empty()) {
                joiners_.front().complete_later(outcome);
            }
        }
    }

    cell_ref cell_;
    ref<zone_base> zone_ = current_zone;
    owner_ptr<coroutine_source> source_;  // Null once finished.
    coroutine_host* host_;
    event_ptr parked_;  // What resumes a spare one.
    boost::asio::cancellation_signal signal_;
    wait_list joiners_;
    error_code outcome_;
    ref_count refs_;
    purpose const aim_;
    bool is_counted_ = false;
    bool cancelled_ = false;
    bool is_launching_ = false;
};

inline void coroutine_host::finish_needless_spare() {
    if (spare != nullptr && !expects_handler()) {
        spare->resume_with(nullptr);
    }
}

template <class Host, class Executor>
ref<coroutine> coroutine::start(isolate_cell& cell, owner_ptr<coroutine_source> source, purpose aim,
                                Host possible_host) {
    coroutine_host* const host = possible_host;
    if (host != nullptr && host->spare != nullptr) {
        host->spare->resume_with(std::move(source));
        return nullptr;
    }
    cell.make_async_state();
    auto started = adopt(new coroutine(cell, std::move(source), aim, host));
    if (cell.is_live()) {
        frame_watch watch(started);
        launch_scope const launching(*started);
        boost::asio::co_spawn(Executor(cell, host != nullptr), started->template drive<Host>(),
                              std::move(watch));
    } else {
        started->finish(error::died);
    }
    return started;
}

#if defined(ISOLATES_SEPARATE_COMPILATION)
extern template ref<coroutine> coroutine::start(isolate_cell&, owner_ptr<coroutine_source>, purpose,
                                                std::nullptr_t);
extern template ref<coroutine> coroutine::start(isolate_cell&, owner_ptr<coroutine_source>, purpose,
                                                coroutine_host*);
#endif

template <class Coroutine>
constexpr auto require_runnable() {
    static_assert(
        std::is_same_v<Coroutine, boost::asio::awaitable<void>>,
        "isolates: an isolate runs coroutines that have no result and the default executor "
        "type; make this one return asio::awaitable<void>");
}

/// For the `Result` of a user's function, where that is thrown away.
template <class Result>
constexpr auto require_discardable() {
    static_assert(!boost::asio::is_deferred<Result>::value,
                  "isolates: nobody would start the operation that this function returns; co_await "
                  "it in a coroutine, or give it the token asio::use_awaitable");
}

/// Keeps `callable`, and runs the coroutine that it returns.
template <class Message = void, class Callable, class Host = std::nullptr_t>
ref<coroutine> start_coroutine(isolate_cell& cell, Callable callable, Host host = nullptr,
                               purpose aim = purpose::message) {
    require_runnable<std::invoke_result_t<Callable&>>();
    return coroutine::start(cell,
                            owner_ptr<coroutine_source>(
                                new coroutine_source_of<Callable, Message>(std::move(callable))),
                            aim, host);
}

template <class Callable, class... Args>
concept returns_awaitable = is_awaitable<std::invoke_result_t<Callable&, Args...>>;

/// Calls a function that the current isolate is done with afterwards. If it is a coroutine, it is
/// moved to where it outlives its frames.
template <class Callable>
void call_once(Callable& callable, [[maybe_unused]] purpose aim = purpose::background) {
    if constexpr (returns_awaitable<Callable>) {
        start_coroutine(*current_cell, std::move(callable), nullptr, aim);
    } else {
        require_discardable<std::invoke_result_t<Callable&>>();
        callable();
    }
}

}  // namespace isolates::detail
