"""The section that compares us with the peers."""

from typing import Iterable

from . import packaged_peers
from .options import Options
from .process import Failure
from .programs import Program, executable, our_program
from .report import Section, figure, progress, times, verdict
from .sampling import Series, sample


def measure(options: Options) -> Section:
    ours = our_program(options.program)
    groups, notes = compare(options, ours, options.workloads, packaged_peers.BUILDERS)

    if options.scale < 1:
        notes.append("The targets are meant for scale 1. Below it, fixed costs weigh more: "
                     "timers always waits 50 ms.")

    return section("Against the peers", options, groups, notes)


def compare(
    options: Options, ours: Program, workloads: Iterable[str], builders: packaged_peers.Builders
) -> tuple[list[list[Series]], list[str]]:
    """A group of series for each workload and thread count, with ours first; and notes on them."""
    peers, notes = gather_peers(options, [*builders, *options.peers], builders)
    groups = [
        [Series(program, workload, threads) for program in [ours, *peers]]
        for workload in workloads
        for threads in options.threads
    ]
    all_series = [series for group in groups for series in group]
    sample(all_series, options)

    # A peer that has none of these programs gets no column.
    able = {series.program.name for series in all_series if not series.unsupported}
    groups = [[series for series in group if series.program.name in able] for group in groups]
    return groups, notes + failures(all_series)


def section(
    title: str, options: Options, groups: list[list[Series]], notes: list[str], remark: str = ""
) -> Section:
    return Section(
        title=title,
        caption=f"Medians of interleaved runs ({options.runs} each) at scale {options.scale:g}; "
                "lower is better. The ratio is the figure of the best peer in this table over "
                f"ours. {remark}".strip(),
        header=header([series.program for series in groups[0]]),
        rows=[row(group) for group in groups],
        data=[series.as_json() for group in groups for series in group],
        notes=notes,
    )


def gather_peers(
    options: Options, names: list[str], builders: packaged_peers.Builders = packaged_peers.BUILDERS
) -> tuple[list[Program], list[str]]:
    """The peers to run, and a note on each that is wanted but can't run."""
    peers = []
    notes = []

    for name in dict.fromkeys(names):
        if options.only is not None and name not in options.only:
            continue

        if name in options.peers:
            peers.append(executable(name, options.peers[name]))
            continue

        try:
            peers.append(builders[name]())
        except packaged_peers.Missing as missing:
            notes.append(f"{name} is missing: {missing}.")
            progress(notes[-1])
        except Failure as failure:
            notes.append(f"{name} is missing: it failed to build.")
            progress(f"{notes[-1]}\n{failure}")

    return peers, notes


def failures(all_series: list[Series]) -> list[str]:
    return [
        f"{series.program.name} failed on {series.workload}, threads {series.threads}: "
        f"`{series.failure.splitlines()[0]}`"
        for series in all_series if series.failure
    ]


def header(programs: list[Program]) -> list[str]:
    return ["Workload", "Threads", *(program.name for program in programs),
            "Against", "Ratio", "Target", "Met"]


def row(group: list[Series]) -> list[str]:
    ours, *peers = group
    name = f"{ours.workload}, {ours.target.unit}"
    return [name, str(ours.threads), *map(_cell, group), *_judge(ours, peers)]


def _cell(series: Series) -> str:
    if series.failure:
        return "failed"
    return figure(series.median()) if series.results else "-"


def _judge(ours: Series, peers: list[Series]) -> list[str]:
    """The cells Against, Ratio, Target and Met."""
    target = ours.target
    goal = f"{target.ratio:g}x"
    rivals = [series for series in peers if target.rival in (None, series.program.name)]
    finished = [series for series in rivals if series.results and not series.failure]

    # At a tiny scale, idle can measure no growth at all.
    if not finished or ours.median() <= 0:
        return ["-", "-", goal, "unknown"]

    best = min(finished, key=Series.median)
    ratio = best.median() / ours.median()
    met = ratio >= target.ratio

    # A peer that failed might have been the best.
    uncertain = met and any(series.failure for series in rivals)
    return [best.program.name, times(ratio), goal, "unknown" if uncertain else verdict(met)]
