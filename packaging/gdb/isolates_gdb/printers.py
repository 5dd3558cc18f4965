"""Prints handles and ports as the isolate that they lead to."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from . import cxx
from .cells import Cell
from .cxx import Value, gdb


def describe_cell(address: int) -> str:
    cell = Cell(address)
    return f"{cell.label()} ({cell.state()})"


def describe_port(address: int) -> str:
    port = cxx.object_at(address, "port")
    status = cxx.enumerator(cxx.load(port["status_"]))
    if port["is_gateway"]:
        return f"{status} port to another process"
    owner = describe_cell(cxx.word(address + cxx.offset_of("port", "owner_")))
    return f"{status} {'mailbox' if port['is_mailbox'] else 'port'} of {owner}"


# For each class, the members that lead to its pointer, and what that points to.
HANDLES: dict[str, tuple[list[str], Callable[[int], str]]] = {
    "isolate": (["inside_"], describe_cell),
    "control_port": (["inside_"], describe_cell),
    "isolate_executor": (["cell_"], describe_cell),
    "basic_supervisor": (["cell_"], describe_cell),
    "managed_ref": (["cell_"], describe_cell),
    "actor_ref": (["inside_"], describe_port),
    "send_port": (["inside_"], describe_port),
    "raw_receive_port": (["inside_"], describe_port),
    "receive_port": (["port_", "port_"], describe_port),
}


class HandlePrinter:
    def __init__(self, name: str, handle: Value) -> None:
        self.members, self.describe = HANDLES[name]
        self.handle = handle

    def to_string(self) -> str:
        try:
            holder = functools.reduce(lambda value, name: value[name], self.members, self.handle)
            address = int(holder["px"])
            return self.describe(address) if address else "empty"
        except (gdb.error, OverflowError, UnicodeError) as failure:
            # A variable that has not been constructed yet, say.
            return f"<can't be read: {failure}>"


def register() -> None:
    printing: Any = importlib.import_module("gdb.printing")
    printers = printing.RegexpCollectionPrettyPrinter("isolates")
    for name in HANDLES:
        pattern = rf"^isolates::{name}(<.*>)?$"
        printers.add_printer(name, pattern, functools.partial(HandlePrinter, name))
    printing.register_pretty_printer(None, printers, replace=True)
