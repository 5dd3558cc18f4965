// The observatory, and its formats for Prometheus and Perfetto. Link `isolates::observatory`.
#pragma once

#include <isolates/inspection.hpp>
#include <isolates/transport/observatory/observatory.hpp>
#include <isolates/transport/observatory/perfetto.hpp>
#include <isolates/transport/observatory/prometheus.hpp>
