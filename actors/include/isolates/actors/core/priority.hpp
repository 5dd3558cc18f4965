#pragma once

namespace isolates {

/// When a kill or a ping is served. Either way it overtakes the isolate's mail.
enum class priority {
    /// At the next event, microtask or `checkpoint()`, even while the isolate is paused. Sent to
    /// oneself, inside the call.
    immediate,
    /// After the current event and its microtasks, and only once the isolate is not paused.
    before_next_event,
};

}  // namespace isolates
