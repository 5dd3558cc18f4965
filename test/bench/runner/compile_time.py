"""The section that compares our example's compile time with a bare Asio program's."""

import statistics
import tempfile
import time
from pathlib import Path

from . import paths, process
from .options import Options
from .process import Command
from .report import Section, progress, times, verdict
from .targets import MAX_COMPILE_TIME_RATIO

SOURCES = paths.BENCH / "compile"
LEVELS = ["-O0", "-O2"]

EXAMPLE_SOURCE = paths.ROOT / "test" / "package" / "consumer" / "counter.cpp"
MODES: dict[str, Command] = {
    "header-only": [],
    "separate": ["-DISOLATES_SEPARATE_COMPILATION"],
    "separate, with Asio": ["-DISOLATES_SEPARATE_COMPILATION", "-DBOOST_ASIO_SEPARATE_COMPILATION"],
}
BASELINES: dict[str, Command] = {
    "`<boost/asio.hpp>`": ["-DWHOLE_ASIO", SOURCES / "bare_asio.cpp"],
    "minimal includes": [SOURCES / "bare_asio.cpp"],
}


def measure(options: Options) -> Section:
    includes = [f"-I{path}" for path in sorted(paths.ROOT.glob("*/include"))]
    inputs: dict[str, Command] = {
        **{mode: [*includes, *flags, EXAMPLE_SOURCE] for mode, flags in MODES.items()},
        **BASELINES,
    }

    seconds: dict[tuple[str, str], list[float]] = {
        (level, name): [] for level in LEVELS for name in inputs
    }
    schedule = list(seconds) * options.runs

    for step, (level, name) in enumerate(schedule, start=1):
        progress(f"[{step}/{len(schedule)}] compiling at {level}: {name}")
        seconds[level, name].append(_time_compiler([level, *inputs[name]], options.timeout))

    version = process.run([*process.compiler(), "--version"], options.timeout).splitlines()[0]

    return Section(
        title="Compile time",
        caption="Median seconds to compile the introductory example, and a bare Asio coroutine "
                "with a timer, to an object file. Bare Asio is header-only, and the separate rows "
                f"leave out the library's own file, which is compiled once. Compiler: {version}.",
        header=[
            "Library", "Bare Asio with", "Level", "Example", "Bare Asio", "Ratio", "Target", "Met",
        ],
        rows=[
            [mode, baseline, level, *_judge(seconds[level, mode], seconds[level, baseline])]
            for mode in MODES
            for baseline in BASELINES
            for level in LEVELS
        ],
        data=[
            {"program": name, "level": level, "seconds": runs}
            for (level, name), runs in seconds.items()
        ],
    )


def _time_compiler(arguments: Command, timeout: float) -> float:
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory) / "program.o"
        flags = ["-std=c++20", "-pthread", "-c"]

        began = time.perf_counter()
        process.run([*process.compiler(), *flags, *arguments, "-o", output], timeout)
        return time.perf_counter() - began


def _judge(example_runs: list[float], baseline_runs: list[float]) -> list[str]:
    example = statistics.median(example_runs)
    baseline = statistics.median(baseline_runs)
    ratio = example / baseline

    return [
        f"{example:.2f}", f"{baseline:.2f}", times(ratio),
        f"at most {MAX_COMPILE_TIME_RATIO:g}x", verdict(ratio <= MAX_COMPILE_TIME_RATIO),
    ]
