"""What the bank's clients have seen, and the checks of that against the final statements."""

import itertools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Iterator, NamedTuple

OPENING = 0  # In a journal, the number of the opening deposit.


class Position(NamedTuple):
    """A reply: the account as the handler has left it."""

    entries: int
    cents: int
    has_changed: int


class Entry(NamedTuple):
    transfer: int
    cents: int
    release: int


class Statement(NamedTuple):
    cents: int
    entries_since_upgrade: int
    journal: list[Entry]


@dataclass
class Transfer:
    """All the attempts at one transfer. An account's daily fee is one that nobody answers."""

    source: int
    target: int
    cents: int
    began: float
    is_fee: bool = False
    ended: float = math.inf  # At the first reply.
    replies: set[Position] = field(default_factory=set)
    is_refused: bool = False  # Its only attempt is said to have had no effect.


class Read(NamedTuple):
    account: int
    began: float
    ended: float
    reply: Position


@dataclass
class History:
    opening_cents: int
    transfers: dict[int, Transfer] = field(default_factory=dict)
    reads: list[Read] = field(default_factory=list)

    def add(self, transfer: Transfer) -> int:
        number = len(self.transfers) + 1
        self.transfers[number] = transfer
        return number


class Audit:
    """Each check yields its violations. The bank must have no tell or due reminder left."""

    def __init__(self, history: History, statements: list[Statement]) -> None:
        self.history = history
        self.statements = statements

        # For each transfer, the account and the amount of each of its entries.
        self.booked: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for account, statement in enumerate(statements):
            for entry in statement.journal:
                self.booked[entry.transfer].append((account, entry.cents))

    def violations(self) -> dict[str, list[str]]:
        return {
            "Money is conserved": list(self.conservation()),
            "Each acknowledged transfer is there once": list(self.transfers()),
            "Each account's history is linearizable": list(self.linearizability()),
            "Each daily job has committed once": list(self.fees()),
            "Each pair's tells have kept their order": list(self.order_of_tells()),
            "Old code has not written over new data": list(self.upgrade()),
        }

    def conservation(self) -> Iterator[str]:
        total = sum(statement.cents for statement in self.statements)
        if total != (opened := self.history.opening_cents * len(self.statements)):
            yield f"the accounts have {total} cents, and were opened with {opened}"
        for account, statement in enumerate(self.statements):
            if statement.cents != sum(entry.cents for entry in statement.journal):
                yield f"account {account} disagrees with its journal"

    def transfers(self) -> Iterator[str]:
        for number in self.booked.keys() - self.history.transfers.keys() - {OPENING}:
            yield f"nobody has ordered transfer {number}"

        for number, transfer in self.history.transfers.items():
            if len(transfer.replies) > 1:
                yield f"the repeats of transfer {number} had different replies: {transfer}"
            if transfer.replies or transfer.is_refused:
                allowed = {any(reply.has_changed for reply in transfer.replies)}
            else:
                allowed = {False, True}
            if not transfer.is_fee and self._is_booked(number) not in allowed:
                yield f"{transfer} is booked as {self.booked.get(number)}"

    def fees(self) -> Iterator[str]:
        for number, transfer in self.history.transfers.items():
            if transfer.is_fee and not self._is_booked(number):
                yield f"account {transfer.source} has its fee booked as {self.booked.get(number)}"

    def _is_booked(self, number: int) -> bool | None:
        """True for one debit and one credit, False for no entry, and None for anything else."""
        transfer = self.history.transfers[number]
        entries = Counter(self.booked.get(number, []))
        whole = Counter([(transfer.source, -transfer.cents), (transfer.target, transfer.cents)])
        return True if entries == whole else None if entries else False

    def linearizability(self) -> Iterator[str]:
        """The journal gives the only order that is possible, so there is nothing to search.

        Each reply must match the journal where it says that it was made, and no operation may come
        before one that had ended when it began.
        """
        reads: dict[int, list[Read]] = defaultdict(list)
        for read in self.history.reads:
            reads[read.account].append(read)

        for number, transfer in self.history.transfers.items():
            journal = self.statements[transfer.source].journal
            for reply in transfer.replies:
                # Whether it has paid or not, it has also seen the account.
                reads[transfer.source].append(
                    Read(transfer.source, transfer.began, transfer.ended, reply))
                last = [entry[:2] for entry in journal[reply.entries - 1:reply.entries]]
                if reply.has_changed and last != [(number, -transfer.cents)]:
                    yield f"{transfer} is not where its reply says"
                if (reply.cents < 0) if reply.has_changed else (reply.cents >= transfer.cents):
                    yield f"{transfer} has the wrong reply for that balance"

        for account, statement in enumerate(self.statements):
            yield from self._check_order(account, statement.journal, reads[account])

    def _check_order(self, account: int, journal: list[Entry], reads: list[Read]) -> Iterator[str]:
        balances = dict(enumerate(itertools.accumulate(entry.cents for entry in journal), start=1))
        for read in reads:
            if balances.get(read.reply.entries) != read.reply.cents:
                yield f"{read} has seen a state that the journal never had"

        # An entry comes before the reads of its state. Its own reply is among those.
        steps = [(read.reply.entries, 1, read.began, read.ended) for read in reads]
        for place, entry in enumerate(journal, start=1):
            if transfer := self.history.transfers.get(entry.transfer):
                steps.append((place, 0, transfer.began, math.inf))

        latest_start = -math.inf
        for place, _, began, ended in sorted(steps):
            if ended < latest_start:
                yield (f"account {account}: a reply at entry {place} came "
                       f"{latest_start - ended:.3f} s before something ahead of it began")
            latest_start = max(latest_start, began)

    def order_of_tells(self) -> Iterator[str]:
        sent: dict[tuple[int, int], list[int]] = defaultdict(list)
        received: dict[tuple[int, int], list[int]] = defaultdict(list)
        for statement in self.statements:
            for entry in statement.journal:
                if transfer := self.history.transfers.get(entry.transfer):
                    side = sent if entry.cents < 0 else received
                    side[transfer.source, transfer.target].append(entry.transfer)

        for pair in sent.keys() | received.keys():
            if sent[pair] != received[pair]:
                yield f"of accounts {pair}, one has sent other tells than the other has received"

    def upgrade(self) -> Iterator[str]:
        for account, statement in enumerate(self.statements):
            releases = [entry.release for entry in statement.journal]
            if releases != sorted(releases) or releases.count(2) != statement.entries_since_upgrade:
                yield f"account {account} was written by the old release after the new one"
