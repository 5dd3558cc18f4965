"""The section that compares our compile times with those of bare Asio and of CAF."""

import shlex
import statistics
import tempfile
import time
from pathlib import Path

from . import paths, process
from .options import Options
from .process import Command
from .report import Section, progress, times, verdict
from .targets import MAX_COMPILE_TIME_RATIO

LEVELS = ["-O0", "-O2"]

HELLO = paths.ROOT / "test" / "package" / "consumer" / "counter.cpp"
ACTOR = paths.BENCH / "compile" / "actor.cpp"
NODE = paths.BENCH / "compile" / "cluster_node.cpp"

# What the CMake option ISOLATES_SEPARATE_COMPILATION defines.
SEPARATE = [
    "-DISOLATES_SEPARATE_COMPILATION",
    "-DISOLATES_SEPARATE_TRANSPORT",
    "-DBOOST_ASIO_SEPARATE_COMPILATION",
]

# A program, its baseline, and the most that the ratio of their times should be.
COMPARISONS = [
    ("hello, header-only", "bare Asio", MAX_COMPILE_TIME_RATIO),
    ("hello, separate", "hello on CAF", 1.0),
    ("actor, separate", "actor on CAF", 1.0),
    ("cluster node, separate", "cluster node, header-only", 1 / 3),
]


def measure(options: Options) -> Section:
    includes = [f"-I{path}" for path in sorted(paths.ROOT.glob("*/include"))]
    caf = ["-w", *shlex.split(options.caf_flags)]
    inputs: dict[str, Command] = {
        "hello, header-only": [*includes, HELLO],
        "hello, separate": [*includes, *SEPARATE, HELLO],
        "actor, separate": [*includes, *SEPARATE, ACTOR],
        "cluster node, header-only": [*includes, NODE],
        "cluster node, separate": [*includes, *SEPARATE, NODE],
        "bare Asio": [paths.BENCH / "compile" / "bare_asio.cpp"],
        "hello on CAF": [*caf, paths.BENCH / "peers" / "compile_hello_caf.cpp"],
        "actor on CAF": [*caf, paths.BENCH / "peers" / "compile_actor_caf.cpp"],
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
        caption="Median seconds to compile one file to an object file. Bare Asio is one coroutine "
                "with a timer. The rows for separate compilation and for CAF leave out the "
                f"library, which is compiled once. Compiler: {version}.",
        header=["Program", "Level", "Seconds", "Baseline", "Seconds", "Ratio", "Target", "Met"],
        rows=[
            _judge(program, baseline, most, level, seconds)
            for program, baseline, most in COMPARISONS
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


def _judge(
    program: str, baseline: str, most: float, level: str,
    seconds: dict[tuple[str, str], list[float]],
) -> list[str]:
    ours = statistics.median(seconds[level, program])
    theirs = statistics.median(seconds[level, baseline])

    return [
        program, level, f"{ours:.2f}", baseline, f"{theirs:.2f}", times(ours / theirs),
        f"at most {times(most)}", verdict(ours / theirs <= most),
    ]
