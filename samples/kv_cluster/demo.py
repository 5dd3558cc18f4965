#!/usr/bin/env python3
"""Runs NATS, PostgreSQL and three nodes of the key-value service on loopback, and kills a node.

Usage: demo.py PATH_OF_KV_CLUSTER. The exit status is 1 unless the service keeps every key.
"""

import contextlib
import glob
import http.client
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

KEYS = [f"key-{number}" for number in range(30)]


class Process:
    """A program whose output is read line by line. `running` ends it with `last_signal`."""

    def __init__(self, running: contextlib.ExitStack, *command: str,
                 last_signal: int = signal.SIGKILL, **options: Any) -> None:
        self.child = running.enter_context(subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options))
        running.callback(self.child.send_signal, last_signal)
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


def start_postgres(running: contextlib.ExitStack) -> str:
    """Starts a server in a temporary folder, and returns its connection string."""
    folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
    password = secrets.token_hex(16)
    (folder / "password").write_text(password)

    # Debian keeps the server's programs out of the path.
    path = os.pathsep.join([*glob.glob("/usr/lib/postgresql/*/bin"), os.environ["PATH"]])
    options: dict[str, Any] = {"cwd": folder, "env": {"PATH": path}}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
        nobody = pwd.getpwnam("nobody")
        options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
        for each in (folder, folder / "password"):
            os.chown(each, nobody.pw_uid, nobody.pw_gid)

    subprocess.run("initdb --no-sync --no-locale -U demo -A scram-sha-256 --pwfile=password data"
                   .split(), stdout=subprocess.DEVNULL, check=True, **options)

    # The socket keeps others from the port, and the server can bind it too.
    reserved = running.enter_context(socket.socket())
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    port = reserved.getsockname()[1]

    server = Process(running, "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port),
                     "-k", "", last_signal=signal.SIGQUIT, **options)
    server.await_line("ready to accept connections")
    show(f"PostgreSQL is at 127.0.0.1:{port}.")
    return f"host=127.0.0.1 port={port} user=demo password={password} dbname=postgres"


def request(node: Process, method: str, key: str, value: str | None = None) -> tuple[int, str]:
    address = node.await_line("listening on http://")
    with contextlib.closing(http.client.HTTPConnection(address, timeout=30)) as connection:
        connection.request(method, f"/keys/{key}", value)
        response = connection.getresponse()
        return response.status, response.read().decode()


def write_all(node: Process, colour: str) -> int:
    """Returns how many keys were stored."""
    return sum(request(node, "PUT", key, f"{colour} {key}")[0] in (201, 204) for key in KEYS)


def read_all(node: Process, colour: str) -> int:
    """Returns how many keys have their value."""
    return sum(request(node, "GET", key) == (200, f"{colour} {key}") for key in KEYS)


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

    os.environ["KV_STORE"] = start_postgres(running)
    os.environ["KV_KEY"] = secrets.token_hex(32)
    nodes = {name: Process(running, program, name, url) for name in ("red", "green", "blue")}
    for name, node in nodes.items():
        for other in nodes:
            node.await_line(f"{other} has joined")
        show(f"Node {name} is at http://{node.await_line('listening on http://')}.")
    red, green, blue = nodes.values()

    stored, found = write_all(red, "red"), read_all(green, "red")
    show(f"\nWrote {stored} keys through red, and read {found} through green.", found == len(KEYS))

    show("\nKilling blue.")
    blue.child.kill()
    killed = time.monotonic()
    red.await_line("blue is lost")
    green.await_line("blue is lost")
    show(f"Red and green have noticed, after {time.monotonic() - killed:.1f} s.")

    # A node tells of the loss a moment before it stops choosing blue.
    while any(request(green, "GET", key)[0] == 503 for key in KEYS):
        pass
    found = read_all(green, "red")
    show(f"{found} of the {len(KEYS)} keys are still there.", found == len(KEYS))
    stored, found = write_all(green, "green"), read_all(red, "green")
    show(f"Wrote {stored} keys through green, and read {found} through red.", found == len(KEYS))

    show("\nStopping green, which hands its keys over.")
    green.child.terminate()
    found = read_all(red, "green")
    show(f"Read {found} keys through red meanwhile.", found == len(KEYS))
    red.await_line("green has left")

    show("\nStopping red.")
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
