"""What the tests that drive samples/observed_shop.cpp share. OBSERVED_SHOP names the program."""

import contextlib
import os
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from typing import TypeVar

Value = TypeVar("Value")

AWKWARD_NAME = b"<img src=x onerror=\"document.title='run'\">\\\n\xff"
AWKWARD_NAME_SHOWN = "<img src=x onerror=\"document.title='run'\">\\\\x0a\\xff"


@contextlib.contextmanager
def running_shop(customers: int) -> Iterator[str]:
    """Gives the page's address. The shop ends by itself if the test is killed."""
    command: list[str | bytes] = [os.environ["OBSERVED_SHOP"], "170", str(customers), AWKWARD_NAME]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as shop:
        assert shop.stdout
        try:
            yield shop.stdout.readline().strip()
        finally:
            shop.terminate()
    if shop.returncode != 0:
        raise RuntimeError(f"the shop ended with status {shop.returncode}")


def fetch(url: str) -> bytes:
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(url, timeout=60) as response:
        return bytes(response.read())


def until(attempt: Callable[[], Value]) -> Value:
    """Polls until the result is true, and returns it."""
    deadline = time.monotonic() + 60
    while not (result := attempt()):
        if time.monotonic() > deadline:
            raise TimeoutError("what the test waits for has not happened")
        time.sleep(0.05)
    return result
