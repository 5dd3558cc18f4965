"""The section that compares us with the peers on programs of the Savina suite."""

import statistics

from . import comparison, packaged_peers, targets
from .options import Options
from .programs import our_program
from .report import Section, times, verdict
from .sampling import Series


def measure(options: Options) -> Section:
    ours = our_program(options.program.with_name("isolates-bench-savina"))
    groups, notes = comparison.compare(
        options, ours, targets.SAVINA_WORKLOADS, packaged_peers.SAVINA_BUILDERS
    )
    for threads in options.threads:
        notes += _means([group for group in groups if group[0].threads == threads])

    return comparison.section(
        "Savina", options, groups, notes,
        f"Arithmetic that is the same for all dominates {', '.join(targets.SAVINA_ARITHMETIC)}.",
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
