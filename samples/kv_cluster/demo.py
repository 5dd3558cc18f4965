#!/usr/bin/env python3
"""Runs a NATS server and three nodes of the key-value service on loopback, and kills one.

Usage: demo.py PATH_OF_KV_CLUSTER. The exit status is 1 unless the service goes on.
"""

import contextlib
import http.client
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time

KEYS = [f"key-{number}" for number in range(30)]


class Process:
    """A program whose output is read line by line. `running` kills it when it ends."""

    def __init__(self, running: contextlib.ExitStack, *command: str) -> None:
        self.child = running.enter_context(subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
        running.callback(self.child.kill)
        self.lines: list[str] = []

    def await_line(self, text: str) -> str:
        """Returns what follows `text` in the first line that has it."""
        assert self.child.stdout
        while not (found := [line for line in self.lines if text in line]):
            self.lines.append(self.child.stdout.readline())
            if not self.lines[-1]:
                sys.exit(f"{self.child.args!r} ended before it said {text!r}:\n"
                         + "".join(self.lines))
        return found[0].partition(text)[2].strip()


def request(node: Process, method: str, key: str, value: str | None = None) -> tuple[int, str]:
    address = node.await_line("listening on http://")
    with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
        connection.request(method, f"/keys/{key}", value)
        response = connection.getresponse()
        return response.status, response.read().decode()


def write_all(node: Process) -> int:
    """Returns how many keys were stored."""
    return sum(request(node, "PUT", key, key.upper())[0] in (201, 204) for key in KEYS)


def read_all(node: Process) -> int:
    """Returns how many keys have their value."""
    return sum(request(node, "GET", key) == (200, key.upper()) for key in KEYS)


def show(text: str, holds: bool = True) -> None:
    print(text, flush=True)
    if not holds:
        sys.exit("That should not have happened.")


def demonstrate(running: contextlib.ExitStack, program: str) -> None:
    # Debian's is in a folder that only root has in its path.
    nats_server = shutil.which("nats-server") or "/usr/sbin/nats-server"
    broker = Process(running, nats_server, "--addr", "127.0.0.1", "--port", "-1")
    url = "nats://" + broker.await_line("Listening for client connections on ")
    show(f"NATS is at {url}.")

    os.environ["KV_KEY"] = secrets.token_hex(32)
    nodes = {name: Process(running, program, name, url) for name in ("red", "green", "blue")}
    for name, node in nodes.items():
        for other in nodes:
            node.await_line(f"{other} has joined")
        show(f"Node {name} is at http://{node.await_line('listening on http://')}.")
    red, green, blue = nodes.values()

    stored, found = write_all(red), read_all(green)
    show(f"\nWrote {stored} keys through red, and read {found} through green.", found == len(KEYS))

    show("\nKilling blue.")
    blue.child.kill()
    killed = time.monotonic()
    red.await_line("blue is lost")
    green.await_line("blue is lost")
    show(f"Red and green have noticed, after {time.monotonic() - killed:.1f} s.")

    found = read_all(green)
    show(f"{found} keys are where they were. The other {len(KEYS) - found} died with blue.",
         0 < found < len(KEYS))
    stored, found = write_all(green), read_all(red)
    show(f"Wrote {stored} keys through green, and read {found} through red.", found == len(KEYS))

    show("\nStopping green, and then red.")
    green.child.terminate()
    red.await_line("green has left")
    red.child.terminate()
    show("Both have left.", green.child.wait() == 0 and red.child.wait() == 0)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)

    # Whatever ends this script must end its processes too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("no result after two minutes"))
    signal.alarm(120)

    with contextlib.ExitStack() as running:
        demonstrate(running, sys.argv[1])


if __name__ == "__main__":
    main()
