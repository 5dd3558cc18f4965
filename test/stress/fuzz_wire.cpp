// Decodes any bytes as a message that uses every format. They must be refused, or give a message
// whose own encoding decodes to the same again.

#include "../support/wire_samples.hpp"

#include <isolates/serialization/wire.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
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

std::vector<std::byte> valid_message(unsigned seed) {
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
    return 0;
}

// NOLINTEND(readability-identifier-naming)
