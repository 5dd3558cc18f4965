"""Markdown for standard output, and progress for standard error."""

import sys
from dataclasses import dataclass, field


def progress(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


def figure(value: float) -> str:
    return f"{value:,.1f}" if abs(value) < 100 else f"{value:,.0f}"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x"


def verdict(met: bool) -> str:
    return "yes" if met else "**no**"


@dataclass
class Section:
    title: str
    caption: str
    header: list[str]
    rows: list[list[str]]

    # Every run's result, for --json.
    data: list[dict[str, object]]

    notes: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        blocks = [f"## {self.title}", self.caption, self._table()]
        if self.notes:
            blocks.append("\n".join(f"- {note}" for note in self.notes))
        return "\n\n".join(blocks) + "\n"

    def _table(self) -> str:
        """The first column is aligned left, and the others right."""
        widths = [max(3, *map(len, column)) for column in zip(self.header, *self.rows)]
        rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

        def line(cells: list[str]) -> str:
            padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
            return f"| {' | '.join(padded)} |"

        return "\n".join(map(line, [self.header, rule, *self.rows]))
