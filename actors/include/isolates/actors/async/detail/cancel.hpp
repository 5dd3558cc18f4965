#pragma once

#include <boost/asio/cancellation_signal.hpp>

// Qt defines `emit` as a macro.
#pragma push_macro("emit")
#undef emit

namespace isolates::detail {

inline void
emit_cancellation(boost::asio::cancellation_signal& signal,
                  boost::asio::cancellation_type type = boost::asio::cancellation_type::terminal) {
    signal.emit(type);
}

}  // namespace isolates::detail

#pragma pop_macro("emit")
