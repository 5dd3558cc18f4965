"""Prints the line and branch coverage of the library's headers, for each module and part.

Usage: report.py BUILD, after the tests of the `coverage` preset have run there. What was missed is
written to BUILD/missed.txt. A line or a branch counts as covered if any instantiation has taken it.
A template that nothing instantiates counts as missed lines, but has no branches.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

NO_CODE = re.compile(r"^ *(//.*|[{}();]*)$", re.MULTILINE)
CONSTEXPR_FUNCTION = re.compile(
    r"^( *)(static )?constexpr [^;{]*\)[^;{]*\{(.*\}$|(\n.*)*?\n\1\}$)", re.MULTILINE)

# Where a condition begins and ends, and its outcome.
Branch = tuple[int, int, int, int, bool]


@dataclass
class Header:
    """Whether each line and each branch was taken."""

    lines: dict[int, bool] = field(default_factory=lambda: defaultdict(bool))
    branches: dict[Branch, bool] = field(default_factory=lambda: defaultdict(bool))


def export(profile: Path, program: Path, *options: str) -> str:
    command = ["llvm-cov-19", "export", f"-instr-profile={profile}", *options]
    command += ["-skip-functions", "-skip-expansions", str(program)]
    command += ["-sources", *map(str, ROOT.glob("*/include"))]
    # It warns of each function that this program leaves out and another one runs.
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)


def add_program(headers: dict[Path, Header], profile: Path, program: Path) -> None:
    for record in export(profile, program, "-format=lcov", "-skip-branches").splitlines():
        kind, _, rest = record.partition(":")
        if kind == "SF":
            lines = headers[Path(rest)].lines
        elif kind == "DA":
            line, count = map(int, rest.split(","))
            lines[line] |= count > 0

    for file in json.loads(export(profile, program))["data"][0]["files"]:
        branches = headers[Path(file["filename"])].branches
        for line, column, end_line, end_column, if_true, if_false, *_ in file["branches"]:
            branches[line, column, end_line, end_column, True] |= if_true > 0
            branches[line, column, end_line, end_column, False] |= if_false > 0


def drop_what_cannot_run(path: Path, header: Header) -> None:
    """Blank lines, comments, lone braces, and constexpr functions that only the compiler calls."""
    source = path.read_text()
    for found in [*NO_CODE.finditer(source), *CONSTEXPR_FUNCTION.finditer(source)]:
        first = source.count("\n", 0, found.start()) + 1
        lines = range(first, first + found[0].count("\n") + 1)
        if found.re is NO_CODE or not any(header.lines.get(line) for line in lines):
            for line in lines:
                header.lines.pop(line, None)


def measure(build: Path) -> dict[Path, Header]:
    profile = build / "merged.profdata"
    subprocess.run(["llvm-profdata-19", "merge", "-o", profile, build / "profiles"], check=True)

    # One at a time: given several, llvm-cov lets one's unused copy of a function hide another's.
    # The object of all headers adds the functions that no program has.
    headers: dict[Path, Header] = defaultdict(Header)
    for program in [*(build / "bin").iterdir(), *build.glob("test/**/all_headers.cpp.o")]:
        add_program(headers, profile, program)

    for path, header in headers.items():
        drop_what_cannot_run(path, header)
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
