#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/transport/node/detail/network.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace isolates::detail {

/// The isolate that keeps one address open, and with it the runtime.
class listener_cell final : public isolate_cell, pump {
public:
    using isolate_cell::operator new;
    using isolate_cell::operator delete;

    /// `create` is called inside the listener, and `on_end` when that has stopped listening.
    static ref<listener_cell> make(runtime_state& runtime, std::string const& url,
                                   std::function<std::unique_ptr<acceptor>()> create,
                                   std::function<void(isolate_cell&)> on_end) {
        cell_basics basics{runtime};
        basics.set_name("listener on " + url);
        ref<listener_cell> made(new listener_cell(basics));
        made->create_ = std::move(create);
        made->on_end_ = std::move(on_end);
        return made;
    }

    /// `result` is answered with the URL that is listened on, or with the failure.
    void start(responder result) noexcept {
        result_ = std::move(result);
        errors_are_fatal = false;  // One caller's failure is not the others'.
        work_started();
        isolate_cell::start(std::move(entry_));
    }

private:
    explicit listener_cell(cell_basics& basics)
        : isolate_cell(basics), pump(static_cast<isolate_cell&>(*this)) {}

    void turn() noexcept override {
        if (!result_) {
            return;
        }
        try {
            if (!acceptor_) {
                acceptor_ = create_();
                acceptor_->ready->connect(this);
            }
            std::optional<std::string> const place = acceptor_->open();
            if (!place) {
                return;
            }
            envelope_ptr url = make_envelope<std::string>(*place);
            if (result_.try_commit()) {
                result_.succeed(std::move(url));
                return;
            }
        } catch (boost::system::system_error const& failed) {
            result_.fail(failed.code());
        } catch (std::exception const&) {
            result_.fail(boost::asio::error::no_memory);
        }
        request_exit(exit_reason::normal);
    }

    void destroy_state() noexcept override {
        acceptor_.reset();
        create_ = nullptr;
        result_.fail(transport_error::node_closed);
        std::exchange(on_end_, nullptr)(*this);
    }

    std::function<std::unique_ptr<acceptor>()> create_;
    std::function<void(isolate_cell&)> on_end_;
    event_ptr entry_ = make_event([this] { turn(); });
    responder result_;
    std::unique_ptr<acceptor> acceptor_;
};

}  // namespace isolates::detail
