"""The section that compares the wire format with Boost's binary archive."""

from .options import Options
from .programs import our_program
from .report import Section, figure, times, verdict
from .sampling import Series, sample
from .targets import MIN_WIRE_SPEEDUP

# A label, and the message and Boost's format as workloads/wire.cpp names them.
CASES = [
    ("One record", "tiny", "boost"),
    ("One record, Boost keeping its archive", "tiny", "kept"),
    ("10,000 records", "records", "boost"),
    ("1 MB of doubles", "numbers", "boost"),
    ("1 MB of bytes", "bytes", "boost"),
]


def measure(options: Options) -> Section:
    program = our_program(options.program.with_name("isolates-bench-wire"))

    rows = [
        (label, direction, f"wire_{direction}_{message}", f"{rival}_{direction}_{message}")
        for label, message, rival in CASES
        for direction in ("encode", "decode")
    ]
    series = {workload: Series(program, workload, 1) for row in rows for workload in row[2:]}
    sample(list(series.values()), options)

    return Section(
        title="The wire format",
        caption=f"Median nanoseconds per message in {options.runs} runs, against Boost's binary "
                "archive. A record is an integer, a double and a string.",
        header=["Message", "Direction", "isolates", "Boost", "Speed-up", "Target", "Met"],
        rows=[
            [label, direction, *_judge(series[ours].median(), series[theirs].median())]
            for label, direction, ours, theirs in rows
        ],
        data=[each.as_json() for each in series.values()],
        notes=[
            "Both reuse the memory that they encode into. Boost writes no header or class "
            "information and checks nothing; isolates writes its version and the message's name, "
            "and checks every kind, range and limit.",
            "Doubles and bytes are one `memcpy` in both formats.",
        ],
    )


def _judge(ours: float, theirs: float) -> list[str]:
    speedup = theirs / ours
    return [
        figure(ours), figure(theirs), times(speedup),
        f"at least {MIN_WIRE_SPEEDUP:g}x", verdict(speedup >= MIN_WIRE_SPEEDUP),
    ]
