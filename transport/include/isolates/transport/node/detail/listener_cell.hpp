#pragma once

#include <isolates/actors/async/detail/reply.hpp>
#include <isolates/transport/node/detail/network.hpp>

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace isolates::detail {

/// The isolate that keeps one address open, and with it the runtime.
class listener_cell final : public isolate_cell {
public:
    /// `open` is called inside it. `on_end` is called when it has stopped listening.
    static ref<listener_cell> make(runtime_state& runtime, std::string const& url,
                                   std::function<std::unique_ptr<acceptor>()> open,
                                   std::function<void(isolate_cell&)> on_end) {
        cell_basics basics{runtime};
        basics.set_name("listener on " + url);
        ref<listener_cell> made(new listener_cell(basics));
        made->open_ = std::move(open);
        made->on_end_ = std::move(on_end);
        return made;
    }

    /// `result` is answered with the URL that it listens on, or with why it can't.
    void start(responder result) noexcept {
        result_ = std::move(result);
        set_errors_fatal(false);  // One caller's failure is not the others'.
        hold();
        isolate_cell::start(std::move(entry_));
    }

private:
    explicit listener_cell(cell_basics& basics) : isolate_cell(basics) {}

    void listen() noexcept {
        try {
            acceptor_ = open_();
            letter_ptr url = make_letter<std::string>(acceptor_->url());
            if (result_.try_commit()) {
                result_.succeed(std::move(url));
                return;
            }
        } catch (boost::system::system_error const& failed) {
            result_.fail(failed.code());
        } catch (std::exception const&) {
            result_.fail(boost::asio::error::no_memory);
        }
        land(exit_reason::normal);
    }

    void destroy_state() noexcept override {
        acceptor_.reset();
        open_ = nullptr;
        result_.fail(transport_error::node_closed);
        std::exchange(on_end_, nullptr)(*this);
    }

    std::function<std::unique_ptr<acceptor>()> open_;
    std::function<void(isolate_cell&)> on_end_;
    event_ptr entry_ = make_event([this] { listen(); });
    responder result_;
    std::unique_ptr<acceptor> acceptor_;
};

}  // namespace isolates::detail
