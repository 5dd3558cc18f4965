"""The section on links and child processes, beyond what the peers run too."""

from .options import Options
from .programs import our_program
from .report import Section, figure, times, verdict
from .sampling import Series, sample
from .targets import MIN_SHARE_OF_BARE_TLS

LABELS = {
    "remote_ask": "A request or its reply, over TLS",
    "process_pingpong": "pingpong with a child process",
    "process_stream": "stream to a child process",
    "process_spawn": "A child process, from spawn to exit notice",
    "remote_bytes": "1 MiB over a link",
    "tls_bytes": "1 MiB over a bare TLS stream",
}


def measure(options: Options) -> Section:
    ours = our_program(options.program)
    series = {
        workload: [Series(ours, workload, threads) for threads in options.threads]
        for workload in LABELS
    }
    idle = Series(ours, "remote_idle", max(options.threads))
    all_series = [each for row in series.values() for each in row] + [idle]
    sample(all_series, options)

    shares = [
        bare.median() / link.median()
        for link, bare in zip(series["remote_bytes"], series["tls_bytes"])
    ]
    return Section(
        title="Links and processes",
        caption=f"Median nanoseconds in {options.runs} runs, on loopback.",
        header=["Workload", *(f"{threads} thread(s)" for threads in options.threads)],
        rows=[
            [label, *(figure(each.median()) for each in series[workload])]
            for workload, label in LABELS.items()
        ],
        data=[each.as_json() for each in all_series],
        notes=[
            f"Large messages reach {' and '.join(map(times, shares))} of the bare stream's rate. "
            f"The target is {MIN_SHARE_OF_BARE_TLS:g}x; met: "
            f"{verdict(min(shares) >= MIN_SHARE_OF_BARE_TLS)}.",
            f"An idle link uses {100 * idle.median('cpu_seconds') / idle.median('seconds'):.3f}% "
            "of a processor, for its heartbeats.",
        ],
    )
