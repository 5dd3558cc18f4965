"""Finds a program's runtimes, and their isolates.

The library keeps no list of runtimes, and one need have no thread. But each holds the address of
`library_mark`, which a search of the program's memory finds.
"""

import re
from collections.abc import Iterator

from . import cxx
from .cells import Cell
from .cxx import Value, gdb

# Beyond this, a mapping is a reservation such as a sanitizer's, and would take hours to search.
LARGEST_REGION = 64 << 30
CHUNK = 4 << 20

CORE_SECTION = re.compile(r"0x(\w+)->0x(\w+) at \w+: load\w* ALLOC LOAD (?!READONLY)")
MAPPING = re.compile(r"^\s*0x(\w+)\s+0x(\w+)\s+\w+\s+\w+\s+rw.p", re.MULTILINE)


def writable_regions() -> list[range]:
    found = CORE_SECTION.findall(gdb.execute("maintenance info sections", to_string=True))
    found = found or MAPPING.findall(gdb.execute("info proc mappings", to_string=True))
    regions = [range(int(start, 16), int(end, 16)) for start, end in found]
    return [each for each in regions if len(each) <= LARGEST_REGION]


def occurrences(pattern: bytes) -> Iterator[int]:
    for region in writable_regions():
        for start in region[::CHUNK]:
            try:
                size = min(CHUNK, region.stop - start)
                data = bytes(gdb.selected_inferior().read_memory(start, size))
            except gdb.MemoryError:
                continue
            yield from (start + each.start() for each in re.finditer(re.escape(pattern), data))


def is_open_runtime(candidate: Value) -> bool:
    """The mark's address is also left on stacks, and in runtimes that have been destroyed."""
    try:
        scheduler = int(candidate["schedules"])
        if scheduler == 0 or scheduler != int(candidate["live"]["main_"]):
            return False
        shards = cxx.word(int(candidate["live"]["shards_"].address), 1)
        return 0 < shards < 1 << 20 and not cxx.load(candidate["is_closed_"])
    except gdb.MemoryError:
        return False


def find_runtimes() -> list[Value]:
    mark = int(gdb.parse_and_eval(f"(long) &'{cxx.DETAIL}library_mark'"))
    is_little = "little" in gdb.execute("show endian", to_string=True)
    pattern = mark.to_bytes(cxx.word_size(), "little" if is_little else "big")

    offset = cxx.offset_of("runtime_state", "library_")
    candidates = (cxx.object_at(at - offset, "runtime_state") for at in occurrences(pattern))
    return list(filter(is_open_runtime, candidates))


def cells_of(runtime: Value) -> Iterator[Cell]:
    span = int(runtime["live"]["shards_"].address)
    shards = cxx.object_at(cxx.word(span), "registry_shard").address
    for index in range(cxx.word(span, 1)):
        for entry in cxx.elements(shards[index]["live"], "registry_entry"):
            yield Cell(entry)  # It is the cell's first base.


def threads_by_cell() -> dict[int, int]:
    """gdb's number of the thread that is inside each running isolate."""
    selected, frame = gdb.selected_thread(), gdb.selected_frame()
    threads = {}
    try:
        for thread in gdb.selected_inferior().threads():
            thread.switch()
            threads[int(gdb.parse_and_eval(f"'{cxx.DETAIL}current_cell'"))] = int(thread.num)
    except gdb.error:  # It can't find thread-local variables without libthread_db.
        pass
    finally:
        selected.switch()
        frame.select()
    return threads
