"""The section on the speed of the test kit."""

from .options import Options
from .programs import our_program
from .report import Section, figure, verdict
from .sampling import Series, sample
from .targets import MAX_MS_PER_SIMULATED_DAY, MIN_SCHEDULES_PER_SECOND


def measure(options: Options) -> Section:
    ours = our_program(options.program)
    schedules, day = Series(ours, "schedules", 1), Series(ours, "simulated_day", 1)
    sample([schedules, day], options)

    per_second = 1e9 / schedules.median()
    milliseconds = day.median() / 1e6

    return Section(
        title="The test kit",
        caption=f"Medians of {options.runs} runs at scale {options.scale:g}, on one thread.",
        header=["Workload", "Result", "Target", "Met"],
        rows=[
            ["Schedules a second, of 5 actors and 20 messages", figure(per_second),
             f"at least {MIN_SCHEDULES_PER_SECOND:,}",
             verdict(per_second >= MIN_SCHEDULES_PER_SECOND)],
            ["A simulated day of one-second ticks", f"{figure(milliseconds)} ms",
             f"at most {MAX_MS_PER_SIMULATED_DAY} ms",
             verdict(milliseconds <= MAX_MS_PER_SIMULATED_DAY)],
        ],
        data=[schedules.as_json(), day.as_json()],
    )
