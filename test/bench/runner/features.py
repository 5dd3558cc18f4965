"""The sections on the features that stand on the core. Each has a program of its own."""

from dataclasses import dataclass

from . import comparison
from .options import Options
from .programs import our_program
from .report import Section, figure, times, verdict
from .sampling import Series, sample


def _in_both_sizes(*names: str) -> list[str]:
    return [f"{name}_{size}" for name in names for size in ("small", "large")]


@dataclass(frozen=True)
class AgainstPeers:
    """Workloads that the programs given by --peer run too."""

    title: str
    program: str
    workloads: list[str]

    def __call__(self, options: Options) -> Section:
        ours = our_program(options.program.with_name(self.program))
        groups, notes = comparison.compare(options, ours, self.workloads, {})
        return comparison.section(self.title, options, groups, notes)


@dataclass(frozen=True)
class AgainstBaselines:
    """Workloads beside others of the same program that do without the feature."""

    title: str
    program: str

    # For each workload, its baseline and the most that the ratio of their times should be, if any.
    pairs: dict[str, tuple[str, float | None]]

    def __call__(self, options: Options) -> Section:
        ours = our_program(options.program.with_name(self.program))
        groups = [
            (Series(ours, workload, threads), Series(ours, baseline, threads), most)
            for workload, (baseline, most) in self.pairs.items()
            for threads in options.threads
        ]
        all_series = [series for own, baseline, _ in groups for series in (own, baseline)]
        sample(all_series, options)

        return Section(
            title=self.title,
            caption="Median nanoseconds. The ratio is the workload's time over its baseline's.",
            header=["Workload", "Baseline", "Threads", "Workload, ns", "Baseline, ns", "Ratio",
                    "At most", "Met"],
            rows=[_row(*group) for group in groups],
            data=[series.as_json() for series in all_series],
        )


def explored_cluster(options: Options) -> Section:
    ours = our_program(options.program.with_name("isolates-bench-explored_cluster"))
    all_series = [Series(ours, "explored_cluster", threads) for threads in options.threads]
    sample(all_series, options)

    return Section(
        title="Exploring a cluster",
        caption="Medians. In each run, three nodes exchange requests and get over a partition.",
        header=["Threads", "Runs a second"],
        rows=[[str(series.threads), figure(1e9 / series.median())] for series in all_series],
        data=[series.as_json() for series in all_series],
    )


def _row(own: Series, baseline: Series, most: float | None) -> list[str]:
    ratio = own.median() / baseline.median()
    target = ["", ""] if most is None else [times(most), verdict(ratio <= most)]
    return [own.workload, baseline.workload, str(own.threads), figure(own.median()),
            figure(baseline.median()), times(ratio), *target]


STATES = AgainstPeers(
    "Changes of state", "isolates-bench-states", ["states", "states_large", "states_timeout"]
)

STREAMS = AgainstPeers(
    "Streams", "isolates-bench-streams",
    _in_both_sizes("stream_steps", "stream_fold", "stream_isolates"),
)

TOPICS = AgainstPeers(
    "Topics", "isolates-bench-topics",
    ["publish_1", "publish_1_large", "publish_1000", "publish_1000_large"],
)

REMOTE_STREAMS = AgainstBaselines(
    "Streams over a link", "isolates-bench-streams",
    {f"stream_link_{size}": (f"sends_link_{size}", 1 / 0.8) for size in ("small", "large")},
)

CONTEXT = AgainstBaselines(
    "Context values", "isolates-bench-context",
    {f"context_{name}": (f"context_{name}_bare", 1.3)
     for name in ("pingpong", "ask", "burst", "requests")},
)

ENTITIES = AgainstBaselines(
    "Entities in memory", "isolates-bench-entities",
    {name: ("entity_ask_actor", 1.5) for name in ("entity_ask", "entity_ask_port")},
)

_STORE_LOADS = {"single": 1 / 0.9, "one_key": 1 / 0.8, "many_keys": 1 / 0.8, "read": None,
                "reads": None}

STORES = AgainstBaselines(
    "Stored entities", "isolates-bench-stores",
    {f"entities_{engine}_{load}": (f"bare_{engine}_{load}", most)
     for engine in ("sqlite", "postgres") for load, most in _STORE_LOADS.items()},
)

SOCKETS = AgainstBaselines(
    "Sockets beside Asio's", "isolates-bench-sockets",
    {name: (f"{name}_asio", 1.02) for name in ("socket_echo", "socket_echo_many")},
)
