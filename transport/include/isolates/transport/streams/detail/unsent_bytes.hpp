#pragma once

#include <isolates/transport/streams/detail/byte_stream.hpp>

#include <cstddef>

namespace isolates::detail {

/// Bytes that wait for a stream to take them.
class unsent_bytes {
public:
    /// Append to it, and change nothing that it has.
    wire::buffer& buffer() noexcept { return buffer_; }

    /// Writes what `stream` takes. Returns whether all has left that too.
    bool flush_to(byte_stream& stream) {
        if (!buffer_.empty()) {
            taken_ += stream.write(buffer_.bytes().subspan(taken_));
        }
        if (taken_ == buffer_.size()) {
            clear();
        }
        return stream.flush() && buffer_.empty();
    }

    void clear() noexcept {
        buffer_.clear();
        taken_ = 0;
    }

private:
    wire::buffer buffer_;
    std::size_t taken_ = 0;
};

}  // namespace isolates::detail
