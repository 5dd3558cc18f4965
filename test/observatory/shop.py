"""What the tests that drive samples/observed_shop.cpp share. OBSERVED_SHOP names the program."""

import contextlib
import os
import signal
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from typing import TypeVar

Value = TypeVar("Value")

AWKWARD_NAME = b"<img src=x onerror=\"document.title='run'\">\\\n\xff"
AWKWARD_NAME_SHOWN = "<img src=x onerror=\"document.title='run'\">\\\\x0a\\xff"


@contextlib.contextmanager
def shop_process(customers: int, name: bytes) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """Gives the process and its page's address. It ends by itself if the test is killed."""
    command: list[str | bytes] = [os.environ["OBSERVED_SHOP"], "390", str(customers), name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as shop:
        assert shop.stdout
        try:
            yield shop, shop.stdout.readline().strip()
        finally:
            shop.send_signal(signal.SIGCONT)
            shop.terminate()
    if shop.returncode != 0:
        raise RuntimeError(f"the shop ended with status {shop.returncode}")


@contextlib.contextmanager
def running_shop(customers: int) -> Iterator[str]:
    """Gives the address of a shop whose customers have the awkward name."""
    with shop_process(customers, AWKWARD_NAME) as (_, url):
        yield url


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
