// For separate compilation: include this in one source file of the program.
#pragma once

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#error "isolates: to use <isolates/src.hpp>, define ISOLATES_SEPARATE_COMPILATION in every file"
#endif

#include <isolates/actors/async/detail/blocking.ipp>
#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/async/detail/late_errors.ipp>
#include <isolates/actors/async/detail/reply.ipp>
#include <isolates/actors/async/detail/timer_state.ipp>
#include <isolates/actors/async/detail/wait.ipp>
#include <isolates/actors/compute/detail/chunks.ipp>
#include <isolates/actors/control/detail/isolate.ipp>
#include <isolates/actors/core/detail/cell.ipp>
#include <isolates/actors/core/detail/delivery.ipp>
#include <isolates/actors/core/detail/reporter.ipp>
#include <isolates/actors/core/detail/runtime_state.ipp>
#include <isolates/actors/core/detail/uncaught_errors.ipp>
#include <isolates/actors/core/detail/zone_binding.ipp>
#include <isolates/actors/placement/detail/group.ipp>
#include <isolates/actors/placement/detail/make_runner.ipp>
#include <isolates/actors/ports/detail/local_port.ipp>
#include <isolates/actors/ports/detail/sender.ipp>
#include <isolates/actors/ports/detail/urgent_mail.ipp>
#include <isolates/actors/runtime/detail/root.ipp>
#include <isolates/actors/runtime/detail/runtime.ipp>
#include <isolates/actors/runtime/detail/set_up.ipp>
#include <isolates/actors/services/detail/names.ipp>
#include <isolates/actors/spawn/detail/mail_buffer.ipp>
#include <isolates/actors/spawn/detail/spawn_actor.ipp>
#include <isolates/actors/spawn/detail/spawn_setup.ipp>
#include <isolates/actors/state/detail/isolate_local.ipp>
#include <isolates/actors/supervision/detail/supervisor.ipp>
#include <isolates/actors/testing/detail/explore.ipp>
#include <isolates/actors/testing/detail/simulation.ipp>
#include <isolates/actors/testing/detail/trace.ipp>
#include <isolates/actors/zones/detail/zone_state.ipp>
#include <isolates/scheduler/pool/detail/default_threads.ipp>

namespace isolates::detail {

template struct runners<void>;
template struct runtime_names<void>;
template struct supervision<void>;

template ref<coroutine> coroutine::start(isolate_cell&, owner_ptr<coroutine_source>, purpose,
                                         std::nullptr_t);
template ref<coroutine> coroutine::start(isolate_cell&, owner_ptr<coroutine_source>, purpose,
                                         coroutine_host*);

}  // namespace isolates::detail
