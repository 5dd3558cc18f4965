// An application that has its own io_context, timers and callbacks gains an actor.

#include <isolates/actors.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include <iostream>

namespace asio = boost::asio;
namespace iso = isolates;
using namespace std::chrono_literals;
using boost::system::error_code;

struct reading {
    double value;
};

struct mean {
    using reply_type = double;
};

struct statistics {
    using messages = iso::messages<reading, mean>;

    void operator()(reading taken) {
        sum += taken.value;
        ++count;
    }

    double operator()(mean) const { return sum / count; }

    double sum = 0;
    int count = 0;
};

/// Plain Asio code, which runs outside any isolate.
class sensor {
public:
    sensor(asio::io_context& context, iso::actor_ref<statistics> stats)
        : timer_(context), stats_(std::move(stats)) {}

    void poll(int times) {
        if (times == 0) {
            finish();
            return;
        }
        timer_.expires_after(10ms);
        timer_.async_wait([this, times](error_code) {
            double const value = 20.0 + times;
            std::cout << "reading: " << value << '\n';
            stats_.send(reading{value});
            poll(times - 1);
        });
    }

private:
    void finish() {
        auto const print = [](error_code failed, double value) {
            if (failed) {
                std::cout << "no mean: " << failed.message() << '\n';
            } else {
                std::cout << "mean: " << value << '\n';
            }
        };
        stats_.async_request(mean{}, asio::bind_executor(timer_.get_executor(), print));
        stats_.stop();  // The actor finishes its mail first.
    }

    asio::steady_timer timer_;
    iso::actor_ref<statistics> stats_;
};

int main() {
    asio::io_context context;
    iso::runtime actors(context);  // Made after the context, so destroyed before it.

    sensor thermometer(context, actors.spawn_actor<statistics>());
    thermometer.poll(3);

    context.run();  // Returns once the application has no work and no isolate is left.
}
