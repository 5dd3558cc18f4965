"""The section that times the same exchange through each of our interfaces."""

from .options import Options
from .programs import our_program
from .report import Section, figure
from .sampling import Series, sample

INTERFACES = {
    "pingpong": "actor class",
    "via_coroutine_handlers": "actor class, coroutine handlers",
    "via_raw_port": "`open_port`",
    "via_listen": "`listen`",
    "via_async_receive": "`async_receive`",
    "via_callback_request": "`async_request` with a callback",
    "via_blocking_request": "`blocking_request` from a plain thread",
    "via_thread_send": "one-way `send` from a plain thread",
}


def measure(options: Options) -> Section:
    ours = our_program(options.program)
    groups = {
        label: [Series(ours, workload, threads) for threads in options.threads]
        for workload, label in INTERFACES.items()
    }
    all_series = [series for group in groups.values() for series in group]
    sample(all_series, options)

    return Section(
        title="Interfaces",
        caption="Median nanoseconds per message in pingpong. A request and its reply count as "
                "two messages. A plain thread is in addition to the runtime's threads.",
        header=["Interface", *(f"{n} thread{'s' if n > 1 else ''}" for n in options.threads)],
        rows=[
            [label, *(figure(series.median()) for series in group)]
            for label, group in groups.items()
        ],
        data=[series.as_json() for series in all_series],
    )
