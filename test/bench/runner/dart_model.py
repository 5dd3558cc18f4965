"""The section on the rest of Dart's model, beside the Dart VM."""

from . import comparison, targets
from .options import Options
from .programs import our_program
from .report import Section
from .sampling import Series, sample


def measure(options: Options) -> Section:
    ours = our_program(options.program)
    peers, notes = comparison.gather_peers(options, ["dart"])
    programs = [ours, *peers]

    groups = [
        [Series(program, workload, threads) for program in programs]
        for workload in targets.DART_WORKLOADS
        for threads in options.threads
    ]
    all_series = [series for group in groups for series in group]
    sample(all_series, options)

    return Section(
        title="Dart's model",
        caption=f"Medians of interleaved runs ({options.runs} each) at scale {options.scale:g}; "
                "lower is better. The ratio is the other figure over ours.",
        header=comparison.header(programs),
        rows=[comparison.row(group) for group in groups],
        data=[series.as_json() for series in all_series],
        notes=notes + comparison.failures(all_series),
    )
