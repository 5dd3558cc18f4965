// The wire format, with codecs for ports, requests, capabilities, handles, notices and values.
// Include it before anything asks whether a message that holds one of those is a `wire_message`.
#pragma once

#include <isolates/serialization/wire.hpp>
#include <isolates/transport/control/handle_codec.hpp>
#include <isolates/transport/wire/capability_codec.hpp>
#include <isolates/transport/wire/notice_codec.hpp>
#include <isolates/transport/wire/port_codec.hpp>
#include <isolates/transport/wire/request_codec.hpp>
#include <isolates/transport/wire/value_codec.hpp>
