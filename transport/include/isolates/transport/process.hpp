// Isolates, also in child processes. It needs no library beyond Boost's headers.
#pragma once

#include <isolates/actors.hpp>
#include <isolates/transport/process/process_options.hpp>
#include <isolates/transport/process/run_if_child.hpp>
#include <isolates/transport/process/spawn_process.hpp>
#include <isolates/transport/transport_error.hpp>
#include <isolates/transport/wire.hpp>
