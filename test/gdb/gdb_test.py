"""Runs gdb on the program that DEBUGGEE names, and then on a core file of it."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "packaging/gdb/isolates.py"

# Each name's class, state, mail and reason. Ids are written as N.
ISOLATES = {
    "lonely": ["clerk", "running", "0", "runs on thread N"],
    "inside": ["", "running", "0", "runs on thread N; an open port (2)"],
    "boss": ["", "idle", "0", "its children, or a handle to it"],
    "on leave": ["clerk", "paused", "2", ""],
    "door": ["door in door::shut", "idle", "0", "waits for a message"],
    "asker": ["", "idle", "0", 'waits for a reply from isolate N "on leave"'],
    "sleeper": ["", "idle", "0", "async_sleep"],
    "joiner": ["", "idle", "0", 'waits for the exit of isolate N "sleeper"'],
    "timers": ["", "idle", "0", "a timer (2)"],
    "Empfänger\\n": ["", "idle", "0", "an open port; waits in async_receive"],
}

IN_ISOLATE = {
    "received": 'open port of isolate N "inside" (running)',
    "raw": 'open port of isolate N "inside" (running)',
    "executor": 'isolate N "inside" (running)',
}

IN_MAIN = {
    "handle": 'isolate N "on leave" (paused)',
    "boss": 'isolate N "boss" (idle)',
    "paused": 'open mailbox of isolate N "on leave" (paused)',
    "port": 'open mailbox of isolate N "on leave" (paused)',
    "departed": 'closed mailbox of isolate N "departed" (exited)',
    "unset": "empty",
}

SELECT_MAIN = ("python [each for each in gdb.selected_inferior().threads()"
               " if each.ptid[0] == each.ptid[1]][0].switch()")

QUESTIONS = [
    "up", "info isolates", "info isolates EMPFÄ", *(f"output {name}" for name in IN_ISOLATE),
    SELECT_MAIN, "frame function main", *(f"output {name}" for name in IN_MAIN),
    "output *(isolates::isolate*) &rt",
]


def ask_gdb(files: list[str], commands: list[str]) -> dict[str, str]:
    """Gives what each command has printed."""
    arguments = ["gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", "-x", str(SCRIPT)]
    for each in commands:
        arguments += ["-ex", r"echo \n@@@\n", "-ex", each]
    printed = subprocess.run(
        [*arguments, *files], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8",
        env={**os.environ, "LC_ALL": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}, check=False).stdout
    return dict(zip(commands, printed.split("\n@@@\n")[1:]))


def without_ids(text: str) -> str:
    return re.sub(r"(isolate|thread) \d+", r"\1 N", text).strip()


def rows_in(listing: str) -> dict[str, list[str]]:
    rows = {}
    for runtime in listing.split("\n\n"):
        _, *table = runtime.splitlines()
        for line in table[1:]:
            starts = [heading.start() for heading in re.finditer(r"\w+", table[0])]
            _, name, *rest = (line[a:b] for a, b in zip(starts, [*starts[1:], len(line)]))
            rows[name.strip()] = list(map(without_ids, rest))
    return rows


class Gdb(unittest.TestCase):
    maxDiff = None

    def check(self, answers: dict[str, str]) -> None:
        listing = answers["info isolates"]
        self.assertEqual(rows_in(listing), ISOLATES, listing)
        self.assertEqual(listing.count("Runtime at"), 2)
        self.assertEqual(list(rows_in(answers["info isolates EMPFÄ"])), ["Empfänger\\n"])

        handles = IN_ISOLATE | IN_MAIN
        printed = {name: without_ids(answers[f"output {name}"]) for name in handles}
        self.assertEqual(printed, handles)
        self.assertNotIn("Python", "".join(answers.values()))

    def test_a_process_and_its_core_file(self) -> None:
        program = os.environ["DEBUGGEE"]
        core = self.enterContext(tempfile.TemporaryDirectory()) + "/core"

        with self.subTest("the process"):
            self.check(ask_gdb([program], ["break stop_here", "run", f"gcore {core}", *QUESTIONS]))
        with self.subTest("the core file"):
            self.check(ask_gdb([program, core], QUESTIONS))

    def test_it_says_why_it_has_nothing_to_list(self) -> None:
        answers = ask_gdb(["true"], ["info isolates", "starti", "info isolates all"])
        self.assertIn("no process and no core file", answers["info isolates"])
        self.assertIn("with -g", answers["info isolates all"])


if __name__ == "__main__":
    unittest.main()
