#pragma once

#include <isolates/serialization/wire/buffer.hpp>

#include <boost/container/static_vector.hpp>

#include <cstddef>
#include <utility>

namespace isolates::detail {

/// A few buffers that have been sent, for the bytes to come. The heap would give their pages back
/// to the system, and fault them in again for whichever thread sends next.
class spare_buffers {
public:
    /// One that was mostly empty is dropped, so that a queue holds about as much as it counts.
    void put(wire::buffer sent) noexcept {
        if (kept_.size() < most && sent.capacity() <= largest &&
            sent.size() >= sent.capacity() / 2) {
            sent.clear();
            kept_.push_back(std::move(sent));
        }
    }

    /// An empty buffer, which has no capacity if there was none to spare.
    wire::buffer take() noexcept {
        wire::buffer taken;
        if (!kept_.empty()) {
            taken = std::move(kept_.back());
            kept_.pop_back();
        }
        return taken;
    }

    void clear() noexcept { kept_.clear(); }

private:
    static constexpr std::size_t most = 8;
    static constexpr std::size_t largest = std::size_t{4} << 20U;

    boost::container::static_vector<wire::buffer, most> kept_;
};

}  // namespace isolates::detail
