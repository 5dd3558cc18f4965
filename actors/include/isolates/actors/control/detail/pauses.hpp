#pragma once

#include <isolates/actors/control/capability.hpp>
#include <isolates/actors/core/detail/core.hpp>

#include <set>

namespace isolates::detail {

/// The capabilities that an isolate is paused with.
class pauses final : public keyed_feature<"pauses"> {
public:
    /// Without `resume`, the isolate's own pause capability ends the pause.
    static event_ptr make_pause(capability_bits resume = {}) {
        // All that serving it could need is allocated here, where the sender hears of a failure.
        return make_control("pause",
                            [spare = make_owned<pauses>(),
                             added = std::set{resume}.extract(resume)](isolate_cell& cell) mutable {
                                if (added.value() == capability_bits{}) {
                                    added.value() = capability_for(cell.id(), right::pause);
                                }
                                if (may_go_on(cell)) {
                                    pauses& paused = cell.features().find_or(std::move(spare));
                                    paused.resumes_.insert(std::move(added));
                                    paused.apply(cell);
                                }
                            });
    }

    static event_ptr make_resume(capability_bits resume) {
        return make_control("resume", [resume](isolate_cell& cell) {
            if (auto* const paused = cell.features().find<pauses>()) {
                paused->resumes_.erase(resume);
                paused->apply(cell);
            }
        });
    }

    static void lift_all(isolate_cell& cell) noexcept {
        if (auto* const paused = cell.features().find<pauses>()) {
            paused->resumes_.clear();
            paused->apply(cell);
        }
    }

    gauge count;

private:
    void apply(isolate_cell& cell) noexcept {
        count.set(resumes_.size());
        cell.is_paused = !resumes_.empty();
    }

    std::set<capability_bits> resumes_;
};

}  // namespace isolates::detail
