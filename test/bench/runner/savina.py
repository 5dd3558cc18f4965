"""The section that compares us with the peers on programs of the Savina suite."""

import statistics

from . import comparison, packaged_peers, targets
from .options import Options
from .programs import our_program
from .report import Section, times, verdict
from .sampling import Series, sample


def measure(options: Options) -> Section:
    ours = our_program(options.program.with_name("isolates-bench-savina"))
    builders = packaged_peers.SAVINA_BUILDERS
    peers, notes = comparison.gather_peers(options, [*builders, *options.peers], builders)

    groups = [
        [Series(program, workload, threads) for program in [ours, *peers]]
        for workload in targets.SAVINA_WORKLOADS
        for threads in options.threads
    ]
    all_series = [series for group in groups for series in group]
    sample(all_series, options)

    # A peer that has none of these programs gets no column.
    able = {series.program.name for series in all_series if not series.unsupported}
    groups = [[series for series in group if series.program.name in able] for group in groups]

    for threads in options.threads:
        notes += _means([group for group in groups if group[0].threads == threads])

    return Section(
        title="Savina",
        caption=f"Medians of interleaved runs ({options.runs} each) at scale {options.scale:g}; "
                "lower is better. The ratio is the figure of the best peer over ours. Arithmetic "
                f"that is the same for all dominates {', '.join(targets.SAVINA_ARITHMETIC)}.",
        header=comparison.header([series.program for series in groups[0]]),
        rows=[comparison.row(group) for group in groups],
        data=[series.as_json() for series in all_series],
        notes=notes + comparison.failures(all_series),
    )


def _means(groups: list[list[Series]]) -> list[str]:
    """A note on the runs with one thread count, if some peer finished each workload."""
    ratios = {}
    for ours, *peers in groups:
        figures = [peer.median() for peer in peers if peer.results and not peer.failure]
        if not figures:
            return []
        ratios[ours.workload] = min(figures) / ours.median()

    overall = statistics.geometric_mean(ratios.values())
    messaging = statistics.geometric_mean(
        ratio for workload, ratio in ratios.items() if workload not in targets.SAVINA_ARITHMETIC
    )
    goal = targets.MIN_SAVINA_MEAN
    return [f"Threads {groups[0][0].threads}: the geometric mean is {times(overall)}. "
            f"At least {goal:g}x: {verdict(overall >= goal)}. "
            f"Without the programs that arithmetic dominates, it is {times(messaging)}."]
