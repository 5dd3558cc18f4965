"""The sections on work that is shaped like a service's."""

from . import comparison, packaged_peers, targets
from .options import Options
from .programs import our_program
from .report import Section, times


def measure(options: Options) -> Section:
    ours = our_program(options.program.with_name("isolates-bench-savina"))
    groups, notes = comparison.compare(
        options, ours, targets.EVERYDAY_WORKLOADS, packaged_peers.SAVINA_BUILDERS
    )

    medians = {(own.workload, own.threads): own.median() for own, *_ in groups}
    fewest, *more = options.threads
    for threads in more:
        gains = (f"{name} {times(medians[name, fewest] / medians[name, threads])}"
                 for name in targets.EVERYDAY_WORKLOADS)
        notes.append(f"Our gain from {fewest} to {threads} threads: {', '.join(gains)}.")

    return comparison.section("Everyday work", options, groups, notes)


def measure_requests(options: Options) -> Section:
    groups, notes = comparison.compare(
        options, our_program(options.program), targets.REQUEST_WORKLOADS,
        packaged_peers.REQUEST_BUILDERS,
    )
    return comparison.section("Requests through a service", options, groups, notes)
