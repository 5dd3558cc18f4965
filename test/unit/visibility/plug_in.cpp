// A shared library that the test loads while it runs.
#include <isolates/actors/ports/send_port.hpp>

/// Returns whether the send was refused.
extern "C" BOOST_SYMBOL_EXPORT bool send_from_plug_in(isolates::send_port<long> const& to) {
    try {
        to.send(1L);
        return false;
    } catch (isolates::usage_error const&) {
        return true;
    }
}
