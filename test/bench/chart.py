#!/usr/bin/env python3
"""Usage: chart.py RESULTS IMAGE, where RESULTS is from `./dev bench --json` with the peers."""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as pyplot  # type: ignore[import]

from runner.programs import OUR_NAME
from runner.targets import WORKLOADS

AHEAD, BEHIND = "#2a6fb0", "#c8553d"


def fastest_peer(results: list[dict[str, Any]], workload: str, threads: int) -> tuple[str, float]:
    """Its name, and its figure over ours."""
    medians = {
        series["program"]: series["median"] for series in results
        if (series["workload"], series["threads"]) == (workload, threads) and series["median"]
    }
    ours = medians.pop(OUR_NAME)
    name = min(medians, key=medians.__getitem__)
    return name, medians[name] / ours


def draw_panel(axes: Any, results: list[dict[str, Any]], threads: int) -> None:
    for workload in WORKLOADS:
        name, ratio = fastest_peer(results, workload, threads)
        axes.barh(workload, ratio - 1, left=1, color=AHEAD if ratio >= 1 else BEHIND)
        axes.annotate(f"{ratio:.2f}x {name}", (max(ratio, 1), workload), xytext=(4, 0),
                      textcoords="offset points", va="center", backgroundcolor="white")

    axes.set_title("1 thread" if threads == 1 else f"{threads} threads")
    axes.set_xscale("log", base=2)
    axes.set_xticks([0.25, 0.5, 1, 2, 4, 8], ["0.25x", "0.5x", "level", "2x", "4x", "8x"])
    axes.set_xlim(0.2, 20)
    axes.axvline(1, color="black", linewidth=1)
    axes.axvline(2, color="grey", linewidth=1, linestyle=":", zorder=0)
    axes.spines[["top", "right", "left"]].set_visible(False)


def main(results_file: str, image_file: str) -> None:
    results = json.loads(Path(results_file).read_text())["sections"]["peers"]
    thread_counts = sorted({series["threads"] for series in results})

    figure, panels = pyplot.subplots(1, len(thread_counts), figsize=(10, 4.2), sharey=True,
                                     squeeze=False, layout="constrained")
    for axes, threads in zip(panels[0], thread_counts):
        draw_panel(axes, results, threads)

    panels[0][0].invert_yaxis()
    figure.suptitle("The best peer's figure over ours; further right is better")
    figure.savefig(image_file, dpi=90)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
