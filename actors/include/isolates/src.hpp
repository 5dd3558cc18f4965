// For separate compilation: include this in one source file of the program.
#pragma once

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#error "isolates: to use <isolates/src.hpp>, define ISOLATES_SEPARATE_COMPILATION in every file"
#endif

#include <isolates/actors/async/detail/coroutine.hpp>
#include <isolates/actors/core/detail/cell.ipp>
#include <isolates/actors/core/detail/uncaught_errors.ipp>
#include <isolates/actors/runtime/detail/root.ipp>
#include <isolates/actors/runtime/detail/runtime.ipp>
#include <isolates/actors/runtime/detail/set_up.ipp>
#include <isolates/actors/shutdown/detail/shutdown_sequence.ipp>
#include <isolates/actors/spawn/detail/spawn_setup.ipp>
#include <isolates/actors/testing/detail/explore.ipp>
#include <isolates/actors/testing/detail/simulation.ipp>

namespace isolates::detail {

template ref<coroutine> coroutine::start(isolate_cell&, owner_ptr<coroutine_source>, purpose,
                                         std::nullptr_t);
template ref<coroutine> coroutine::start(isolate_cell&, owner_ptr<coroutine_source>, purpose,
                                         coroutine_host*);

}  // namespace isolates::detail
