"""Checks that the time to compile an actor grows about linearly with its message types."""

import os
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COUNTS = 10, 50, 100, 200

# Fifty types cost too little beside the headers to give a steady slope, so wider steps are judged.
FEW, SOME, MANY = 10, 100, 200

# Quadratic growth would make the later types cost 2.7 times as much as the earlier ones.
LARGEST_RATIO = 2.0
ATTEMPTS = 3


def program(count: int) -> str:
    """An actor with `count` types, half of them requests, and a use of each."""
    types, handlers, uses = [], [], []

    for i in range(count):
        if i % 2 == 0:
            types.append(f"struct m{i} {{ int value; }};")
            handlers.append(f"void operator()(m{i} m) {{ sum += m.value; }}")
            uses.append(f"actor.send(m{i}{{1}});")
        else:
            types.append(f"struct m{i} {{ using reply_type = int; }};")
            handlers.append(f"int operator()(m{i}) {{ return sum; }}")
            uses.append(f"actor.blocking_request(m{i}{{}});")

    names = ", ".join(f"m{i}" for i in range(count))
    return "\n".join([
        "#include <isolates/actors.hpp>",
        *types,
        f"struct wide {{ using messages = isolates::messages<{names}>; int sum = 0;",
        *handlers,
        "};",
        "int main() { isolates::runtime rt; auto actor = rt.spawn_actor<wide>();",
        *uses,
        "}",
    ])


def seconds_to_compile(count: int) -> float:
    """Processor time, which other work on the machine disturbs less than it does the clock."""
    command = [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++20", "-c", "wide.cpp"]
    command += [f"-I{headers}" for headers in ROOT.glob("*/include")]
    if boost := os.environ.get("Boost_ROOT"):
        command += ["-isystem", f"{boost}/include"]

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "wide.cpp").write_text(program(count))
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        subprocess.run(command, cwd=folder, check=True)
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def main() -> int:
    best = dict.fromkeys(COUNTS, float("inf"))

    for _ in range(ATTEMPTS):
        for count in best:
            best[count] = min(best[count], seconds_to_compile(count))
            print(f"{count:3} types: {best[count]:.1f} s")

        earlier = (best[SOME] - best[FEW]) / (SOME - FEW)
        later = (best[MANY] - best[SOME]) / (MANY - SOME)
        print(f"per type: {earlier * 1000:.0f} ms up to {SOME}, {later * 1000:.0f} ms beyond")
        if later <= LARGEST_RATIO * earlier:
            return 0

    print("Compile time grows faster than the number of message types.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
