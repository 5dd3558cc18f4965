"""The section on back-pressure and restarts, each beside its baseline."""

from . import comparison
from .options import Options
from .programs import our_program
from .report import Section, figure, times, verdict
from .sampling import Series, sample

MIN_RATIO = 2.0


def measure(options: Options) -> Section:
    ours = our_program(options.program)
    peers, notes = comparison.gather_peers(options, ["erlang"])

    channels = [Series(ours, "pipeline_on_channels", threads) for threads in options.threads]
    pairs: list[tuple[Series, Series | None, str]] = [
        (Series(ours, workload, baseline.threads), baseline, "concurrent_channel")
        for workload in ["pipeline", "pipeline_of_actors"]
        for baseline in channels
    ]
    restarts = [
        (Series(ours, "restart", threads), Series(peers[0], "restart", threads) if peers else None,
         "Erlang supervisor")
        for threads in options.threads
    ]

    all_series = channels + [series for series, _, _ in pairs]
    all_series += [series for own, other, _ in restarts for series in (own, other) if series]
    sample(all_series, options)

    return Section(
        title="Flow",
        caption=f"Medians of interleaved runs ({options.runs} each) at scale {options.scale:g}; "
                "lower is better. A pipeline's figure is for one message over one hop. A restart "
                "lasts from the crashing message to the new incarnation's answer.",
        header=["Workload", "Threads", ours.name, "Baseline", "Against", "Ratio", "Target", "Met"],
        rows=[_row(*pair) for pair in pairs + restarts],
        data=[series.as_json() for series in all_series],
        notes=notes + comparison.failures(all_series),
    )


def _row(ours: Series, baseline: Series | None, against: str) -> list[str]:
    cells = [f"{ours.workload}, ns", str(ours.threads), figure(ours.median())]
    if baseline is None or baseline.failure or not baseline.results:
        return [*cells, "-", against, "-", times(MIN_RATIO), "-"]

    ratio = baseline.median() / ours.median()
    return [*cells, figure(baseline.median()), against, times(ratio), times(MIN_RATIO),
            verdict(ratio >= MIN_RATIO)]
