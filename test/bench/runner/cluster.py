"""The section that compares a cluster with the bare NATS client, on the same server."""

from .options import Options
from .programs import our_program
from .report import Section, figure, times, verdict
from .sampling import Series, sample
from .targets import MAX_ROUND_TRIP_OVER_BARE_NATS, MIN_SPEEDUP_OVER_BARE_NATS

THREADS = 2


def measure(options: Options) -> Section:
    program = our_program(options.program.with_name("isolates-bench-cluster"))
    series = [
        Series(program, f"{client}_{workload}", THREADS)
        for workload in ("stream", "request")
        for client in ("cluster", "nats")
    ]
    sample(series, options)

    stream, bare_stream, request, bare_request = (each.median() for each in series)
    speedup = bare_stream / stream
    slowdown = request / bare_request

    return Section(
        title="Clusters",
        caption=f"Median nanoseconds per message in {options.runs} runs, between two processes "
                "through one nats-server on loopback.",
        header=["Workload", "isolates", "Bare C client", "Ratio", "Target", "Met"],
        rows=[
            ["Small messages, one way", figure(stream), figure(bare_stream),
             f"{times(speedup)} the rate", f"at least {MIN_SPEEDUP_OVER_BARE_NATS:g}x",
             verdict(speedup >= MIN_SPEEDUP_OVER_BARE_NATS)],
            ["A request's round trip", figure(request), figure(bare_request),
             f"{times(slowdown)} the time", f"at most {MAX_ROUND_TRIP_OVER_BARE_NATS:g}x",
             verdict(slowdown <= MAX_ROUND_TRIP_OVER_BARE_NATS)],
        ],
        data=[each.as_json() for each in series],
        notes=[
            "isolates sends through a cluster's `named_port`, encodes each message, and runs TLS "
            "from end to end. The bare client sends a struct's bytes in the clear.",
            "The bare client buffers the one-way messages, and sends each request and reply at "
            "once (`natsOptions_SetSendAsap`).",
        ],
    )
