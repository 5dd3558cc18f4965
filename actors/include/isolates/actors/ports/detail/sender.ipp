#pragma once

#include <isolates/actors/ports/detail/sender.hpp>

namespace isolates::detail {

ISOLATES_FLATTEN void request_start::operator()(completion_ptr waiting) {
    isolate_cell const& asked = prepared.target->owner();
    *caller = open_reply(asked.runtime(), std::move(waiting), {resource::role::request, asked.id()},
                         timeout);
    switch (prepared.target->admit(prepared.mail->weight, counting::by_capacity)) {
    case admission::granted:
        prepared.target->add_bulk(prepared.mail->weight, bytes);
        std::move(prepared).post();
        break;
    case admission::full:
        caller->fail(error::full);
        break;
    case admission::closed:
        refuse_message(*prepared.target, std::move(prepared.mail));
        break;
    }
}

admission admit_own_or_throw(port& full) {
    admission const verdict = full.admit_if_own();
    if (verdict == admission::full) {
        throw_refusal(full, error::full);
    }
    return verdict;
}

}  // namespace isolates::detail
