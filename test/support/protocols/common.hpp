// Each protocol is a scenario in two forms. The buggy one is right in most orders.
#pragma once

#include <isolates/testing.hpp>

#include <boost/asio/as_tuple.hpp>

#include <chrono>

namespace protocols {

namespace asio = boost::asio;
namespace iso = isolates;

using namespace std::chrono_literals;

using iso::testing::probe;
using iso::testing::simulation;
using coroutine = asio::awaitable<void>;

enum class form { buggy, fixed };

struct read {
    using reply_type = int;
};

template <class Actor>
int read_from(simulation& sim, iso::actor_ref<Actor> const& actor) {
    return actor.async_request(read{}, sim.use_pending()).get();
}

}  // namespace protocols
