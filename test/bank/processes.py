"""The bank's processes: a NATS server, a PostgreSQL server and the nodes, all on loopback."""

import asyncio
import contextlib
import ctypes
import glob
import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
from pathlib import Path
from typing import Any, Callable

PR_SET_PDEATHSIG = 1
LIBC = ctypes.CDLL(None)

# Debian keeps the servers out of the path.
PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *glob.glob("/usr/lib/postgresql/*/bin")])


class Failure(Exception):
    """The bank could not be run."""


async def until(condition: Callable[[], object], what: str) -> None:
    """The limit only turns a hang into an error."""
    deadline = asyncio.get_running_loop().time() + 120
    while not condition():
        if asyncio.get_running_loop().time() > deadline:
            raise Failure(f"gave up waiting for {what}")
        await asyncio.sleep(0.01)


class Program:
    """At most one process at a time, which ends with this script, however that ends."""

    fatal_signal = signal.SIGKILL

    def __init__(self, log: Path) -> None:
        self.log = log
        self.child: asyncio.subprocess.Process | None = None

    async def spawn(self, *command: str, **options: Any) -> asyncio.subprocess.Process:
        with self.log.open("a") as log:
            options = {"stdin": asyncio.subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
            return await asyncio.create_subprocess_exec(
                shutil.which(command[0], path=PATH) or command[0], *command[1:],
                preexec_fn=lambda: LIBC.prctl(PR_SET_PDEATHSIG, int(self.fatal_signal)), **options)

    def send_signal(self, number: int) -> None:
        if self.child and self.child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.child.pid, number)

    async def crash(self) -> None:
        self.send_signal(self.fatal_signal)
        if self.child:
            await self.child.wait()


class Server(Program):
    def __init__(self, log: Path) -> None:
        super().__init__(log)

        # A socket that is bound and does not listen keeps the port ours while the server is down.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.port = str(self.reservation.getsockname()[1])

    async def serve(self, greeting: str, *command: str, **options: Any) -> None:
        self.log.touch()
        earlier = self.log.read_text().count(greeting)
        self.child = await self.spawn(*command, **options)
        await until(lambda: self.log.read_text().count(greeting) > earlier, command[0])


class Broker(Server):
    @property
    def url(self) -> str:
        return f"nats://127.0.0.1:{self.port}"

    async def start(self) -> None:
        await self.serve("Server is ready", "nats-server", "--addr", "127.0.0.1", "--port",
                         self.port)


class Database(Server):
    # It ends every session with no checkpoint, so the next start must recover from the log.
    fatal_signal = signal.SIGQUIT

    def __init__(self, log: Path, folder: Path) -> None:
        super().__init__(log)
        self.folder = folder
        self.password = secrets.token_hex(16)
        self.conninfo = (f"host=127.0.0.1 port={self.port} user=bank password={self.password} "
                         "dbname=postgres sslmode=disable gssencmode=disable")

        # PostgreSQL refuses to run as root.
        self.options: dict[str, Any] = {"cwd": folder}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self.options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])

    async def create(self) -> None:
        (self.folder / "password").write_text(self.password)
        await self.run("initdb", "--no-sync", "--no-locale", "-U", "bank", "-A", "scram-sha-256",
                       "--pwfile=password", "data")

    async def start(self) -> None:
        await self.serve("ready to accept connections", "postgres", "-D", "data", "-p", self.port,
                         "-h", "127.0.0.1", "-k", "", "--dynamic_shared_memory_type=mmap",
                         **self.options)

    async def number(self, query: str) -> int:
        return int(await self.run("psql", "-XAtc", query, self.conninfo))

    async def run(self, *command: str) -> bytes:
        child = await self.spawn(*command, stdout=asyncio.subprocess.PIPE, **self.options)
        output, _ = await child.communicate()
        if child.returncode != 0:
            raise Failure(f"{command[0]} has failed")
        return output


# Takes "ok", "refused" or "unknown", and the rest of the line.
Listener = Callable[[str, str], None]


class Node(Program):
    """See node.cpp for the protocol."""

    def __init__(self, log: Path, name: str, release: int) -> None:
        super().__init__(log)
        self.name = name
        self.release = release
        self.is_serving = False
        self.members: set[str] = set()
        self.has_died = False  # Without being asked to.
        self.listeners: dict[str, Listener] = {}
        self.tags = map(str, itertools.count())

    async def start(self, program: str, *arguments: str) -> None:
        pipe = asyncio.subprocess.PIPE
        self.child = await self.spawn(program, self.name, str(self.release), *arguments,
                                      stdin=pipe, stdout=pipe, limit=1 << 26)
        self.reading = asyncio.create_task(self.read())
        await until(lambda: self.is_serving or self.reading.done(), f"{self.name} to start")
        if not self.is_serving:
            raise Failure(f"{self.name} has not started")

    def ask(self, command: str, listener: Listener) -> None:
        assert self.child and self.child.stdin
        tag = next(self.tags)
        self.listeners[tag] = listener
        self.child.stdin.write(f"{tag} {command}\n".encode())

    async def read(self) -> None:
        assert self.child and self.child.stdout
        while (line := await self.child.stdout.readline()).endswith(b"\n"):
            tag, _, rest = line.decode().strip().partition(" ")
            if tag == "ready":
                self.is_serving = True
            elif tag == "members":
                self.members = set(rest.split())
            else:
                outcome, _, details = rest.partition(" ")
                self.listeners.pop(tag)(outcome, details)

        self.has_died, self.is_serving = self.is_serving, False
        for listener in self.listeners.values():
            listener("unknown", "the node has ended")

    async def crash(self) -> None:
        self.is_serving = False
        await super().crash()

    async def leave(self) -> None:
        assert self.child and self.child.stdin
        self.is_serving = False
        self.child.stdin.close()
        await until(self.reading.done, f"{self.name} to leave")
        if await self.child.wait() != 0:
            raise Failure(f"{self.name} has left with the status {self.child.returncode}")
