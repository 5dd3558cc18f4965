#!/usr/bin/env python3
"""Drives samples/telemetry with plain sockets, on loopback.

Usage: telemetry_test.py PROGRAM [TESTS]
"""

import contextlib
import itertools
import json
import socket
import subprocess
import sys
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROGRAM = ""
PATIENCE = 60

# With three devices, that is more than the service can hold, so the drain finds it full.
READINGS_BEFORE_SIGTERM = 500


def flood(client: socket.socket, name: str) -> None:
    """Sends readings until the connection ends. The tenth is too hot."""
    with contextlib.suppress(OSError):
        client.sendall(json.dumps({"hello": name}).encode() + b"\n")
        for number in itertools.count():
            reading = {"number": number, "celsius": 95 if number == 9 else 20.5}
            client.sendall(json.dumps(reading).encode() + b"\n")


def accepted_numbers(client: socket.socket, under_way: threading.Semaphore) -> list[int]:
    numbers = []
    with client.makefile() as answers:
        assert answers.readline() == "ok\n"
        for answer in answers:
            numbers.append(int(answer.removeprefix("ok ")))
            if len(numbers) == READINGS_BEFORE_SIGTERM:
                under_way.release()
    with contextlib.suppress(OSError):
        client.shutdown(socket.SHUT_WR)
    return numbers


class TelemetryTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.threads = self.enterContext(ThreadPoolExecutor(6))

    def start(self, file: Path) -> int:
        self.server = subprocess.Popen([PROGRAM, file], stdout=subprocess.PIPE,
                                       stderr=subprocess.PIPE, text=True)
        self.enterContext(self.server)
        self.addCleanup(self.server.kill)
        assert self.server.stdout
        banner = self.server.stdout.readline()
        self.assertRegex(banner, r"^listening on 127\.0\.0\.1:\d+$")
        return int(banner.rpartition(":")[2])

    def test_sigterm_writes_all_that_was_accepted(self) -> None:
        file = self.folder / "readings.csv"
        port = self.start(file)
        under_way = threading.Semaphore(0)
        accepted = {}
        for name in ("boiler", "pump", "fan"):
            client = self.enterContext(socket.create_connection(("127.0.0.1", port), PATIENCE))
            self.threads.submit(flood, client, name)
            accepted[name] = self.threads.submit(accepted_numbers, client, under_way)

        for _ in accepted:
            self.assertTrue(under_way.acquire(timeout=PATIENCE))
        self.server.terminate()
        output, log = self.server.communicate(timeout=PATIENCE)
        self.assertEqual((self.server.returncode, output), (0, "drained\n"), log)

        rows = [row.split(",") for row in file.read_text().splitlines()]
        for name, numbers in accepted.items():
            written = [int(number) for device, number, _ in rows if device == name]
            self.assertEqual(written, numbers.result())
            self.assertEqual(written, list(range(len(written))))
            self.assertIn(f"[{name}] paged\n", log)
        self.assertIn("] the gateway has failed\n", log)

    def test_it_ends_if_it_cannot_write(self) -> None:
        self.start(self.folder / "missing" / "readings.csv")
        output, log = self.server.communicate(timeout=PATIENCE)
        self.assertEqual((self.server.returncode, output), (1, ""), log)
        self.assertIn("writer", log)


if __name__ == "__main__":
    PROGRAM = sys.argv.pop(1)
    unittest.main()
