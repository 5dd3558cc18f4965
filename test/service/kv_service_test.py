#!/usr/bin/env python3
"""Drives samples/kv_service with curl, wrk and plain sockets, on loopback.

Usage: kv_service_test.py PROGRAM [TESTS]
"""

import re
import resource
import signal
import socket
import subprocess
import sys
import time
import unittest
from http.client import HTTPResponse
from typing import Callable
from urllib.parse import quote

PROGRAM = ""
PATIENCE = 20
GET = b"GET /keys/k HTTP/1.1\r\nHost: test\r\n\r\n"


def receive(client: socket.socket) -> tuple[int, bytes]:
    with HTTPResponse(client) as response:
        response.begin()
        return response.status, response.read()


def receive_all(client: socket.socket) -> bytes:
    with client.makefile("rb") as stream:
        return stream.read()


class ServiceTest(unittest.TestCase):
    def start(self, *options: str) -> None:
        self.server = self.launch(PROGRAM, "--threads", "2", *options)
        assert self.server.stdout
        banner = self.server.stdout.readline()
        self.assertRegex(banner, r"^listening on http://127\.0\.0\.1:\d+$")
        self.url = banner.split()[-1]
        self.port = int(banner.rpartition(":")[2])

    def launch(self, *command: str) -> "subprocess.Popen[str]":
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.enterContext(child)
        self.addCleanup(child.kill)
        return child

    def expect_clean_exit(self, errors: str = "") -> None:
        output, written = self.server.communicate(timeout=PATIENCE)
        self.assertEqual((self.server.returncode, output), (0, "drained\n"), written)
        self.assertRegex(written, f"^{errors}$")

    def stop(self, errors: str = "") -> None:
        self.server.terminate()
        self.expect_clean_exit(errors)

    def curl(self, path: str, *options: str, body: bytes | None = None) -> tuple[int, bytes]:
        command = ["curl", "-q", "-sS", "--noproxy", "*", "--globoff", "--path-as-is",
                   "--write-out", "%{http_code}", *options, self.url + path]
        if body is not None:
            command += ["-X", "PUT", "--data-binary", "@-"]
        output = subprocess.run(command, input=body or b"", stdout=subprocess.PIPE,
                                timeout=PATIENCE, check=True).stdout
        return int(output[-3:]), output[:-3]

    def status(self, path: str, *options: str, body: bytes | None = None) -> int:
        return self.curl(path, *options, body=body)[0]

    def wrk(self, seconds: int) -> "subprocess.Popen[str]":
        return self.launch("wrk", "-t1", "-c64", f"-d{seconds}s", self.url + "/keys/k")

    def connect(self, first: bytes = b"") -> socket.socket:
        client = self.enterContext(socket.create_connection(("127.0.0.1", self.port), PATIENCE))
        client.sendall(first)
        return client

    def eventually(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)

    def test_put_get_delete(self) -> None:
        self.start()
        self.assertEqual(self.status("/keys/k"), 404)
        self.assertEqual(self.status("/keys/k", body=b"one"), 201)
        self.assertEqual(self.status("/keys/k", body=b"two"), 204)
        self.assertEqual(self.curl("/keys/k"), (200, b"two"))
        self.assertEqual(self.curl("/keys/k", "--http1.0"), (200, b"two"))
        self.assertEqual(self.status("/keys/k", "-X", "DELETE"), 204)
        self.assertEqual(self.status("/keys/k", "-X", "DELETE"), 404)
        self.assertEqual(self.status("/keys/k"), 404)
        self.stop()

    def test_odd_keys_and_bodies(self) -> None:
        self.start()
        pairs = {"a/../b c?%": b"", "ключ": bytes(range(256)), "\0": b"\r\n\r\n",
                 "k" * 4000: b"x" * 2**20}
        for key, value in pairs.items():
            self.assertEqual(self.status("/keys/" + quote(key), body=value), 201)
        for key, value in pairs.items():
            self.assertEqual(self.curl("/keys/" + quote(key, safe="")), (200, value))

        for header in ["Transfer-Encoding: chunked", "Expect: 100-continue"]:
            self.curl("/keys/k", "-H", header, "--expect100-timeout", "60", body=header.encode())
            self.assertEqual(self.curl("/keys/k"), (200, header.encode()))
        self.stop()

    def test_more_responses_than_a_socket_holds(self) -> None:
        self.start()
        value = b"x" * 2**20
        self.curl("/keys/k", body=value)
        client = self.connect(GET * 16)
        client.shutdown(socket.SHUT_WR)
        responses = receive_all(client).split(b"HTTP/1.1 200 OK")[1:]
        self.assertEqual([each.endswith(b"\r\n\r\n" + value) for each in responses], [True] * 16)
        self.stop()

    def test_bad_requests(self) -> None:
        self.start("--body-bytes", "1000", "--shards", "1", "--shard-bytes", "2000")
        for path in ["/keys/", "/keys/%", "/keys/%4", "/keys/%zz", "/keys/k?x=1",
                     "/keys/k?ttl_ms=0", "/keys/k?ttl_ms=-1", "/keys/k?ttl_ms=99999999999"]:
            self.assertEqual(self.status(path, body=b"v"), 400, path)

        self.assertEqual(self.status("/"), 404)
        self.assertEqual(self.status("/keys/k", "-X", "POST"), 405)
        self.assertEqual(self.status("/keys/k", "--head"), 405)
        self.assertEqual(self.status("/keys/" + "k" * 10_000), 431)
        self.assertEqual(receive(self.connect(b"hello\r\n\r\n"))[0], 400)

        chunked = ["-H", "Transfer-Encoding: chunked"]
        self.assertEqual(self.status("/keys/k", *chunked, body=b"x" * 1001), 413)
        self.assertEqual(self.status("/keys/k", body=b"x" * 1001), 413)
        self.assertEqual(self.status("/keys/k", body=b"x" * 500_000), 413)
        self.assertEqual(self.status("/keys/k", body=b"x" * 1000), 201)
        self.assertEqual(self.status("/keys/more", body=b"x" * 1000), 507)
        self.assertEqual(self.status("/keys/k", "-X", "DELETE"), 204)
        self.assertEqual(self.status("/keys/more", body=b"x" * 1000), 201)
        self.stop()

    def test_bad_options(self) -> None:
        self.start()
        for options, status in [(["--shards", "0"], 2), (["--port"], 2), (["--address", "?"], 1),
                                (["--port", str(self.port)], 1)]:
            self.assertEqual(self.launch(PROGRAM, *options).wait(PATIENCE), status, options)
        self.stop()

    def test_expiry(self) -> None:
        self.start()
        self.curl("/keys/kept?ttl_ms=200", body=b"v")
        self.curl("/keys/kept", body=b"for good")

        began = time.monotonic()
        self.assertEqual(self.status("/keys/k?ttl_ms=200", body=b"v"), 201)
        self.eventually(lambda: self.status("/keys/k") == 404)
        self.assertGreaterEqual(time.monotonic() - began, 0.2)
        self.assertEqual(self.curl("/keys/kept"), (200, b"for good"))
        self.stop()

    def test_idle_timeout(self) -> None:
        self.start("--idle-ms", "500")
        began = time.monotonic()
        silent, stalled, busy = self.connect(), self.connect(GET[:10]), self.connect()

        while time.monotonic() < began + 0.7:
            busy.sendall(GET)
            self.assertEqual(receive(busy)[0], 404)

        self.assertEqual(receive_all(silent), b"")
        self.assertEqual(receive(stalled)[0], 408)
        self.stop()

    def test_too_many_connections(self) -> None:
        self.start("--connections", "1")
        first = self.connect(GET)
        self.assertEqual(receive(first)[0], 404)
        self.assertEqual(self.status("/keys/k"), 503)
        first.close()
        self.eventually(lambda: self.status("/keys/k") == 404)
        self.stop()

    def test_full_shard(self) -> None:
        self.start("--queue", "1")
        self.curl("/keys/k", body=b"v")
        load, client = self.wrk(PATIENCE), self.connect()

        def is_refused() -> bool:
            client.sendall(GET)
            status, _ = receive(client)
            self.assertIn(status, [200, 503])
            return status == 503

        self.eventually(is_refused)
        client.close()
        load.kill()
        self.eventually(lambda: self.curl("/keys/k") == (200, b"v"))
        self.stop()

    def test_out_of_descriptors(self) -> None:
        self.start()
        self.assertEqual(self.status("/keys/k"), 404)
        limits = resource.prlimit(self.server.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(self.server.pid, resource.RLIMIT_NOFILE, (32, limits[1]))
        clients = [self.connect(GET) for _ in range(40)]

        assert self.server.stderr
        self.assertRegex(self.server.stderr.readline(), "^accept: ")
        for client in clients:
            self.assertEqual(receive(client)[0], 404)
            client.close()

        resource.prlimit(self.server.pid, resource.RLIMIT_NOFILE, limits)
        self.stop(errors="(accept: .*\n)*")

    def test_drain_under_load(self) -> None:
        self.start()
        self.curl("/keys/k", body=b"v")
        load = self.wrk(PATIENCE)
        idle = self.connect()
        halfway = self.connect(b"PUT /keys/late HTTP/1.1\r\nContent-Length: 4\r\n\r\nab")
        clients = [self.connect() for _ in range(20)]

        began = time.monotonic()
        while time.monotonic() < began + 0.5:
            for client in clients:
                client.sendall(GET)
                self.assertEqual(receive(client), (200, b"v"))

        # While it is frozen, requests and new clients pile up in the kernel, along with the signal.
        self.server.send_signal(signal.SIGSTOP)
        clients += [self.connect() for _ in range(20)]
        for client in clients:
            client.sendall(GET * 3)
        self.server.terminate()
        self.server.send_signal(signal.SIGCONT)

        self.assertEqual(receive_all(idle), b"")
        halfway.sendall(b"cd")
        self.assertRegex(receive_all(halfway), b"^HTTP/1.1 201 (?s:.*)Connection: close")
        for client in clients:
            self.assertEqual(receive_all(client).count(b"HTTP/1.1 200 OK"), 3)
        self.expect_clean_exit()

        load.send_signal(signal.SIGINT)
        report = load.communicate(timeout=PATIENCE)[0]
        self.assertTrue(re.search(r"\b[1-9]\d* requests in", report), report)
        self.assertNotIn("Non-2xx", report)


if __name__ == "__main__":
    PROGRAM = sys.argv.pop(1)
    unittest.main()
