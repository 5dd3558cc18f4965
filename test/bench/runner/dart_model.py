"""The section on the rest of Dart's model, beside the Dart VM."""

from . import comparison, targets
from .options import Options
from .programs import our_program
from .report import Section, figure, times, verdict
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
    maps = [
        [Series(ours, "map", threads), Series(ours, "map_on_threads", threads)]
        for threads in options.threads
    ]
    all_series = [series for group in groups + maps for series in group]
    sample(all_series, options)

    return Section(
        title="Dart's model",
        caption=f"Medians of interleaved runs ({options.runs} each) at scale {options.scale:g}; "
                "lower is better. The ratio is the other figure over ours.",
        header=comparison.header(programs),
        rows=[comparison.row(group) for group in groups]
        + [_map_row(mapped, plain, len(peers)) for mapped, plain in maps],
        data=[series.as_json() for series in all_series],
        notes=notes + comparison.failures(all_series) + _transfer_notes(groups),
    )


def _transfer_notes(groups: list[list[Series]]) -> list[str]:
    """Whether our send takes the same time at either size."""
    ours = {(group[0].workload, group[0].threads): group[0] for group in groups}
    limit = targets.MAX_TRANSFER_TIME_RATIO
    notes = []

    for (workload, threads), large in ours.items():
        if workload == "transfer_100mb":
            ratio = large.median() / ours["transfer_1kb", threads].median()
            notes.append(f"Threads {threads}: transferring 100 MB takes {times(ratio)} the time of "
                         f"1 KB. At most {limit:g}x: {verdict(ratio <= limit)}.")

    return notes


def _map_row(mapped: Series, plain: Series, peer_count: int) -> list[str]:
    ratio = plain.median() / mapped.median()
    goal = 1 / targets.MAX_MAP_TIME_OVER_THREADS
    return ["map, ns", str(mapped.threads), figure(mapped.median()), *["-"] * peer_count,
            "plain threads", times(ratio), times(goal), verdict(ratio >= goal)]
