#!/usr/bin/env python3
"""Runs a bank of 1,000 accounts on several processes, through every kind of fault, and audits it.

The exit status is 0 if every check holds. With a part of the fence taken out, it is 0 if the check
of linearizability fails.
"""

import argparse
import asyncio
import random
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Awaitable, Callable

from clients import Clients
from history import Audit
from processes import Broker, Database, Failure, Node, until

NAMES = ["red", "green", "blue"]

LOAD_FAILED = "the target's stored state could not be read"

# How many answers the clients get between two steps, so that a slow machine tests no less.
ANSWERS_PER_STEP = 150

# Whether a copy that is out of date gives a wrong answer is a matter of chance.
MOST_ROUNDS_WITHOUT_FENCE = 10


class Bank:
    def __init__(self, program: str, fence: str, logs: Path, data: Path) -> None:
        self.program = program
        self.fence = fence
        self.logs = logs
        self.broker = Broker(logs / "nats")
        self.database = Database(logs / "postgres", data)
        self.nodes: dict[str, Node] = {}
        self.release = 1
        self.clients = Clients(self.nodes)

    async def open(self, fees_within: float) -> None:
        await asyncio.gather(self.broker.start(), self.database.create())
        await self.database.start()
        await asyncio.gather(*map(self.start_node, NAMES))
        await self.await_members()
        await self.clients.open_accounts(fees_within)

    async def close(self) -> None:
        for program in [*self.nodes.values(), self.broker, self.database]:
            await program.crash()

    async def start_node(self, name: str) -> None:
        node = self.nodes[name] = Node(self.logs / name, name, self.release)
        await node.start(self.program, self.fence, self.broker.url, self.database.conninfo)

    async def await_that(self, condition: Callable[[], bool], what: str) -> None:
        def holds() -> bool:
            for node in self.nodes.values():
                if node.has_died:
                    raise Failure(f"{node.name} has died")
            return condition()

        await until(holds, what)

    async def await_members(self, without: Node | None = None) -> None:
        """Until the nodes that are serving see each other, and nobody else."""
        nodes = [node for node in self.nodes.values() if node.is_serving and node is not without]
        names = {node.name for node in nodes}
        await self.await_that(lambda: all(node.members == names for node in nodes),
                              f"the members to be {names}")

    async def await_answers(self) -> None:
        goal = self.clients.answers + ANSWERS_PER_STEP
        await self.await_that(lambda: self.clients.answers >= goal, "answers")

    # The faults. Each is over when it returns.

    async def kill_node(self) -> None:
        name = random.choice(NAMES)
        await self.nodes[name].crash()
        if random.random() < 0.5:  # Otherwise it is back before it is missed.
            await self.await_members()
            await self.await_answers()
        await self.start_node(name)

    async def freeze_node(self) -> None:
        node = self.nodes[random.choice(NAMES)]
        node.send_signal(signal.SIGSTOP)
        await self.await_members(without=node)
        await self.await_answers()
        node.send_signal(signal.SIGCONT)

    async def join_and_leave(self) -> None:
        await self.start_node("guest")
        await self.await_members()
        await self.await_answers()
        await self.nodes["guest"].leave()

    async def restart_broker(self) -> None:
        await self.broker.crash()
        await self.await_that(lambda: all(self.nodes[name].members == {name} for name in NAMES),
                              "each node to be alone")
        await asyncio.sleep(0.3)  # Whether a node that is alone answers is up to it.
        await self.broker.start()

    async def restart_database(self) -> None:
        await self.database.crash()
        await self.database.start()

    async def rolling_upgrade(self) -> None:
        self.release = 2
        for name in NAMES:
            await self.nodes[name].leave()
            await self.start_node(name)
            await self.await_members()
            await self.await_answers()
            if name == NAMES[0]:
                await self.show_new_data_to_old_nodes(self.nodes[name])

    async def show_new_data_to_old_nodes(self, upgraded: Node) -> None:
        refusals = self.clients.errors[LOAD_FAILED]
        upgraded.send_signal(signal.SIGSTOP)
        await self.await_that(lambda: self.clients.errors[LOAD_FAILED] > refusals,
                              "an old node to refuse the new data")
        upgraded.send_signal(signal.SIGCONT)
        await self.await_members()

    async def suffer(self, fault: Callable[[], Awaitable[None]]) -> None:
        began, answers = time.monotonic(), self.clients.answers
        await fault()
        await self.await_members()
        await self.await_answers()

        errors = "".join(f"\n    {count} x {why}" for why, count in self.clients.errors.items())
        print(f"{fault.__name__}: {time.monotonic() - began:.1f} s, "
              f"{self.clients.answers - answers} answers{errors}", flush=True)
        self.clients.errors.clear()

    async def suffer_all(self, seconds: float) -> None:
        """Each fault comes at least once, and the upgrade half way."""
        faults = [self.kill_node, self.freeze_node, self.join_and_leave, self.restart_broker,
                  self.restart_database]
        began = time.monotonic()

        async def suffer_until(share: float) -> None:
            while time.monotonic() < began + share * seconds:
                await self.suffer(random.choice(faults))

        for fault in random.sample(faults, len(faults)):
            await self.suffer(fault)
        await suffer_until(0.5)
        await self.suffer(self.rolling_upgrade)
        await suffer_until(1)

    # The audit

    async def stop_clients(self) -> None:
        stopping = asyncio.create_task(self.clients.stop())
        await self.await_that(stopping.done, "the last transfers")
        await stopping
        await self.await_that(
            lambda: not any(node.listeners for node in self.nodes.values() if node.is_serving),
            "the last answers")

    async def await_stored_work(self) -> None:
        """Until the store has no tell, and no fee for today."""
        deadline = time.monotonic() + 120
        while left := await self.database.number(
                "SELECT (SELECT count(*) FROM isolates_tells) + count(*) FROM isolates_reminders "
                "WHERE due < extract(epoch FROM now() + interval '12 hours') * 1000000"):
            if time.monotonic() > deadline:
                raise Failure(f"{left} tells and reminders are never handled")
            await asyncio.sleep(0.1)

    async def audit(self) -> dict[str, list[str]]:
        """Only what is in the store counts, so a new node makes the statements."""
        await self.stop_clients()
        await self.await_stored_work()
        for node in self.nodes.values():
            await node.crash()
        await self.start_node(NAMES[0])
        await self.await_stored_work()  # A request that had failed may have run late.

        asking = asyncio.create_task(self.clients.statements())
        await self.await_that(asking.done, "the statements")
        history = self.clients.history
        acknowledged = sum(bool(each.replies) for each in history.transfers.values())
        print(f"\n{acknowledged} acknowledged transfers, {len(history.reads)} reads")

        violations = Audit(history, await asking).violations()
        for claim, found in violations.items():
            print(f"{claim}: " + (f"NO, {len(found)} times, as in {found[0]}" if found else "yes"))
        return violations


