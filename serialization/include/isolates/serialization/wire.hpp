#pragma once

// The wire format: portable, versioned and bounded bytes for messages that leave the process.

#include <isolates/serialization/is_plain_container.hpp>
#include <isolates/serialization/wire/buffer.hpp>
#include <isolates/serialization/wire/codec.hpp>
#include <isolates/serialization/wire/encodable.hpp>
#include <isolates/serialization/wire/encode.hpp>
#include <isolates/serialization/wire/error.hpp>
#include <isolates/serialization/wire/error_categories.hpp>
#include <isolates/serialization/wire/limits.hpp>
#include <isolates/serialization/wire/reader.hpp>
#include <isolates/serialization/wire/wire_message.hpp>
#include <isolates/serialization/wire/writer.hpp>
