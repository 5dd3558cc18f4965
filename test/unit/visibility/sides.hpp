// What the two shared libraries export. All else in them is hidden.
#pragma once

#include "faults.hpp"

namespace sides {

namespace iso = isolates;

namespace left {

BOOST_SYMBOL_EXPORT std::unique_ptr<iso::runtime> make_runtime();
BOOST_SYMBOL_EXPORT iso::actor_ref<faults::echoer> spawn_echoer();
BOOST_SYMBOL_EXPORT iso::isolate spawn_idler(iso::runtime& rt);
BOOST_SYMBOL_EXPORT iso::capability make_capability();
BOOST_SYMBOL_EXPORT void start_timer(faults::counter const& fired);

}  // namespace left

namespace right {

BOOST_SYMBOL_EXPORT boost::asio::awaitable<long> ask(iso::actor_ref<faults::echoer> target);
BOOST_SYMBOL_EXPORT long ask_blocking(iso::actor_ref<faults::echoer> const& target);
BOOST_SYMBOL_EXPORT iso::isolate spawn_idler(iso::runtime& rt);
BOOST_SYMBOL_EXPORT iso::capability make_capability();
BOOST_SYMBOL_EXPORT iso::isolate current();
BOOST_SYMBOL_EXPORT void kill(iso::isolate const& victim);

}  // namespace right

}  // namespace sides
