"""The section on the memory of entities, and on what a large store adds to that and to a start."""

import dataclasses

from .options import Options
from .programs import our_program
from .report import Section, figure, verdict
from .sampling import Series, sample
from .targets import MAX_BYTES_PER_IDLE_ENTITY, MAX_GROWTH_WITH_STORED_KEYS


def measure(options: Options) -> Section:
    in_memory = our_program(options.program.with_name("isolates-bench-entities"))
    stored = our_program(options.program.with_name("isolates-bench-stores"))
    idle = Series(in_memory, "entity_idle", 1)
    few, many = (Series(stored, f"stored_keys_{size}", 1) for size in ("few", "many"))

    # Sizes don't vary as times do, and filling the file takes long.
    sample([idle, few, many], dataclasses.replace(options, runs=1))

    def growth(title: str, key: str, unit: float) -> list[str]:
        most = MAX_GROWTH_WITH_STORED_KEYS * few.median(key)
        return [title, figure(many.median(key) / unit), figure(few.median(key) / unit),
                figure(most / unit), verdict(many.median(key) <= most)]

    idle_bytes = idle.median("bytes_per_actor")
    return Section(
        title="The memory of entities",
        caption=f"The last rows are for {many.median('keys'):,.0f} keys in SQLite. Their baseline "
                f"has only the {few.median('keys'):,.0f} that both read.",
        header=["What", "Measured", "Baseline", "At most", "Met"],
        rows=[
            ["An idle entity in memory, bytes", figure(idle_bytes), "",
             figure(MAX_BYTES_PER_IDLE_ENTITY), verdict(idle_bytes <= MAX_BYTES_PER_IDLE_ENTITY)],
            growth("Resident after the reads, MB", "resident_bytes", 1e6),
            ["Read from the file at the start, kB",
             *(figure(each.median("start_bytes") / 1e3) for each in (many, few)), "", ""],
            ["From the opening to the first reply, ms",
             *(figure(each.median("start_ms")) for each in (many, few)), "", ""],
        ],
        data=[each.as_json() for each in (idle, few, many)],
    )
