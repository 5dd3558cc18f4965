// What the layers above the core include of it.
#pragma once

#include <isolates/actors/core/detail/cell.hpp>
#include <isolates/actors/core/detail/control_request.hpp>
#include <isolates/actors/core/detail/delivery.hpp>
#include <isolates/actors/core/detail/restart_policy.hpp>
#include <isolates/actors/core/detail/uncaught_errors.hpp>
#include <isolates/actors/core/detail/zone_binding.hpp>

#if !defined(ISOLATES_SEPARATE_COMPILATION)
#include <isolates/actors/core/detail/cell.ipp>
#include <isolates/actors/core/detail/uncaught_errors.ipp>
#endif
