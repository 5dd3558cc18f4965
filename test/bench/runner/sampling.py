"""Runs programs interleaved, so that a machine's changing load falls on all of them alike."""

import statistics
from dataclasses import dataclass, field

from . import targets
from .options import Options
from .process import Failure
from .programs import OUR_NAME, UNSUPPORTED_STATUS, Program, Result
from .report import figure, progress


@dataclass
class Series:
    """The runs of one program on one workload and thread count."""

    program: Program
    workload: str
    threads: int
    results: list[Result] = field(default_factory=list)
    unsupported: bool = False
    failure: str | None = None

    @property
    def target(self) -> targets.Target:
        return targets.ALL_WORKLOADS.get(self.workload, targets.Target())

    def median(self, key: str | None = None) -> float:
        """Of the given field of the results; by default, the one that the workload is judged by."""
        return statistics.median(float(result[key or self.target.field]) for result in self.results)

    def as_json(self) -> dict[str, object]:
        return {
            "program": self.program.name,
            "workload": self.workload,
            "threads": self.threads,
            "median": self.median() if self.results else None,
            "unit": self.target.unit,
            "unsupported": self.unsupported,
            "failure": self.failure,
            "results": self.results,
        }


def sample(all_series: list[Series], options: Options) -> None:
    """Runs each series in turn, `options.runs` times. A failure of our program is raised."""
    schedule = all_series * options.runs

    for step, series in enumerate(schedule, start=1):
        if series.unsupported or series.failure:
            continue

        label = f"{series.workload}, threads {series.threads}, {series.program.name}"
        progress(f"[{step}/{len(schedule)}] {label}: ", end="")

        outcome = "stopped"
        try:
            outcome = _run_once(series, options)
        finally:
            progress(outcome)


def _run_once(series: Series, options: Options) -> str:
    """Adds one run to the series, and describes the outcome."""
    target = series.target

    try:
        result = series.program.run(series.workload, series.threads, options.scale, options.timeout)
        if not isinstance(result.get(target.field), (int, float)):
            raise Failure(f"{series.program.name} {series.workload}: no {target.field} in {result}")
    except Failure as failure:
        if failure.status == UNSUPPORTED_STATUS:
            series.unsupported = True
            return "not supported"

        if series.program.name == OUR_NAME:
            raise

        series.failure = str(failure)
        return f"failed: {failure}"

    series.results.append(result)
    return f"{figure(result[target.field])} {target.unit}"
