"""The section on how long work waits, beside the same program on bare Asio."""

from . import targets
from .options import Options
from .programs import Program, our_program
from .report import Section, figure, times
from .sampling import Series, sample


def measure(options: Options) -> Section:
    ours = our_program(options.program.with_name("isolates-bench-responsiveness"))
    bare = Program("asio", lambda threads: [*ours.launcher(threads), "--bare"])

    pairs = [
        (Series(ours, workload, threads), Series(bare, workload, threads))
        for workload in targets.RESPONSIVENESS_WORKLOADS
        for threads in options.threads
    ]
    all_series = [series for pair in pairs for series in pair]
    sample(all_series, options)

    return Section(
        title="Responsiveness",
        caption=f"Medians of interleaved runs ({options.runs} each); lower is better. Each ratio "
                "is ours over Asio's.",
        header=["Workload", "Threads", "isolates", "Asio", "Ratio",
                "isolates, p99", "Asio, p99", "Ratio"],
        rows=[
            [f"{own.workload}, {own.target.unit}", str(own.threads),
             *_cells(own, other, own.target.field), *_cells(own, other, "p99_us")]
            for own, other in pairs if own.results and other.results
        ],
        data=[series.as_json() for series in all_series],
    )


def _cells(own: Series, other: Series, key: str) -> list[str]:
    if key not in own.results[0]:
        return ["-"] * 3
    return [figure(own.median(key)), figure(other.median(key)),
            times(own.median(key) / other.median(key))]
