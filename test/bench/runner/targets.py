"""What is measured, and what counts as fast enough."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """The peer's figure must be at least `ratio` times ours. A lower figure is better."""

    field: str = "ns_per_op"
    unit: str = "ns"
    ratio: float = 2.0

    # The one peer to compare with, instead of the best.
    rival: str | None = None


WORKLOADS = {
    "pingpong": Target(),
    "ring": Target(),
    "fanin": Target(ratio=1.0),
    "big": Target(ratio=1.0),
    "skynet": Target(),
    "ask": Target(),
    "timers": Target(),
    "idle": Target(field="bytes_per_actor", unit="bytes", ratio=1.0),
    "control": Target(field="median_us", unit="µs"),
    "remote_pingpong": Target(),
    "remote_stream": Target(),
}

DART_WORKLOADS = {
    "compute": Target(ratio=20.0, rival="dart"),
    "microtasks": Target(rival="dart"),
    "value_10": Target(rival="dart"),
    "value_100k": Target(rival="dart"),
    "transfer_1kb": Target(ratio=1.0, rival="dart"),
    "transfer_100mb": Target(ratio=1.0, rival="dart"),
}

SAVINA_ARITHMETIC = ["bounded_buffer", "sieve", "nqueens", "trapezoid"]
SAVINA_WORKLOADS = dict.fromkeys(
    ["philosophers", "bank", "chameneos", "dictionary", *SAVINA_ARITHMETIC], Target(ratio=1.0)
)

# The first six are bound by arithmetic that is the same for all, and so is tiers_few.
EVERYDAY_WORKLOADS = {
    **dict.fromkeys(
        ["scatter_20", "scatter_200", "scatter_wide", "stages", "stages_short", "stages_long"],
        Target(ratio=0.97),
    ),
    "tiers": Target(ratio=1.0),
    "tiers_few": Target(ratio=0.97),
    "pairs": Target(ratio=1.0),
    "pairs_few": Target(ratio=1.0),
}
REQUEST_WORKLOADS = dict.fromkeys(["requests", "requests_single", "requests_many"], Target())

_LATENCY = Target(field="median_us", unit="µs")
RESPONSIVENESS_WORKLOADS = {
    **dict.fromkeys(["handoff_60", "handoff_800", "sleep_50", "sleep_500", "socket_2", "socket_20",
                     "socket_200"], _LATENCY),
    **dict.fromkeys(["sparse_200", "sparse_2000"],
                    Target(field="cpu_us", unit="µs of CPU")),
}

ALL_WORKLOADS = (WORKLOADS | DART_WORKLOADS | SAVINA_WORKLOADS | EVERYDAY_WORKLOADS
                 | REQUEST_WORKLOADS | RESPONSIVENESS_WORKLOADS)

MIN_SAVINA_MEAN = 2.0
MAX_GROWTH_PER_ITEM = 10.0

MIN_SPEEDUP_ON_TWO_THREADS = 1.9
MAX_TRANSFER_TIME_RATIO = 1.5
MAX_MAP_TIME_OVER_THREADS = 1.1
MAX_COMPILE_TIME_RATIO = 1.5
MAX_SLOWDOWN_UNVISITED = 0.02
MAX_SLOWDOWN_WATCHED = 0.10
MIN_WIRE_SPEEDUP = 2.0
MIN_SHARE_OF_BARE_TLS = 0.8
MIN_SPEEDUP_OVER_BARE_NATS = 2.0
MAX_ROUND_TRIP_OVER_BARE_NATS = 1.2
MAX_BYTES_PER_IDLE_ENTITY = 500
MAX_GROWTH_WITH_STORED_KEYS = 1.5
MIN_SCHEDULES_PER_SECOND = 100_000
MAX_MS_PER_SIMULATED_DAY = 50

MIN_SERVICE_RATE_RATIO = 0.95
SERVICE_CONNECTIONS = 10_000
MAX_MEMORY_GROWTH_UNDER_OVERLOAD = 1.25
