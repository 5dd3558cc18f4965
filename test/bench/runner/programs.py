"""A benchmark program, and the protocol of bench.hpp."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

from . import process
from .process import Command, Failure

OUR_NAME = "isolates"
UNSUPPORTED_STATUS = 3

Result = dict[str, Any]


@dataclass(frozen=True)
class Program:
    name: str

    # Given the thread count, the command up to WORKLOAD.
    launcher: Callable[[int], Command]

    def run(self, workload: str, threads: int, scale: float, timeout: float) -> Result:
        # Erlang can't parse an exponent without a decimal point.
        command = [*self.launcher(threads), workload, str(threads), f"{scale:.9f}"]

        # The Dart VM sizes its own thread pool.
        cpu_count = threads if self.name == "dart" else None

        output = process.run(command, timeout, cpu_count)
        try:
            return dict(json.loads(output.splitlines()[-1]))
        except (IndexError, TypeError, ValueError):
            raise Failure(f"{self.name} {workload}: expected JSON, got {output!r}") from None


def executable(name: str, path: Path) -> Program:
    return Program(name, lambda _: [path.absolute()])


def our_program(path: Path) -> Program:
    if not path.is_file():
        raise Failure(f"{path} does not exist; ./dev build makes isolates-bench")
    return executable(OUR_NAME, path)
