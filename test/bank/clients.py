"""The bank's clients, which record all that they ask and are told."""

import asyncio
import contextlib
import math
import random
import time
from collections import Counter
from typing import Callable, Iterator

from history import Entry, History, Position, Read, Statement, Transfer
from processes import Node

ACCOUNTS = 1000
OPENING_CENTS = 100

# Half of the traffic goes to these few, so that each fault hits accounts that are in use.
BUSY_ACCOUNTS = 30

CLIENTS = 48


class Clients:
    def __init__(self, nodes: dict[str, Node]) -> None:
        self.nodes = nodes
        self.history = History(OPENING_CENTS)
        self.answers = 0
        self.errors: Counter[str] = Counter()
        self.is_stopping = False
        self.tasks: list[asyncio.Task[None]] = []

    async def open_accounts(self, fees_within: float) -> None:
        """Each account gets a daily job, which is first due at some time in `fees_within`."""
        async def open_account(account: int) -> None:
            fee = Transfer(account, (account + 1) % ACCOUNTS, 1, time.monotonic(), is_fee=True)
            due_in_ms = random.randrange(int(1000 * fees_within))
            await self.insist(f"open {account} opening {OPENING_CENTS} {due_in_ms} "
                              f"{self.history.add(fee)} {fee.target} {fee.cents}")

        for accounts in in_batches():
            await asyncio.gather(*map(open_account, accounts))

    async def statements(self) -> list[Statement]:
        async def statement(account: int) -> Statement:
            cents, since_upgrade, *rest = await self.insist(f"statement {account} -")
            journal = [Entry(*rest[start:start + 3]) for start in range(0, len(rest), 3)]
            return Statement(cents, since_upgrade, journal)

        return [each for accounts in in_batches()
                for each in await asyncio.gather(*map(statement, accounts))]

    def start(self) -> None:
        self.is_stopping = False
        self.tasks = [asyncio.create_task(self.run_client()) for _ in range(CLIENTS)]

    async def stop(self) -> None:
        self.is_stopping = True
        await asyncio.gather(*self.tasks)

    async def run_client(self) -> None:
        while not self.is_stopping:
            await (self.read() if random.random() < 0.4 else self.transfer())
            await asyncio.sleep(random.uniform(0, 0.1))

    async def read(self) -> None:
        account, began = pick_account(), time.monotonic()

        def record(reply: list[int]) -> None:
            self.history.reads.append(Read(account, began, time.monotonic(), Position(*reply)))

        await self.try_once(f"balance {account} -", record)

    async def transfer(self) -> None:
        transfer = Transfer(pick_account(), pick_account(), random.randint(1, 60), time.monotonic())
        number = self.history.add(transfer)
        order = f"{number} {transfer.target} {transfer.cents}"

        def record(reply: list[int]) -> None:
            transfer.ended = min(transfer.ended, time.monotonic())
            transfer.replies.add(Position(*reply))

        def note_refusal() -> None:
            transfer.is_refused = True

        if random.random() < 0.25:
            await self.try_once(f"pay {transfer.source} - {order}", record, note_refusal)
            return

        # Some are repeated although they have been answered, as if the answer had been lost.
        for _ in range(2 if random.random() < 0.1 else 1):
            await self.insist(f"pay {transfer.source} transfer-{number} {order}", record)

    async def insist(self, command: str,
                     record: Callable[[list[int]], None] = lambda _: None) -> list[int]:
        """Repeats the command, on any node, until one of the attempts has been answered."""
        replies: list[list[int]] = []

        def keep(reply: list[int]) -> None:
            replies.append(reply)
            record(reply)

        attempts = 0
        while not replies:
            await asyncio.sleep(min(0.02 * attempts, 0.5))
            attempts += 1
            await self.try_once(command, keep, patience=0.3 * math.sqrt(attempts))
        return replies[0]

    async def try_once(self, command: str, record: Callable[[list[int]], None],
                       note_refusal: Callable[[], None] = lambda: None,
                       patience: float = 0.3) -> None:
        """An answer that comes after `patience`, as a frozen node's does, is recorded too."""
        is_over = asyncio.Event()

        def listen(outcome: str, details: str) -> None:
            if outcome == "ok":
                self.answers += 1
                record(list(map(int, details.split())))
            else:
                self.errors[details] += 1
                if outcome == "refused":
                    note_refusal()
            is_over.set()

        if serving := [node for node in self.nodes.values() if node.is_serving]:
            random.choice(serving).ask(command, listen)
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(is_over.wait(), patience)


def pick_account() -> int:
    return random.randrange(random.choice([BUSY_ACCOUNTS, ACCOUNTS]))


def in_batches() -> Iterator[range]:
    size = 200
    return (range(start, min(start + size, ACCOUNTS)) for start in range(0, ACCOUNTS, size))
