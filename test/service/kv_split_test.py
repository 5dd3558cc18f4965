#!/usr/bin/env python3
"""Runs the two processes of samples/kv_service/split.cpp, on loopback.

Usage: kv_split_test.py PROGRAM
"""

import os
import secrets
import subprocess
import sys
import time
import unittest
from http.client import HTTPConnection

PROGRAM = ""
PATIENCE = 20


class SplitTest(unittest.TestCase):
    def setUp(self) -> None:
        self.key = secrets.token_hex(32)
        self.store, self.url = self.start("store", "tls://127.0.0.1:0")

    def launch(self, *arguments: str) -> "subprocess.Popen[str]":
        child = subprocess.Popen([PROGRAM, *arguments], env={**os.environ, "KV_KEY": self.key},
                                 stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.enterContext(child)
        self.addCleanup(child.kill)
        return child

    def start(self, *arguments: str) -> "tuple[subprocess.Popen[str], str]":
        child = self.launch(*arguments)
        assert child.stdout
        return child, child.stdout.readline().split()[-1]

    def ask(self, method: str, body: bytes | None = None) -> tuple[int, bytes]:
        self.client.request(method, "/keys/colour", body)
        response = self.client.getresponse()
        return response.status, response.read()

    def test_the_front_outlives_a_store(self) -> None:
        front, address = self.start("front", self.url)
        self.client = HTTPConnection(address.removeprefix("http://"), timeout=PATIENCE)
        self.addCleanup(self.client.close)
        self.assertEqual(self.ask("PUT", b"blue")[0], 201)
        self.assertEqual(self.ask("GET"), (200, b"blue"))

        self.store.kill()
        self.store.wait()
        self.assertEqual(self.ask("GET")[0], 503)

        store, _ = self.start("store", self.url)
        deadline = time.monotonic() + PATIENCE
        while self.ask("GET")[0] == 503:
            self.assertLess(time.monotonic(), deadline)
        self.assertEqual(self.ask("GET")[0], 404)

        for each in (store, front):
            each.terminate()
            self.assertEqual(each.communicate(timeout=PATIENCE)[0], "drained\n")

    def test_a_front_with_another_key_is_told_so(self) -> None:
        self.key = secrets.token_hex(32)
        front = self.launch("front", self.url)
        self.assertIn("authentication failed", front.communicate(timeout=PATIENCE)[1])
        self.assertEqual(front.returncode, 1)


if __name__ == "__main__":
    PROGRAM = sys.argv.pop(1)
    unittest.main()
