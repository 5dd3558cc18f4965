#pragma once

#include <isolates/actors/async/detail/reply.hpp>

#include <typeinfo>
#include <utility>

namespace isolates {

namespace detail {

class reply_catcher;

}  // namespace detail

/// The answer to a request, which has been given and has not left yet. See `actor_manager`.
///
/// If it is destroyed unreleased, the caller gets `dropped` or `died`.
class held_reply {
public:
    /// Whether somebody waits for it. Nobody does for a request that came by a plain `send`.
    explicit operator bool() const noexcept { return static_cast<bool>(caller_); }

    /// What the handler has returned. Null unless that is a `Reply`.
    template <class Reply>
    Reply const* value() const noexcept {
        return value_ && value_->content_type() == typeid(Reply)
                   ? &detail::content_of<Reply>(*value_)
                   : nullptr;
    }

    /// Makes the answer the error `why`.
    void set_error(boost::system::error_code why) noexcept {
        error_ = why;
        value_.reset();
    }

    /// Sends the answer. Further calls do nothing.
    void release() noexcept { error_ ? caller_.fail(error_) : caller_.succeed(std::move(value_)); }

private:
    friend detail::reply_catcher;

    detail::responder caller_;
    detail::envelope_ptr value_;
    boost::system::error_code error_;
};

namespace detail {

/// Stands in for the caller of the request that an actor is handling.
class reply_catcher final : public keyed_feature<"reply catcher">, reply_channel {
public:
    /// @pre The request will be answered or destroyed inside this isolate, before the next call.
    void intercept(responder& caller) noexcept {
        caught_.caller_ = std::exchange(caller, responder(*this));
    }

    held_reply take() noexcept { return std::exchange(caught_, {}); }

private:
    void settle(error_code const& error, envelope_ptr value) noexcept override {
        caught_.error_ = error;
        caught_.value_ = std::move(value);
    }

    isolate_cell* blocked_actor() const noexcept override {
        return caught_.caller_.blocked_actor();
    }

    void on_exit(exit_notice const&) noexcept override { caught_.caller_.fail(error::died); }

    held_reply caught_;
};

}  // namespace detail

}  // namespace isolates
