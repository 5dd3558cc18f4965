// samples/kv_service without isolates: a strand for each connection and a mutex for each shard, on
// one context, as in Beast's own servers. The HTTP, the table and the options are the sample's.
// Nothing queues for a shard here, so --queue has no effect.

#include "../../../samples/kv_service/http.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>

#include <csignal>
#include <deque>
#include <iostream>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_set>
#include <vector>

using namespace std::chrono_literals;

namespace kv {

using clock = std::chrono::steady_clock;

void rethrow(std::exception_ptr failure) {
    if (failure) {
        std::rethrow_exception(failure);
    }
}

class store {
public:
    explicit store(settings const& limits) {
        for (std::size_t i = 0; i < limits.shards; ++i) {
            shards_.emplace_back(limits.shard_bytes);
        }
    }

    answer apply(command order) {
        shard& owner = shards_[std::hash<std::string>{}(order.key) % shards_.size()];
        auto const now = clock::now();
        std::lock_guard const lock(owner.mutex);
        return owner.keys.apply(std::move(order), now);
    }

    void expire() {
        for (shard& each : shards_) {
            std::lock_guard const lock(each.mutex);
            each.keys.expire(clock::now());
        }
    }

private:
    struct alignas(64) shard {
        explicit shard(std::size_t most_bytes) : keys(most_bytes) {}

        std::mutex mutex;
        table keys;
    };

    std::deque<shard> shards_;
};

class connection : public std::enable_shared_from_this<connection> {
public:
    connection(tcp::socket socket, settings const& limits, store& data)
        : strand(socket.get_executor()),
          limits_(limits),
          data_(data),
          client_(std::move(socket), limits.body_bytes),
          timer_(strand) {}

    asio::awaitable<void> talk(bool welcome) {
        set_deadline(limits_.idle_time());
        if (!welcome) {
            co_await client_.turn_away();
        }

        while (client_.is_open()) {
            std::optional<inquiry> asked = co_await client_.read();
            if (!asked) {
                break;
            }
            // The timer catches up when it rings, which saves arming it for each request.
            deadline_ = std::min(clock::now() + limits_.idle_time(), last_deadline_);

            if (command* const order = std::get_if<command>(&*asked)) {
                *asked = data_.apply(std::move(*order));
            }
            co_await client_.write(std::get<answer>(std::move(*asked)));
        }

        set_deadline(500ms);
        co_await client_.close();
        finished_ = true;
        timer_.cancel();
    }

    void drain() {
        if (!finished_) {
            client_.drain();
            last_deadline_ = clock::now() + 2s;
            set_deadline(2s);
        }
    }

    asio::any_io_executor const strand;

private:
    void set_deadline(clock::duration delay) {
        deadline_ = clock::now() + delay;
        timer_.expires_at(deadline_);
        timer_.async_wait([self = shared_from_this()](error_code cancelled) {
            if (!cancelled && !self->finished_) {
                self->check_deadline();
            }
        });
    }

    void check_deadline() {
        auto const left = deadline_ - clock::now();
        if (left <= 0s) {
            client_.interrupt();
        }
        set_deadline(left <= 0s ? 500ms : left);
    }

    settings const& limits_;
    store& data_;
    http_client<tcp::socket> client_;
    asio::steady_timer timer_;
    clock::time_point deadline_;
    clock::time_point last_deadline_ = clock::time_point::max();
    bool finished_ = false;
};

/// All its members run on one strand.
class server {
public:
    server(asio::io_context& context, settings const& limits)
        : context_(context),
          strand_(asio::make_strand(context)),
          limits_(limits),
          data_(limits),
          signals_(strand_, SIGINT, SIGTERM),
          acceptor_(strand_, {asio::ip::make_address(limits.address),
                              static_cast<asio::ip::port_type>(limits.port)}),
          sweeper_(strand_) {
        std::cout << "listening on http://" << acceptor_.local_endpoint() << '\n' << std::flush;
        asio::co_spawn(strand_, accept(), rethrow);
        sweep();
        signals_.async_wait([this](error_code, int) {
            stopping_ = true;
            sweeper_.cancel();
            acceptor_.cancel();
        });
    }

private:
    using roll = std::unordered_set<std::shared_ptr<connection>>;

    static constexpr std::size_t most_refusals = 64;

    asio::any_io_executor new_strand() { return asio::make_strand(context_); }

    asio::awaitable<void> accept() {
        asio::steady_timer pause(strand_);
        while (!stopping_) {
            if (refused_.size() >= most_refusals) {
                pause.expires_after(5ms);
                co_await pause.async_wait(no_throw);
                continue;
            }

            auto [failed, socket] = co_await acceptor_.async_accept(new_strand(), no_throw);
            if (!failed) {
                admit(std::move(socket));
                admit_backlog(most_refusals - refused_.size());
            } else if (!stopping_) {
                std::cerr << "accept: " + failed.message() + '\n';
                pause.expires_after(100ms);
                co_await pause.async_wait(no_throw);
            }
        }
        drain();
    }

    void admit(tcp::socket socket) {
        socket.non_blocking(true);
        bool const welcome = served_.size() < limits_.connections;
        roll& list = welcome ? served_ : refused_;
        auto const born = std::make_shared<connection>(std::move(socket), limits_, data_);
        list.insert(born);
        asio::co_spawn(born->strand, born->talk(welcome),
                       [this, &list, born](std::exception_ptr failure) {
                           rethrow(failure);
                           asio::post(strand_, [&list, born] { list.erase(born); });
                       });
    }

    void admit_backlog(std::size_t most) {
        acceptor_.non_blocking(true);
        error_code failed;
        for (; most > 0 && !failed; --most) {
            if (tcp::socket socket = acceptor_.accept(new_strand(), failed); !failed) {
                admit(std::move(socket));
            }
        }
    }

    void drain() {
        admit_backlog(tcp::acceptor::max_listen_connections);
        acceptor_.close();

        for (roll const* const list : {&served_, &refused_}) {
            for (auto const& each : *list) {
                asio::post(each->strand, [each] { each->drain(); });
            }
        }
    }

    void sweep() {
        data_.expire();
        sweeper_.expires_after(1s);
        sweeper_.async_wait([this](error_code) {
            if (!stopping_) {
                sweep();
            }
        });
    }

    asio::io_context& context_;
    asio::any_io_executor strand_;
    settings const& limits_;
    store data_;
    asio::signal_set signals_;
    tcp::acceptor acceptor_;
    asio::steady_timer sweeper_;
    roll served_;
    roll refused_;
    bool stopping_ = false;
};

}  // namespace kv

int main(int argc, char** argv) {
    auto const limits = kv::parse_settings(argc, argv);
    if (!limits) {
        std::cerr << "usage: kv_beast [OPTIONS]\n" << kv::usage;
        return 2;
    }

    unsigned const threads =
        limits->threads > 0 ? limits->threads : std::max(1U, std::thread::hardware_concurrency());
    boost::asio::io_context context(static_cast<int>(threads));
    kv::server running(context, *limits);

    std::vector<std::thread> pool;
    pool.reserve(threads);
    for (unsigned i = 0; i < threads; ++i) {
        pool.emplace_back([&context] { context.run(); });
    }
    for (std::thread& each : pool) {
        each.join();
    }
    std::cout << "drained\n";
}
