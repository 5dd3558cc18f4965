#pragma once

#include <isolates/scheduler/detail/deadline_queue.hpp>

namespace isolates::detail {

class deadlines;

/// Something that happens inside an isolate at a deadline.
class timed : public deadline_entry {
public:
    /// Called after the entry has left its `deadlines`.
    virtual void expire() = 0;

protected:
    timed() = default;
    ~timed() = default;

private:
    friend class deadlines;

    timed** undelayed_ = nullptr;  // The pointer to this in its event, if it has no delay.
};

}  // namespace isolates::detail
