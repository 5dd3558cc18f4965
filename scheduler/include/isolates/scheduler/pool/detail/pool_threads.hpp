#pragma once

#include <isolates/scheduler/config.hpp>

#include <isolates/scheduler/thread_hooks.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <atomic>
#include <exception>
#include <list>
#include <string>
#include <thread>

namespace isolates::detail {

/// The threads that run an owned context. One thread at a time may use this object.
class pool_threads {
public:
    pool_threads(boost::asio::io_context& context, thread_hooks hooks)
        : context_(context), work_(context.get_executor()), hooks_(std::move(hooks)) {}

    ISOLATES_COLD ~pool_threads() {
        context_.stop();
        for (member& each : members_) {
            each.thread.join();
        }
    }

    /// Starts one more thread, or throws.
    ISOLATES_COLD void add() {
        std::list<member> added(1);
        added.front().thread = std::thread(
            [this, &self = added.front(), name = "iso-worker-" + std::to_string(++started_)] {
                run_thread(name, hooks_, [this] { run(); });
                self.retired.store(true, std::memory_order_relaxed);
            });
        members_.splice(members_.end(), added);
    }

    /// Ends whichever thread is free first, or throws.
    ISOLATES_COLD void retire_one() {
        boost::asio::require(context_.get_executor(), boost::asio::execution::blocking.never)
            .execute([] { throw retirement{}; });
        ++retiring_;
    }

    /// Joins the threads that have retired. Returns whether none is left to wait for.
    ISOLATES_COLD bool join_retired() noexcept {
        retiring_ -= members_.remove_if([](member& each) {
            // Relaxed: joining is what orders the thread's writes.
            bool const retired = each.retired.load(std::memory_order_relaxed);
            if (retired) {
                each.thread.join();
            }
            return retired;
        });
        return retiring_ == 0;
    }

private:
    // Asio has no call that ends `run` on just one thread; an exception from a handler does.
    struct retirement {};

    struct member {
        std::thread thread;
        std::atomic<bool> retired{false};
    };

    void run() noexcept {
        for (;;) {
            try {
                context_.run();
                return;
            } catch (retirement const&) {
                return;
            } catch (...) {
                hooks_.on_error(std::current_exception());
            }
        }
    }

    boost::asio::io_context& context_;
    boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_;
    thread_hooks hooks_;
    std::list<member> members_;
    std::size_t started_ = 0;
    std::size_t retiring_ = 0;
};

}  // namespace isolates::detail
