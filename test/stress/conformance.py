"""Runs every conformance scenario 100 times in a row, on 1 and on 2 threads."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "conformance"
PROGRAM = Path(os.environ["ISOLATES_BIN"]) / "isolates-conformance"
TIMES = 100

# The scenarios mostly sleep, so more of them than there are processors can run at once.
AT_ONCE = 8


def failure_of(case: tuple[str, int]) -> str | None:
    """Returns what went wrong, or None."""
    name, threads = case
    command = [str(PROGRAM), name, str(threads), str(TIMES)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    expected = (FOLDER / "expected" / f"{name}.txt").read_text()
    if result.returncode == 0 and result.stdout == expected:
        return None
    return f"{name}, threads: {threads}\n{result.stdout}{result.stderr}"


def main() -> int:
    names = subprocess.check_output([PROGRAM, "--list"], text=True).split()
    cases = [(name, threads) for name in names for threads in (1, 2)]

    with ThreadPoolExecutor(AT_ONCE) as pool:
        failures = [failure for failure in pool.map(failure_of, cases) if failure]

    for failure in failures:
        print("FAILED:", failure)
    print(f"{len(cases) - len(failures)} of {len(cases)} cases gave their trace {TIMES} times")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
