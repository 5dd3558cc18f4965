"""Runs a child process with a time limit."""

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path
from typing import Sequence

Command = Sequence[str | Path]


class Failure(Exception):
    """A command could not start, took too long or failed."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def compiler() -> list[str]:
    """The C++ compiler and its flags, from CXX and CXXFLAGS."""
    return shlex.split(os.environ.get("CXX") or "c++") + shlex.split(os.environ.get("CXXFLAGS", ""))


def usable_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def run(command: Command, timeout: float, cpu_count: int | None = None) -> str:
    """Returns the command's standard output. With `cpu_count`, it gets only that many CPUs."""
    shown = shlex.join(map(str, command))

    def restrict_cpus() -> None:
        os.sched_setaffinity(0, usable_cpus()[:cpu_count])

    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
            preexec_fn=restrict_cpus if cpu_count else None,
        )
    except OSError as error:
        raise Failure(f"{shown}: {error.strerror}") from error

    with child:
        try:
            output, errors = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise Failure(f"{shown}: no result after {timeout:g} s") from None
        finally:
            # The whole group, so that nothing behind a wrapper script disturbs later runs.
            if child.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)

    status = child.wait()
    if status != 0:
        ending = f"exit status {status}" if status > 0 else f"signal {-status}"
        raise Failure(f"{shown}: {ending}\n{errors or output}".rstrip(), status)
    return output
