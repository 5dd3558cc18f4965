"""The command line."""

import argparse
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from . import packaged_peers, paths, process, targets
from .programs import OUR_NAME


@dataclass(frozen=True)
class Options:
    sections: list[str]
    workloads: list[str]
    threads: list[int]
    runs: int
    scale: float
    timeout: float
    program: Path
    peers: dict[str, Path]
    only: list[str] | None
    caf_flags: str
    json: Path | None


def parse_options(description: str, sections: list[str]) -> Options:
    parser = _make_parser(description, sections)
    values = vars(parser.parse_args())
    values["peers"] = dict(values["peers"])
    options = Options(**values)

    known_peers = [*packaged_peers.BUILDERS, *options.peers]
    for name in options.only or []:
        if name not in known_peers:
            parser.error(f"--only: {name} is not one of {', '.join(known_peers)}")

    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: {options.json.parent} is not a directory")

    return options


def _make_parser(description: str, sections: list[str]) -> argparse.ArgumentParser:
    workloads = list(targets.WORKLOADS)
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=description, epilog="A LIST is separated by commas."
    )
    add = parser.add_argument

    add("--sections", metavar="LIST", type=_list_of(sections), default=sections,
        help=f"of {', '.join(sections)} (default: all)")
    add("--workloads", metavar="LIST", type=_list_of(workloads), default=workloads,
        help=f"for the peers and observatory sections, of {', '.join(workloads)} (default: all)")
    add("--threads", metavar="LIST", type=_counts, default=_up_to_all_cores(),
        help="thread counts (default: 1, 2, 4 and so on, up to all the cores that it may use)")
    add("--runs", metavar="N", type=_count, default=3,
        help="runs to take the median of (default: 3)")
    add("--scale", metavar="X", type=_positive, default=1.0,
        help="multiplies the size of every workload (default: 1)")
    add("--timeout", metavar="SECONDS", type=_positive, default=120.0,
        help="the limit for one run (default: 120)")
    add("--peer", metavar="NAME=PATH", type=_peer, action="append", default=[], dest="peers",
        help="a further program that takes WORKLOAD THREADS SCALE; may be repeated")
    add("--only", metavar="LIST", type=_split,
        help=f"the peers to run, of {', '.join(packaged_peers.BUILDERS)} and those given "
             "by --peer (default: all; an empty list: none)")
    add("--program", metavar="PATH", type=Path, default=paths.OUR_PROGRAM,
        help="our program (default: build/release/bin/isolates-bench)")
    add("--caf-flags", metavar="FLAGS", default="",
        help="for the compile section, the flags that find another CAF than the system's")
    add("--json", metavar="FILE", type=Path, help="also write every run's result to this file")

    return parser


def _up_to_all_cores() -> list[int]:
    cores = len(process.usable_cpus())
    return sorted({cores, *(2**power for power in range(cores.bit_length()))})


def _split(text: str) -> list[str]:
    return list(dict.fromkeys(item for item in text.split(",") if item))


def _list_of(choices: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        items = _split(text)
        if not items or not set(items) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(choices)}")
        return items

    return parse


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _counts(text: str) -> list[int]:
    return sorted({_count(item) for item in text.split(",")})


def _positive(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan

    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return value


def _peer(text: str) -> tuple[str, Path]:
    name, _, location = text.partition("=")
    if not name or not location:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=PATH")
    if name == OUR_NAME:
        raise argparse.ArgumentTypeError(f"the name {OUR_NAME} is taken")

    path = Path(location).expanduser()
    if not path.is_file() or not os.access(path, os.X_OK):
        raise argparse.ArgumentTypeError(f"{path} is not a program")
    return name, path
