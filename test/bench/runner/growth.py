"""The sections on how our costs grow: with numbers, with a message's size and with load.

Each figure is from one process, which repeats a short scenario and takes the median.
"""

from .options import Options
from .programs import Result, our_program
from .report import Section, figure, progress, times, verdict
from .targets import MAX_GROWTH_PER_ITEM

# As workloads/growth.cpp names them.
SCENARIOS = [
    "spawning", "mailboxes", "requests", "timers", "tasks", "zones", "pauses", "listeners",
    "names", "audiences", "groups", "supervision", "siblings", "pools", "shutdown",
]

COUNTS = [10, 10_000, 1_000_000]
MESSAGE_BYTES = [8, 1024, 32 * 1024, 1024 * 1024]
BUSY_ACTORS = [1, 10, 1000]


def measure(options: Options) -> Section:
    counts = [COUNTS[0], *(max(COUNTS[0], round(count * options.scale)) for count in COUNTS[1:])]
    rows = []
    data: list[Result] = []

    for scenario in SCENARIOS:
        results = [_run(options, scenario, 1, count, data) for count in counts]
        for operation in results[0]:
            costs = [result[operation] for result in results]
            growth = costs[-1] / costs[-2]
            rows.append([operation, *map(figure, costs), times(growth),
                         verdict(growth <= MAX_GROWTH_PER_ITEM)])

    return Section(
        title="Growth",
        caption="Nanoseconds for one item on one thread, with this many at once. The growth is "
                "from the second size to the third, and is to be at most "
                f"{MAX_GROWTH_PER_ITEM:g}x: leaving the caches costs a few times, and a quadratic "
                "operation a hundred.",
        header=["Operation", *(f"{count:,}" for count in counts), "Growth", "Met"],
        rows=rows,
        data=data,
    )


def measure_sizes(options: Options) -> Section:
    data: list[Result] = []
    results = [_run(options, "payloads", 1, size, data) for size in MESSAGE_BYTES]

    return Section(
        title="Message sizes",
        caption="Nanoseconds for an awaited request on one thread, whose reply returns its bytes.",
        header=["The message is", *(f"{size:,} B" for size in MESSAGE_BYTES)],
        rows=[[way, *(figure(result[way]) for result in results)] for way in results[0]],
        data=data,
    )


def measure_latency(options: Options) -> Section:
    data: list[Result] = []
    percentiles = ["p50", "p99", "p99.9"]
    rows = []

    for busy in BUSY_ACTORS:
        for threads in options.threads:
            result = _run(options, "latency", threads, busy, data)
            rows.append([f"{busy:,}", str(threads), *(figure(result[p]) for p in percentiles)])

    return Section(
        title="Latency under load",
        caption="Microseconds from a request to its reply. A plain thread makes 10,000 requests in "
                "a second without waiting for them, while actors send to themselves without pause.",
        header=["Busy actors", "Threads", *percentiles],
        rows=rows,
        data=data,
    )


def _run(options: Options, scenario: str, threads: int, size: int, data: list[Result]) -> Result:
    """Runs a scenario, and also adds its result to `data`."""
    progress(f"{scenario}, threads {threads}, size {size:,}")
    program = our_program(options.program.with_name("isolates-bench-growth"))
    result = program.run(scenario, threads, size, options.timeout)

    data.append({"scenario": scenario, "threads": threads, "size": size, "result": result})
    return result
