// Decodes any bytes as a message that uses every format, and as a `value`. They must be refused, or
// give a message whose own encoding decodes to the same again.

#include "wire_samples.hpp"

#include <isolates/serialization/wire.hpp>
#include <isolates/transport/wire/value_codec.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string>
#include <vector>

namespace {

namespace wire = isolates::wire;

constexpr wire::limits limits{.message_size = 1 << 16};

template <class Message>
void check(std::span<std::byte const> input) {
    auto const decoded = wire::decode<Message>(input, limits);
    if (!decoded)
        return;

    // Fields that the input left out make the encoding longer, so it gets the default limits.
    std::vector<std::byte> const encoded = wire::encode(*decoded, {.nesting = 200});
    auto const again = wire::decode<Message>(encoded, {.nesting = 200});
    if (!again || wire::encode(*again, {.nesting = 200}) != encoded)
        std::abort();
}

isolates::value tangled_value() {
    using isolates::value;

    value made = value::map_of({{"all", value::list_of(nullptr, true, -1, 0.5, value::bytes(2))}});
    made.set("right", isolates::capability());
    made.set("again", made["all"]);
    for (char key = 'a'; key < 'k'; ++key)
        made.set(std::string(1, key), made.root());
    return made;
}

std::vector<std::byte> valid_message(unsigned seed) {
    if (seed % 4 == 0)
        return wire::encode(tangled_value());
    return wire::encode(wire_samples::generator(seed).message());
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chooses these names.

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

/// Now and then starts over from a valid message, so that no corpus need be kept.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
    if (seed % 64 == 0) {
        std::vector<std::byte> const valid = valid_message(seed / 64);
        if (valid.size() <= room) {
            std::memcpy(data, valid.data(), valid.size());
            return valid.size();
        }
    }
    return LLVMFuzzerMutate(data, size, room);
}

extern "C" int LLVMFuzzerTestOneInput(std::uint8_t const* data, std::size_t size) {
    check<wire_samples::everything>(std::as_bytes(std::span(data, size)));
    check<isolates::value>(std::as_bytes(std::span(data, size)));
    return 0;
}

// NOLINTEND(readability-identifier-naming)