async def holds_with_fence(bank: Bank, seconds: float) -> bool:
    await bank.open(fees_within=seconds)
    bank.clients.start()
    await bank.await_answers()
    await bank.suffer_all(seconds)
    return not any((await bank.audit()).values())


async def fails_without_fence(bank: Bank) -> bool:
    await bank.open(fees_within=2)
    for _ in range(MOST_ROUNDS_WITHOUT_FENCE):
        bank.clients.start()
        await bank.await_answers()
        await bank.suffer(bank.freeze_node)
        if (await bank.audit())["Each account's history is linearizable"]:
            return True
        await asyncio.gather(*map(bank.start_node, NAMES[1:]))
        await bank.await_members()
    return False


async def run(options: argparse.Namespace, logs: Path, data: Path) -> bool:
    bank = Bank(options.node, options.fence, logs, data)
    try:
        if options.fence == "whole":
            return await holds_with_fence(bank, options.seconds)
        return await fails_without_fence(bank)
    except Failure as failure:
        print(f"error: {failure}; the clients' last errors: {dict(bank.clients.errors)}")
        return False
    finally:
        await bank.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("node", help="the path of isolates-bank-node")
    parser.add_argument("--seconds", type=float, default=8,
                        help="go on with random faults for this long (default: 8)")
    parser.add_argument("--fence", choices=["whole", "writes_only", "none"], default="whole")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))

    with tempfile.TemporaryDirectory() as logs, tempfile.TemporaryDirectory() as data:
        has_passed = asyncio.run(run(options, Path(logs), Path(data)))
        if not has_passed:
            for log in sorted(Path(logs).iterdir()):
                print(f"\nThe end of the log of {log.name}:",
                      *log.read_text(errors="replace").splitlines()[-20:], sep="\n")

    print("Passed." if has_passed else "FAILED.")
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
