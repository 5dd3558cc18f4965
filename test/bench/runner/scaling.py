"""The section on how CPU-bound isolates scale from one thread to two."""

from . import process
from .options import Options
from .programs import our_program
from .report import Section, times, verdict
from .sampling import Series, sample
from .targets import MIN_SPEEDUP_ON_TWO_THREADS


def measure(options: Options) -> Section:
    ours = our_program(options.program)
    one, two = Series(ours, "cpu", 1), Series(ours, "cpu", 2)
    sample([one, two], options)

    on_one, on_two = one.median("seconds"), two.median("seconds")
    speedup = on_one / on_two if on_two > 0 else 0.0
    has_two_cpus = len(process.usable_cpus()) >= 2

    return Section(
        title="CPU-bound scaling",
        caption="Median seconds for a fixed amount of arithmetic, divided among several isolates.",
        header=["Workload", "1 thread", "2 threads", "Speed-up", "Target", "Met"],
        rows=[[
            "cpu", f"{on_one:.3f}", f"{on_two:.3f}", times(speedup),
            f"{MIN_SPEEDUP_ON_TWO_THREADS:g}x",
            verdict(speedup >= MIN_SPEEDUP_ON_TWO_THREADS) if has_two_cpus else "unknown",
        ]],
        data=[one.as_json(), two.as_json()],
        notes=[] if has_two_cpus else ["Only one CPU is available."],
    )
