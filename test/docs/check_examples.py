"""Checks that each C++ block of the manual is quoted from a program that the build compiles."""

import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def without_indentation(lines: list[str]) -> str:
    """Joins the lines so that one result is part of another only if whole lines match."""
    return "\n" + "".join(line.strip() + "\n" for line in lines)


def lines_of(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def cpp_blocks(page: Path) -> Iterator[tuple[int, list[str]]]:
    """Yields the line number and the lines of each block. An unclosed one runs to the end."""
    lines = [line.strip() for line in lines_of(page)] + ["```"]
    for start, line in enumerate(lines, start=1):
        if line in ("```cpp", "```c++"):
            yield start, lines[start:lines.index("```", start)]


def main() -> int:
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    sources = [*ROOT.glob("docs/examples/*.cpp"), *ROOT.glob("samples/**/*.cpp")]
    programs = [without_indentation(lines_of(source)) for source in sources]

    blocks = [(page, number, lines) for page in pages for number, lines in cpp_blocks(page)]
    found = 0
    for page, number, lines in blocks:
        quoted = without_indentation(lines)
        if any(quoted in program for program in programs):
            found += 1
        else:
            print(f"{page.relative_to(ROOT)}:{number}: "
                  "this block is in no file of docs/examples/ or samples/")

    print(f"{found} of {len(blocks)} blocks found")
    return 0 if blocks and found == len(blocks) else 1


if __name__ == "__main__":
    sys.exit(main())
