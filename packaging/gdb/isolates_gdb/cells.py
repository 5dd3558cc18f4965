"""Reads one isolate. It follows cell_reader.hpp and keep_alive_reasons.hpp, and has their words."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Optional

from . import cxx
from .cxx import DETAIL, Value

STRAND_OWNED = 1
STRAND_FLAGS = 7
MOST_EVENTS = 10_000

# By `resource::role`.
PHRASES = {
    "port": "an open port",
    "timer": "a timer",
    "sleep": "async_sleep",
    "receive": "waits in async_receive",
    "receiving_coroutine": "waits in async_receive",
    "request": "waits for a reply from {}",
    "send": "waits for room in {}",
    "join": "waits for the exit of {}",
    "coroutine": "a suspended coroutine",
}

# Resources that have their role for as long as a member is not zero.
SWITCHED_ROLES = [("local_port", "keeps_alive_", "port"), ("timer_state", "active_", "timer")]


def role_of(resource: int) -> tuple[str, int]:
    """What its `current_role` and `awaited` would return."""
    if (reply := cxx.dynamic_cast(resource, "reply_to_isolate")) is not None:
        return cxx.enumerator(reply["origin_"]["role"]), int(reply["origin_"]["id"])
    if (wait := cxx.dynamic_cast(resource, "listed_wait")) is not None:
        return cxx.enumerator(wait["role_"]), 0
    if (coroutine := cxx.dynamic_cast(resource, "coroutine")) is not None:
        return "coroutine" if cxx.pointer_in(coroutine["source_"]) else "other", 0
    for name, member, role in SWITCHED_ROLES:
        if (found := cxx.dynamic_cast(resource, name)) is not None:
            return role if found[member] else "other", 0
    return "sleep" if cxx.class_of(resource) == DETAIL + "sleep" else "other", 0


def counted(phrases: Counter[str]) -> list[str]:
    return [text if count == 1 else f"{text} ({count})" for text, count in phrases.items()]


class Cell:
    def __init__(self, address: int) -> None:
        self.address = address
        self.cell = cxx.object_at(address, "isolate_cell")
        self.id = int(self.cell["id_"])
        first = cxx.pointer_in(self.cell["features_"])
        self.features = list(cxx.chain(first, cxx.offset_of("feature", "next_")))

    def feature(self, name: str) -> Optional[Value]:
        found = (cxx.dynamic_cast(each, name) for each in self.features)
        return next((each for each in found if each is not None), None)

    def name(self) -> str:
        given = self.feature("isolate_name")
        return "" if given is None else cxx.text_of(given["text"])

    def label(self) -> str:
        return f'isolate {self.id} "{name}"' if (name := self.name()) else f"isolate {self.id}"

    def type(self) -> str:
        """An actor's class and its state, `link` and so on, or nothing."""
        name = cxx.class_of(self.address).removeprefix(DETAIL)
        if not name.startswith(("actor_cell<", "managed_cell<")):
            return "" if name == "isolate_cell" else name.removesuffix("_cell")

        machine = self.feature("current_state")
        state = 0 if machine is None else cxx.pointer_in(machine["shown_"])
        return cxx.first_argument(name) + (f" in {cxx.name_of(state)}" if state else "")

    def state(self) -> str:
        phase = cxx.enumerator(cxx.load(self.cell["phase_"]))
        status = cxx.enumerator(cxx.load(self.cell["view"]["status"]))
        if phase == "exited":
            return "exited"
        if phase != "live":
            return "restarting" if self.cell["awaits_restart_"] else "ending"
        if status == "in_turn":
            return "running"
        if self.cell["is_paused"]:
            return "paused"
        if cxx.pointer_in(self.cell["word_"]) & STRAND_OWNED:
            return "ready"
        return "waiting" if status == "has_work" else "idle"

    def events(self) -> Iterator[int]:
        """Those in its ordinary lane, and those that an actor holds back or has stashed."""
        queues = [self.cell["collected_"]]
        if (buffer := self.feature("mail_buffer")) is not None:
            queues += [buffer["waiting_"]["all_"], buffer["stashed_"]]

        newest = cxx.pointer_in(self.cell["word_"]) & ~STRAND_FLAGS
        for first in [newest, *map(cxx.pointer_in, queues)]:
            yield from cxx.chain(first, cxx.offset_of("event", "next"))

    def mail(self) -> str:
        """How many messages wait."""
        events = list(itertools.islice(self.events(), MOST_EVENTS + 1))
        count = sum(cxx.dynamic_cast(each, "envelope") is not None for each in events)
        return f"{count}+" if len(events) > MOST_EVENTS else str(count)

    def held_by(self, label: Callable[[int], str]) -> list[str]:
        """What it waits for, or else what keeps it alive. `label` names an isolate."""
        phrases: Counter[str] = Counter()
        if self.cell["awaits_restart_"]:
            phrases["waits for its restart"] = 1
        if (own := self.feature("async_state")) is not None:
            for role, awaited in map(role_of, cxx.elements(own["resources"], "resource")):
                if role in PHRASES:
                    phrases[PHRASES[role].format(label(awaited))] += 1

        # Whatever waits is inside a coroutine, so that goes without saying.
        if len(phrases) > 1:
            del phrases[PHRASES["coroutine"]]
        return counted(phrases) or self.other_reasons()

    def other_reasons(self) -> list[str]:
        if self.feature("supervisor_base") is not None:
            return ["its children, or a handle to it"]
        if cxx.dynamic_cast(self.address, "mailbox") is not None:
            return ["waits for a message"] if self.state() == "idle" else []
        work = int(self.cell["inside_work_"]) + int(cxx.load(self.cell["outside_work_"]))
        return ["pending Asio work"] if work % 2**32 else []
