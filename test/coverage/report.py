"""Prints the line and branch coverage of the library's headers, for each module and part.

Usage: report.py BUILD, after the tests of the `coverage` preset have run there. What was missed is
written to BUILD/missed.txt. A line or a branch counts as covered if any instantiation has taken it.
A template that nothing instantiates has no code, and is not counted.
"""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Where a condition begins and ends, and its outcome.
Branch = tuple[int, int, int, int, bool]


@dataclass
class Header:
    """Whether each line and each branch was taken."""

    lines: dict[int, bool] = field(default_factory=dict)
    branches: dict[Branch, bool] = field(default_factory=lambda: defaultdict(bool))


def export(build: Path, *options: str) -> str:
    # The object of all headers adds the functions that no program has.
    objects = [*(build / "bin").iterdir(), *build.glob("test/**/all_headers.cpp.o")]
    command = ["llvm-cov-19", "export", f"-instr-profile={build}/merged.profdata", *options]
    command += ["-skip-functions", "-skip-expansions", *(f"-object={each}" for each in objects)]
    command += ["-sources", *map(str, ROOT.glob("*/include"))]
    return subprocess.check_output(command, text=True)


def measure(build: Path) -> dict[Path, Header]:
    merge = ["llvm-profdata-19", "merge", "-o", f"{build}/merged.profdata", f"{build}/profiles"]
    subprocess.run(merge, check=True)
    headers: dict[Path, Header] = defaultdict(Header)

    for record in export(build, "-format=lcov", "-skip-branches").splitlines():
        kind, _, rest = record.partition(":")
        if kind == "SF":
            lines = headers[Path(rest)].lines
        elif kind == "DA":
            line, count = map(int, rest.split(","))
            lines[line] = count > 0

    for file in json.loads(export(build))["data"][0]["files"]:
        branches = headers[Path(file["filename"])].branches
        for line, column, end_line, end_column, if_true, if_false, *_ in file["branches"]:
            branches[line, column, end_line, end_column, True] |= if_true > 0
            branches[line, column, end_line, end_column, False] |= if_false > 0
    return headers


def share(outcomes: Iterable[bool]) -> str:
    taken = list(outcomes)
    return f"{sum(taken) / len(taken):6.1%} of {len(taken):5}" if taken else ""


def print_table(headers: dict[Path, Header]) -> None:
    rows: dict[str, list[Header]] = defaultdict(list)
    for path, header in headers.items():
        module, _include, _isolates, _module, *inside = path.relative_to(ROOT).parts
        rows[module].append(header)
        rows["whole library"].append(header)
        if len(inside) > 1:
            rows[f"{module}/{inside[0]}"].append(header)

    print(f"{'':24}{'lines':>15}{'branches':>19}")
    for name, members in sorted(rows.items()):
        lines = share(taken for each in members for taken in each.lines.values())
        branches = share(taken for each in members for taken in each.branches.values())
        print(f"{name:24}{lines:>15}{branches:>19}")


def missed(path: Path, header: Header) -> list[str]:
    source = path.read_text().splitlines()
    notes = {line: "never run" for line, taken in header.lines.items() if not taken}
    for (line, column, *_, outcome), taken in header.branches.items():
        if not taken:
            notes.setdefault(line, f"column {column} never {str(outcome).lower()}")
    return [f"{path.relative_to(ROOT)}:{line}: {note}: {source[line - 1].strip()}\n"
            for line, note in sorted(notes.items())]


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    headers = measure(build)
    print_table(headers)
    with open(build / "missed.txt", "w") as out:
        for path, header in sorted(headers.items()):
            out.writelines(missed(path, header))
    print(f"What was missed is in {out.name}")


if __name__ == "__main__":
    main()
