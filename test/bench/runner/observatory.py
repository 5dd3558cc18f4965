"""The section that measures what an observatory costs the program that it observes."""

from dataclasses import replace

from .options import Options
from .programs import Program, our_program
from .report import Section, figure, verdict
from .sampling import Series, sample
from .targets import MAX_SLOWDOWN_UNVISITED, MAX_SLOWDOWN_WATCHED

# Most are scaled to last for several refreshes of the page. More of fanin would overflow its
# mailbox, and idle measures memory.
SCALES = {"pingpong": 40, "ring": 50, "fanin": 1, "big": 25, "skynet": 10, "ask": 40, "idle": 1}
LIMITS = {"unvisited": MAX_SLOWDOWN_UNVISITED, "watched": MAX_SLOWDOWN_WATCHED}


def measure(options: Options) -> Section:
    ours = our_program(options.program)
    programs = [ours, *(_observed(ours, mode) for mode in LIMITS)]

    rows: list[list[str]] = []
    data: list[dict[str, object]] = []
    for workload in filter(SCALES.__contains__, options.workloads):
        for threads in options.threads:
            group = [Series(program, workload, threads) for program in programs]
            sample(group, replace(options, scale=options.scale * SCALES[workload]))
            rows.append([workload, str(threads), *_judge(*group)])
            data += [
                series.as_json() | {"observatory": mode}
                for series, mode in zip(group, ["none", *LIMITS])
            ]

    return Section(
        title="Observatory",
        caption="Median nanoseconds per operation (bytes per actor for idle) without an "
                "observatory, and the change with one that nobody visits and with one that is "
                "asked as its page asks. No browser runs. The targets are "
                f"{MAX_SLOWDOWN_UNVISITED:.0%} and {MAX_SLOWDOWN_WATCHED:.0%}.",
        header=["Workload", "Threads", "Without", "Unvisited", "Page open", "Met"],
        rows=rows,
        data=data,
    )


def _observed(program: Program, mode: str) -> Program:
    setting = f"ISOLATES_BENCH_OBSERVATORY={mode}"
    return replace(program, launcher=lambda threads: ["env", setting, *program.launcher(threads)])


def _judge(without: Series, *observed: Series) -> list[str]:
    changes = [series.median() / without.median() - 1 for series in observed]
    met = all(change < limit for change, limit in zip(changes, LIMITS.values()))
    return [figure(without.median()), *(f"{change:+.1%}" for change in changes), verdict(met)]
