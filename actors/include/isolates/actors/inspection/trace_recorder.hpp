#pragma once

#include <isolates/actors/inspection/detail/runtime_watch.hpp>
#include <isolates/actors/inspection/recorded_trace.hpp>
#include <isolates/actors/runtime/runtime.hpp>

#include <cstddef>
#include <utility>

namespace isolates {

struct trace_options {
    /// The recording ends at this many events. Each takes about 100 bytes.
    std::size_t limit = 100'000;
};

/// Records every event of a runtime or a simulation, from its construction until `stop`.
///
/// Meanwhile each send and each event takes a lock and reads the clock. A runtime has one recorder
/// at a time: a second one throws `usage_error`. It may be used on any one thread, inside an
/// isolate or not, and may outlive the runtime.
class trace_recorder {
public:
    explicit trace_recorder(runtime& recorded, trace_options options = {})
        : trace_recorder(*detail::access::inside(recorded), options) {}

    /// Records the current isolate's runtime.
    explicit trace_recorder(trace_options options = {})
        : trace_recorder(detail::require_isolate("trace_recorder").runtime(), options) {}

    trace_recorder(trace_recorder const&) = delete;
    trace_recorder& operator=(trace_recorder const&) = delete;

    ~trace_recorder() { static_cast<void>(stop()); }

    /// A second call gives an empty trace.
    [[nodiscard]] recorded_trace stop() noexcept {
        detail::ref<detail::runtime_state> const recorded = std::move(runtime_);
        return recorded ? buffer_.stop() : recorded_trace{};
    }

private:
    friend detail::access;

    trace_recorder(detail::runtime_state& recorded, trace_options options)
        : runtime_(&recorded), buffer_(detail::runtime_watch::of(recorded).trace) {
        buffer_.start(options.limit);
    }

    detail::ref<detail::runtime_state> runtime_;  // Owns `buffer_`. Null once stopped.
    detail::trace_buffer& buffer_;
};

}  // namespace isolates
