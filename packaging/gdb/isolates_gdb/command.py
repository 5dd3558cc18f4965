"""The command `info isolates`."""

from . import cxx, runtimes
from .cells import Cell
from .cxx import gdb

HEADINGS = ["Id", "Name", "Class", "State", "Mail", "Why"]


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)


def matches(cell: Cell, search: str) -> bool:
    if search.removeprefix("#").isdecimal():
        return int(search.removeprefix("#")) == cell.id
    return not search or any(search.casefold() in text.casefold()
                             for text in [cell.name(), cell.type(), cell.state()])


def listing(search: str) -> str:
    found = {int(each.address): sorted(runtimes.cells_of(each), key=lambda cell: cell.id)
             for each in runtimes.find_runtimes()}
    by_id = {cell.id: cell for cells in found.values() for cell in cells}
    threads = runtimes.threads_by_cell()

    def label(awaited: int) -> str:
        return by_id[awaited].label() if awaited in by_id else f"isolate {awaited}"

    def row(cell: Cell) -> list[str]:
        try:
            running = [f"runs on thread {threads[cell.address]}"] if cell.address in threads else []
            why = "; ".join(running + cell.held_by(label))
            return [str(cell.id), cell.name(), cell.type(), cell.state(), cell.mail(), why]
        except gdb.error as failure:  # It may have been stopped in the middle of a change.
            return [str(cell.id), "", "", "", "", f"can't be read: {failure}"]

    parts = []
    for address, cells in found.items():
        rows = [row(cell) for cell in cells if matches(cell, search)]
        parts.append(f"Runtime at {address:#x}, isolates: {len(cells)}\n"
                     + (table([HEADINGS, *rows]) if rows else ""))
    return "\n".join(parts) or "No runtime exists.\n"


class InfoIsolates(gdb.Command):  # type: ignore[misc]
    """List the isolates of each runtime, and what each waits for.
Usage: info isolates [ID | TEXT]
TEXT is a part of a name, a class or a state."""

    def invoke(self, argument: str, _from_terminal: bool) -> None:
        self.dont_repeat()
        if gdb.selected_thread() is None:
            raise gdb.GdbError("There is no process and no core file.")
        try:
            cxx.detail_type("runtime_state")["library_"]
        except (gdb.error, KeyError):
            raise gdb.GdbError("The program has no debug information on isolates. "
                               "Compile it, and the library, with -g.") from None
        gdb.write(listing(argument.strip()))


def register() -> None:
    InfoIsolates("info isolates", gdb.COMMAND_STATUS)
